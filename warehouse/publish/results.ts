// Works out the next manifest for what a follower has built from an earlier generation.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { iso } from "../../domain/common/time.js";
import type { Schema } from "../datasets/schema.js";
import { outdatedDatasets, withEmptied } from "../datasets/upgrade.js";
import { observationTime } from "../ledger/clock.js";
import { cursorHash } from "./source-state.js";
import type { FollowerResults, PendingGeneration } from "./work.js";

/** Returns null if the results are no longer wanted: the follower's cursor has moved since, or a rebuild is due. */
export function planResults(schema: Schema, next: Manifest, results: FollowerResults): PendingGeneration | null {
  const { id, follower, from, cursor, replaces, time } = results;
  if (cursorHash(next.followers[follower]) !== from || outdatedDatasets(schema, next).length > 0) return null;
  const replaced = schema.derived.filter(({ name }) => replaces.includes(name));
  const manifest = {
    ...withEmptied(next, replaced),
    createdAt: iso(Date.now()),
    followers: { ...next.followers, [follower]: cursor },
  };
  return { id, rebuild: false, manifest, moment: observationTime(next, time, false), slices: [], overtaken: [] };
}
