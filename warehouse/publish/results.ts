// Publishes what a follower of the store, such as recompute, has worked out from an earlier generation.
import type { Manifest, StoredDataset } from "../../buckets/generations/manifest.js";
import { iso } from "../../domain/common/time.js";
import { outdatedDatasets } from "../datasets.js";
import { observationTime } from "../ledger/clock.js";
import { cursorHash } from "./source-state.js";
import type { FollowerResults, PendingGeneration } from "./work.js";

/** Null when the follower's cursor has moved since it began, so that its results are no longer wanted. */
export function draftResults(
  next: Manifest,
  { id, follower, from, cursor, replaces, time }: FollowerResults,
): PendingGeneration | null {
  if (cursorHash(next.followers[follower]) !== from || outdatedDatasets(next).length > 0) return null;
  const emptied = replaces.map((name): [string, StoredDataset] => [
    name,
    { version: next.datasets[name]?.version ?? 0, segments: [] },
  ]);
  const manifest = {
    ...next,
    createdAt: iso(Date.now()),
    followers: { ...next.followers, [follower]: cursor },
    datasets: { ...next.datasets, ...Object.fromEntries(emptied) },
  };
  return {
    id,
    rebuild: false,
    manifest,
    moment: observationTime(next, time, false),
    slices: [],
    overtaken: [],
  };
}
