// Publishes what a follower of the store, such as recompute, has worked out from an earlier generation.
import type { Dataset, Manifest } from "../../buckets/manifest.js";
import { iso } from "../../domain/time.js";
import { momentOf } from "../clock.js";
import { outdatedDatasets } from "../datasets.js";
import type { Draft, Results } from "./batch.js";
import { cursorHash } from "./source-state.js";

/** Null when the follower's cursor has moved since it began, so that its results are no longer wanted. */
export function draftResults(next: Manifest, { id, follower, from, cursor, replaces, time }: Results): Draft | null {
  if (cursorHash(next.followers[follower]) !== from || outdatedDatasets(next).length > 0) return null;
  const emptied = replaces.map((name): [string, Dataset] => [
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
    moment: momentOf(next, time, false),
    slices: [],
    overtaken: [],
  };
}
