// The work behind each activity, free of Temporal. Every job is safe to run twice.
import { cleanUp, type CleanUpReport } from "../buckets/clean-up.js";
import { DamagedFile } from "../buckets/digests.js";
import { latestGeneration } from "../buckets/generations.js";
import type { FileRef } from "../buckets/manifest.js";
import { messageOf } from "../domain/errors.js";
import type { IngestRequest } from "../domain/ingest.js";
import { mapConcurrently } from "../domain/lists.js";
import type { Shard } from "../domain/shards.js";
import { outdatedDatasets, refuseNewerData } from "../warehouse/datasets.js";
import type { Compaction, Derived, Draft, Published, Results, Work } from "../warehouse/derive/batch.js";
import { commitPublish } from "../warehouse/derive/commit.js";
import { mergeSegments } from "../warehouse/derive/compact.js";
import { indexEpss } from "../warehouse/derive/epss-index.js";
import { observeShard } from "../warehouse/derive/observe.js";
import { reconcileShard } from "../warehouse/derive/per-key.js";
import { checkBackfill, preparePublish, type Prepared } from "../warehouse/derive/prepare.js";
import { replayShard } from "../warehouse/derive/replay.js";
import { forgetExpired } from "../warehouse/digest/subscriptions.js";
import { followersDue } from "../warehouse/follow-up.js";
import { mapShard } from "../warehouse/pkgset/map.js";
import { planMap, type MapPlan } from "../warehouse/pkgset/plan.js";
import { recomputeAnswers } from "../warehouse/recompute/index.js";
import type { JobContext } from "./context.js";
import { planSource, stagePart } from "./ingest/stage.js";
import { prepareDigest, sendDigests, sendWelcome } from "./mail/digest.js";
import { deliverEvents, hasListeners, prepareDeliveries } from "./webhooks.js";

/** Mostly waiting, so they run on the main thread and never queue behind a long parse. */
export const LIGHT_JOBS = {
  async checkStore({ store }: JobContext, { asOf }: IngestRequest): Promise<{ outdated: string[] }> {
    const manifest = await latestGeneration(store.bucket);
    refuseNewerData(manifest);
    if (asOf !== undefined) checkBackfill(manifest, asOf);
    return { outdated: outdatedDatasets(manifest) };
  },
  planSource,
  planFollowUp: async ({ store }: JobContext, eager: boolean) =>
    followersDue(await latestGeneration(store.bucket), eager),
  preparePublish: ({ store }: JobContext, work: Work): Promise<Prepared> => preparePublish(store, work),
  async cleanUp({ store }: JobContext): Promise<CleanUpReport> {
    await forgetExpired(store.bucket, Date.now());
    return cleanUp(store, Date.now());
  },
  async discardStaged({ store }: JobContext, keys: string[]): Promise<void> {
    await mapConcurrently(keys, 8, (key) => store.discard(key));
  },
  sendWelcome,
  hasListeners,
};

const THREAD_JOBS = {
  prepareDigest,
  sendDigests,
  prepareDeliveries,
  deliverEvents,
  stagePart,
  async observe({ store, progress }: JobContext, file: FileRef, shard: Shard): Promise<Derived> {
    const draft = await store.fetchJson<Draft>(file);
    return (draft.rebuild ? replayShard : observeShard)(store, draft, shard, progress);
  },
  async indexEpss({ store }: JobContext, file: FileRef): Promise<Derived> {
    return indexEpss(store, await store.fetchJson<Draft>(file));
  },
  async reconcile({ store, progress }: JobContext, file: FileRef, observed: Derived[], shard: Shard): Promise<Derived> {
    return reconcileShard(store, await store.fetchJson<Draft>(file), observed, shard, progress);
  },
  async commitPublish({ store }: JobContext, file: FileRef, derived: Derived[]): Promise<Published | null> {
    return commitPublish(store, await store.fetchJson<Draft>(file), derived);
  },
  recomputeAnswers: ({ store, progress }: JobContext, id: string, time: string): Promise<Results | null> =>
    recomputeAnswers(store, id, time, progress),
  planMap: ({ store, progress }: JobContext, id: string, time: string): Promise<MapPlan | null> =>
    planMap(store, id, time, progress),
  mapShard: ({ store, progress }: JobContext, plan: MapPlan, shard: Shard): Promise<Derived> =>
    mapShard(store, plan, shard, progress),
  mergeSegments: ({ store, progress }: JobContext): Promise<Compaction["merges"]> => mergeSegments(store, progress),
};

export const JOBS = { ...LIGHT_JOBS, ...THREAD_JOBS };

export type JobName = keyof typeof JOBS;

export async function runJob(name: JobName, context: JobContext, args: unknown[]): Promise<unknown> {
  const job = JOBS[name].bind(JOBS) as (context: JobContext, ...args: unknown[]) => Promise<unknown>;
  try {
    return await job(context, ...args);
  } catch (error) {
    // DuckDB's errors have no class, and name the file at best.
    const damage = error instanceof DamagedFile || /parquet|thrift|zstd/i.test(messageOf(error));
    if (!damage) throw error;
    // Another thread may have mended it already, so the job runs again either way.
    await context.store.mendCache();
    return job(context, ...args);
  }
}
