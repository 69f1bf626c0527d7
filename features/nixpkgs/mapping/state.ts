// Reads the state of the map workflow: its cursor, which says how far it has come, and the mappings that it has stored.
import { type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { object } from "../../../domain/common/json.js";
import type { Mapping } from "../../../domain/nixpkgs/packages.js";
import { cursorBeforeRebuild, mustStartOver } from "../../../warehouse/datasets/followers.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { addressKey } from "../../../warehouse/ledger/address.js";
import { readRecord, readVersion } from "../../../warehouse/ledger/records.js";
import { CVE_KEYS, MAPPING_INDEX } from "../datasets.js";
import { channelFiles } from "./attributes.js";

export interface MapCursor {
  /** Every CVE has been mapped as it stood in this generation. */
  generation: number;
  /** The hash of the channel files that the CVEs were mapped against. */
  channels: string;
  /** The hash of the operator's overrides that were applied, or null if there were none. */
  overrides: string | null;
  at: string;
  /** True when the mappings came with an import, and the exporting store's overrides are still to be taken out. */
  imported?: true;
}

export type StoredMapping = Mapping & {
  mappedAt: string | null;
  /** The hash of its name-only matches. They are stored only in a table, and this shows when they have changed. */
  nameOnlyHash?: string;
};

export const mapCursor = ({ followers }: Manifest): MapCursor | undefined => followers.map as MapCursor | undefined;

export const channelFilesHash = (manifest: Manifest): string =>
  sha256(
    channelFiles(manifest)
      .map(({ sha256: hash }) => hash)
      .sort()
      .join(),
  ).slice(0, 16);

/** Reads one of the operator's files. Returns null if it is no longer given, or came with another store's export. */
export function readOperatorFile(
  generation: Generation,
  id: "overrides" | "dependency-graph",
): { hash: string; content: unknown } | null {
  if (!generation.manifest.sources.operator?.parts[id]) return null;
  const hash = readVersion(generation, addressKey({ source: "operator", kind: "record", id }))?.hash;
  return hash === undefined ? null : { hash, content: object(readRecord(generation, hash)).content };
}

export function isMapDue(manifest: Manifest): boolean {
  const cursor = mapCursor(manifest);
  if (!cursor) return channelFiles(manifest).length > 0;
  if (mustStartOver(manifest, "map")) return true;
  const hasOperatorChanged = manifest.batches.some(
    ({ generation, changed }) => generation > cursor.generation && changed.operator,
  );
  const hasOverrides = Boolean(manifest.sources.operator?.parts.overrides?.loadedAt);
  return (
    hasOperatorChanged ||
    hasOverrides !== (cursor.overrides !== null) ||
    cursor.channels !== channelFilesHash(manifest) ||
    segmentsOf(manifest, CVE_KEYS.name).some(({ layer }) => layer > cursor.generation)
  );
}

/**
 * Returns the last generation whose records raise no event when their CVE gets new verdicts, or 0 if all do. Events are
 * suppressed after a rebuild, in which only the rules have changed, after an import, and when channels are first added
 * to an existing store.
 */
export function quietUpTo(manifest: Manifest): number {
  const cursor = mapCursor(manifest);
  if (cursor && !mustStartOver(manifest, "map")) return cursor.imported ? cursor.generation : 0;
  const earlier = cursor ?? (cursorBeforeRebuild(manifest, "map") as MapCursor | undefined);
  if (earlier) return earlier.channels === channelFilesHash(manifest) ? earlier.generation : 0;
  const addedIn = Math.min(...channelFiles(manifest).map(({ layer }) => layer));
  return addedIn === 1 ? 0 : addedIn;
}

/** Returns the manifest without the operator's files, which belong to one server and are not passed to another. */
export function withoutOperatorFiles(manifest: Manifest): Manifest {
  const { operator: _, ...sources } = manifest.sources;
  const cursor = mapCursor(manifest);
  const followers = cursor?.overrides
    ? { ...manifest.followers, map: { ...cursor, imported: true } }
    : manifest.followers;
  return { ...manifest, sources, followers };
}

/** Selects GitHub's advisories, which are the only ones that say where a project's source is. */
export const isGitHubAdvisory = (address: string): boolean => address.startsWith("osv/GHSA-");

export function readMapping(generation: Generation, id: string): StoredMapping | null {
  return generation.pack(MAPPING_INDEX).json(id) as StoredMapping | null;
}
