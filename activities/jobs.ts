// The work behind each activity, free of Temporal. Every job is safe to run twice.
// A job's name is its activity's name, and its result is part of workflow histories, so neither may change.
import { readLatestManifest } from "../buckets/generations/generations.js";
import type { FileRef } from "../buckets/generations/manifest.js";
import { cleanUp, type CleanUpReport } from "../buckets/maintenance/clean-up.js";
import { DamagedFile } from "../buckets/storage/digests.js";
import { messageOf } from "../domain/common/errors.js";
import { mapConcurrently } from "../domain/common/lists.js";
import type { IngestRequest } from "../domain/ingest/request.js";
import type { Shard } from "../domain/ingest/shards.js";
import { BUILDERS } from "../features/builders.js";
import { planArchive, readArchive } from "../features/history/backfill/jobs.js";
import { finishHistoryIndex, indexKeys, indexRevisions } from "../features/history/index/build.js";
import { planHistoryIndex } from "../features/history/index/plan.js";
import type { JobContext } from "../features/job-context.js";
import { followersDue } from "../features/jobs-due.js";
import { mapShard } from "../features/nixpkgs/mapping/map.js";
import { type MapPlan, planMap } from "../features/nixpkgs/mapping/plan.js";
import { prepareDigest, sendDigests, sendWelcome } from "../features/notifications/digest/digest.js";
import { deleteExpired } from "../features/notifications/digest/subscriptions.js";
import { deliverEvents, hasListeners, prepareDeliveries } from "../features/notifications/webhooks/delivery.js";
import { mailAlerts } from "../features/notifications/project-mail.js";
import { cleanUpProjects } from "../features/projects/clean-up.js";
import { hasProjects, judgeProjects, planProjects, raiseAlerts } from "../features/projects/follow.js";
import { removeOldResults } from "../features/scans/kept-results.js";
import { recomputeAnswers } from "../features/statistics/recompute.js";
import { SOURCE_NAMES } from "../sources/registry.js";
import { pendingUpgrades, refuseNewerData } from "../warehouse/datasets/upgrade.js";
import { planSource, stagePart } from "../warehouse/ingest/stage.js";
import { commitPublish } from "../warehouse/publish/commit.js";
import { mergeSegments } from "../warehouse/publish/compact.js";
import { deriveKeysShard } from "../warehouse/publish/derive-keys.js";
import { indexFiles } from "../warehouse/publish/index-files.js";
import { observeShard } from "../warehouse/publish/observe.js";
import { checkBackfill } from "../warehouse/publish/plan-batch.js";
import { preparePublish } from "../warehouse/publish/prepare.js";
import { replayShard } from "../warehouse/publish/replay.js";
import type { StepInput } from "../warehouse/publish/step.js";
import type {
  Compaction,
  FollowerResults,
  PendingGeneration,
  PublishReport,
  PublishRequest,
  ShardResult,
} from "../warehouse/publish/work.js";
import { loadsInWaves } from "../warehouse/ingest/skipped-parts.js";

async function readStepInput({ store, progress }: JobContext, file: FileRef): Promise<StepInput> {
  return { store, builders: BUILDERS, pending: await store.fetchJson<PendingGeneration>(file), progress };
}

/** These mostly wait, so they run on the main thread and never queue behind a long parse. */
export const LIGHT_JOBS = {
  async checkStore({ store }: JobContext, request: IngestRequest): Promise<{ outdated: string[]; inWaves?: boolean }> {
    const { asOf } = request;
    const manifest = await readLatestManifest(store.bucket);
    refuseNewerData(store.schema, manifest);
    if (asOf !== undefined) checkBackfill(manifest, asOf);
    return { outdated: pendingUpgrades(store.schema, manifest), inWaves: await loadsInWaves(request) };
  },
  planSource,
  planFollowUp: async (context: JobContext, eager: boolean) => ({
    ...followersDue(await readLatestManifest(context.store.bucket), eager),
    projects: await hasProjects(context),
  }),
  async preparePublish(
    { store }: JobContext,
    request: PublishRequest,
  ): Promise<{ done: PublishReport } | { draft: FileRef; shards: number; epssChanged: boolean }> {
    const prepared = await preparePublish(store, BUILDERS, request);
    if ("done" in prepared) return prepared;
    return { draft: prepared.file, shards: prepared.shards, epssChanged: prepared.hasFilesToIndex };
  },
  async cleanUp({ store }: JobContext): Promise<CleanUpReport> {
    await deleteExpired(store.bucket, Date.now());
    await removeOldResults(store.bucket, Date.now());
    await cleanUpProjects(store.bucket, Date.now());
    return cleanUp(store, Date.now());
  },
  async discardStaged({ store }: JobContext, keys: string[]): Promise<void> {
    await mapConcurrently(keys, 8, (key) => store.discard(key));
  },
  /** `idPrefix` and a source's name make the id of the workflow that reads the source. */
  async isIngesting(context: JobContext, idPrefix: string): Promise<boolean> {
    const running = await Promise.all(SOURCE_NAMES.map(async (name) => context.isRunning?.(idPrefix + name)));
    return running.includes(true);
  },
  finishHistoryIndex,
  sendWelcome,
  hasListeners,
  // These three keep the projects in memory, which only the main thread can do for all of them.
  hasProjects,
  planProjects,
  raiseAlerts,
};

const THREAD_JOBS = {
  prepareDigest,
  sendDigests,
  prepareDeliveries,
  deliverEvents,
  judgeProjects,
  mailAlerts,
  stagePart,
  planArchive,
  readArchive,
  planHistoryIndex,
  indexRevisions,
  indexKeys,
  async observe(context: JobContext, file: FileRef, shard: Shard): Promise<ShardResult> {
    const input = await readStepInput(context, file);
    return input.pending.rebuild ? replayShard(input, shard) : observeShard(input, shard);
  },
  indexEpss: async (context: JobContext, file: FileRef): Promise<ShardResult> =>
    indexFiles(await readStepInput(context, file)),
  reconcile: async (context: JobContext, file: FileRef, observed: ShardResult[], shard: Shard): Promise<ShardResult> =>
    deriveKeysShard(await readStepInput(context, file), observed, shard),
  commitPublish: async ({ store }: JobContext, file: FileRef, results: ShardResult[]): Promise<PublishReport | null> =>
    commitPublish(store, await store.fetchJson<PendingGeneration>(file), results),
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

/** Runs a job. If it meets a damaged file, repairs this machine's cache and runs the job once more. */
export async function runJob(name: JobName, context: JobContext, args: unknown[]): Promise<unknown> {
  const job = JOBS[name].bind(JOBS) as (context: JobContext, ...args: unknown[]) => Promise<unknown>;
  try {
    return await job(context, ...args);
  } catch (error) {
    // DuckDB's errors have no class, and name the file at best.
    const isDamage = error instanceof DamagedFile || /parquet|thrift|zstd/i.test(messageOf(error));
    if (!isDamage) throw error;
    // Another thread may have repaired it already, so the job runs again either way.
    await context.store.repairCache();
    return job(context, ...args);
  }
}
