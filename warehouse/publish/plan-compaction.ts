// Chooses the files to merge. Merged files grow geometrically, so a row is rewritten a logarithmic number of times, and
// a large base rarely.
import type { Manifest, Segment } from "../../buckets/generations/manifest.js";
import { groupBy, sum } from "../../domain/common/lists.js";
import type { Dataset } from "../datasets/dataset.js";
import type { Schema } from "../datasets/schema.js";
import { outdatedDatasets } from "../datasets/upgrade.js";

/** Compaction is due when a dataset has files from this many generations. */
export const DUE_AT_LAYERS = 6;
/** An older group of files joins a merge if it is at most this many times the size of the newer ones together. */
const GROWTH = 2;
const MAX_MERGED_BYTES = 1 << 30;
/** A permanent file of this size is left alone, because merging would drop nothing from it. */
const SETTLED_BYTES = 128 << 20;

export interface Merge {
  /** The dataset, under the name that these files have in the manifest. */
  dataset: Dataset;
  segments: Segment[];
  /** Whether nothing older lies beneath the result, so that it needs no marks for what was removed. */
  isBase: boolean;
}

const totalBytes = (segments: Segment[]): number => sum(segments.map(({ bytes }) => bytes));

/** Takes the last `atLeast` groups, and then each earlier one while it is small beside those taken. */
function takeFromEnd(groups: Segment[][], atLeast: number): Segment[] {
  let taken = groups.slice(-atLeast).flat();
  for (const group of groups.slice(0, -atLeast).reverse()) {
    const isTooLarge = totalBytes(group) > GROWTH * totalBytes(taken);
    if (isTooLarge || totalBytes(group) + totalBytes(taken) > MAX_MERGED_BYTES) break;
    taken = [...group, ...taken];
  }
  return taken;
}

/** Returns the files of one dataset that should become one, or none. */
function filesToMerge({ permanent }: Dataset, files: Segment[], dueAt: number): Segment[] {
  const mergeable = permanent ? files.filter(({ bytes }) => bytes < SETTLED_BYTES) : files;
  const layers = [...groupBy(mergeable, ({ layer }) => layer).values()];
  if (layers.length < dueAt) return [];
  // Derived files replace one another, so they merge in their order. Permanent ones do not, so the smallest merge.
  const groups = permanent ? mergeable.toSorted((a, b) => b.bytes - a.bytes).map((file) => [file]) : layers;
  // Merging this many leaves one layer fewer than makes compaction due.
  return takeFromEnd(groups, Math.max(2, layers.length - dueAt + 2));
}

export function planCompaction(schema: Schema, manifest: Manifest, dueAt = DUE_AT_LAYERS): Merge[] {
  if (outdatedDatasets(schema, manifest).length > 0) return [];
  return Object.entries(manifest.datasets).flatMap(([name, { segments: files }]) => {
    const dataset = schema.find(name);
    // A labelled file is looked up by its label, so it must stay a file of its own.
    if (!dataset || files.some(({ label }) => label !== undefined)) return [];
    const segments = filesToMerge(dataset, files, dueAt);
    return segments.length === 0
      ? []
      : [{ dataset: { ...dataset, name }, segments, isBase: segments.length === files.length }];
  });
}
