// What the map workflow has stored, and how far it has followed the store.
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
  /** Every CVE as of this generation is mapped. */
  generation: number;
  /** Names the channel files that it was mapped against. */
  channels: string;
  overrides: string | null;
  at: string;
  /** It came with an import, and the exporting store's overrides are still to be taken out. */
  imported?: true;
}

export type StoredMapping = Mapping & {
  mappedAt: string | null;
  /** Tells whether the rows of its name-only matches have changed. */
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

/** One of the operator's files. Null where it is no longer given, or came with another store's export. */
export function operatorFile(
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
  const overridden = manifest.batches.some(
    ({ generation, changed }) => generation > cursor.generation && changed.operator,
  );
  const hasOverrides = Boolean(manifest.sources.operator?.parts.overrides?.loadedAt);
  return (
    overridden ||
    hasOverrides !== (cursor.overrides !== null) ||
    cursor.channels !== channelFilesHash(manifest) ||
    segmentsOf(manifest, CVE_KEYS.name).some(({ layer }) => layer > cursor.generation)
  );
}

/**
 * The generation up to which a CVE's records may be without its new verdicts being news. That is so after a rebuild,
 * where only the rules have changed, after an import, and when channels are first added to a store.
 */
export function quietUpTo(manifest: Manifest): number {
  const cursor = mapCursor(manifest);
  if (cursor && !mustStartOver(manifest, "map")) return cursor.imported ? cursor.generation : 0;
  const earlier = cursor ?? (cursorBeforeRebuild(manifest, "map") as MapCursor | undefined);
  if (earlier) return earlier.channels === channelFilesHash(manifest) ? earlier.generation : 0;
  const addedIn = Math.min(...channelFiles(manifest).map(({ layer }) => layer));
  return addedIn === 1 ? 0 : addedIn;
}

/** The manifest without the operator's files, which belong to one server and do not pass to another. */
export function withoutOperatorFiles(manifest: Manifest): Manifest {
  const { operator: _, ...sources } = manifest.sources;
  const cursor = mapCursor(manifest);
  const followers = cursor?.overrides
    ? { ...manifest.followers, map: { ...cursor, imported: true } }
    : manifest.followers;
  return { ...manifest, sources, followers };
}

export function readMapping(generation: Generation, id: string): StoredMapping | null {
  return generation.pack(MAPPING_INDEX).json(id) as StoredMapping | null;
}
