// The work behind each activity, free of Temporal. Every job is safe to run twice.
import { readLatestManifest } from "../buckets/generations/generations.js";
import type { FileRef } from "../buckets/generations/manifest.js";
import { cleanUp, type CleanUpReport } from "../buckets/maintenance/clean-up.js";
import { DamagedFile } from "../buckets/storage/digests.js";
import { messageOf } from "../domain/common/errors.js";
import { mapConcurrently } from "../domain/common/lists.js";
import type { IngestRequest } from "../domain/ingest/request.js";
import type { Shard } from "../domain/ingest/shards.js";
import { indexEpss } from "../features/exploitation/epss-index.js";
import { followersDue } from "../features/jobs-due.js";
import { mapShard } from "../features/nixpkgs/mapping/map.js";
import { type MapPlan, planMap } from "../features/nixpkgs/mapping/plan.js";
import { prepareDigest, sendDigests, sendWelcome } from "../features/notifications/digest/digest.js";
import { forgetExpired } from "../features/notifications/digest/subscriptions.js";
import { deliverEvents, hasListeners, prepareDeliveries } from "../features/notifications/webhooks/delivery.js";
import { recomputeAnswers } from "../features/statistics/recompute.js";
import { outdatedDatasets, refuseNewerData } from "../warehouse/datasets.js";
import { planSource, stagePart } from "../warehouse/ingest/stage.js";
import { commitPublish } from "../warehouse/publish/commit.js";
import { mergeSegments } from "../warehouse/publish/compact.js";
import { reconcileShard } from "../warehouse/publish/derive-keys.js";
import { observeShard } from "../warehouse/publish/observe.js";
import { checkBackfill, type Prepared, preparePublish } from "../warehouse/publish/prepare.js";
import { replayShard } from "../warehouse/publish/replay.js";
import type {
  Compaction,
  FollowerResults,
  PendingGeneration,
  PublishReport,
  PublishRequest,
  ShardResult,
} from "../warehouse/publish/work.js";
import type { JobContext } from "./context.js";

/** Mostly waiting, so they run on the main thread and never queue behind a long parse. */
export const LIGHT_JOBS = {
  async checkStore({ store }: JobContext, { asOf }: IngestRequest): Promise<{ outdated: string[] }> {
    const manifest = await readLatestManifest(store.bucket);
    refuseNewerData(manifest);
    if (asOf !== undefined) checkBackfill(manifest, asOf);
    return { outdated: outdatedDatasets(manifest) };
  },
  planSource,
  planFollowUp: async ({ store }: JobContext, eager: boolean) =>
    followersDue(await readLatestManifest(store.bucket), eager),
  preparePublish: ({ store }: JobContext, work: PublishRequest): Promise<Prepared> => preparePublish(store, work),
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
  async observe({ store, progress }: JobContext, file: FileRef, shard: Shard): Promise<ShardResult> {
    const draft = await store.fetchJson<PendingGeneration>(file);
    return (draft.rebuild ? replayShard : observeShard)(store, draft, shard, progress);
  },
  async indexEpss({ store }: JobContext, file: FileRef): Promise<ShardResult> {
    return indexEpss(store, await store.fetchJson<PendingGeneration>(file));
  },
  async reconcile(
    { store, progress }: JobContext,
    file: FileRef,
    observed: ShardResult[],
    shard: Shard,
  ): Promise<ShardResult> {
    return reconcileShard(store, await store.fetchJson<PendingGeneration>(file), observed, shard, progress);
  },
  async commitPublish({ store }: JobContext, file: FileRef, derived: ShardResult[]): Promise<PublishReport | null> {
    return commitPublish(store, await store.fetchJson<PendingGeneration>(file), derived);
  },
  recomputeAnswers: ({ store, progress }: JobContext, id: string, time: string): Promise<FollowerResults | null> =>
    recomputeAnswers(store, id, time, progress),
  planMap: ({ store, progress }: JobContext, id: string, time: string): Promise<MapPlan | null> =>
    planMap(store, id, time, progress),
  mapShard: ({ store, progress }: JobContext, plan: MapPlan, shard: Shard): Promise<ShardResult> =>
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
    await context.store.repairCache();
    return job(context, ...args);
  }
}
