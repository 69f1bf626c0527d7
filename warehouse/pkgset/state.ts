// What the map workflow has stored, and how far it has followed the store.
import { type Manifest, segmentsOf } from "../../buckets/manifest.js";
import { sha256 } from "../../domain/canonical-json.js";
import { object } from "../../domain/json.js";
import type { Mapping } from "../../domain/pkgset/packages.js";
import { MAPPING_INDEX } from "../packs.js";
import { addressKey, recordOf, versionOf } from "../records.js";
import type { Snapshot } from "../snapshot.js";
import { CVE_KEYS } from "../tables/pkgset.js";
import { channelFiles } from "./attributes.js";

export interface MapCursor {
  /** Every CVE as of this generation is mapped. */
  generation: number;
  /** Names the channel files that it was mapped against. */
  channels: string;
  overrides: string | null;
  at: string;
}

export type StoredMapping = Mapping & { mappedAt: string | null };

export const mapCursorOf = ({ followers }: Manifest): MapCursor | undefined => followers.map as MapCursor | undefined;

export const channelsMark = (manifest: Manifest): string =>
  sha256(
    channelFiles(manifest)
      .map(({ sha256: hash }) => hash)
      .sort()
      .join(),
  ).slice(0, 16);

export function operatorFile(
  snapshot: Snapshot,
  id: "overrides" | "dependency-graph",
): { hash: string; content: unknown } | null {
  const hash = versionOf(snapshot, addressKey({ source: "operator", kind: "record", id }))?.hash;
  return hash === undefined ? null : { hash, content: object(recordOf(snapshot, hash)).content };
}

export function isMapDue(manifest: Manifest): boolean {
  const cursor = mapCursorOf(manifest);
  if (!cursor) return channelFiles(manifest).length > 0;
  const overridden = manifest.batches.some(
    ({ generation, changed }) => generation > cursor.generation && changed.operator,
  );
  return (
    overridden ||
    cursor.channels !== channelsMark(manifest) ||
    segmentsOf(manifest, CVE_KEYS.name).some(({ layer }) => layer > cursor.generation)
  );
}

export function mappingOf(snapshot: Snapshot, id: string): StoredMapping | null {
  return snapshot.pack(MAPPING_INDEX).json(id) as StoredMapping | null;
}
