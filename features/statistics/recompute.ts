// Computes, ahead of time, the answers that are too costly to work out for each request.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { messageOf } from "../../domain/common/errors.js";
import { iso, latest } from "../../domain/common/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { readManifestToFollow } from "../../warehouse/datasets/followers.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import { DatasetWriter, type ReportProgress } from "../../warehouse/datasets/writer.js";
import { withGeneration } from "../../warehouse/generations/generation.js";
import { finishShard } from "../../warehouse/publish/shard-builder.js";
import { cursorHash } from "../../warehouse/publish/source-state.js";
import type { FollowerResults, ShardResult } from "../../warehouse/publish/work.js";
import { type ReadContext, wasLoaded } from "../status/coverage.js";
import { monthlyAnalytics } from "./analytics.js";
import { COMPUTED } from "./datasets.js";
import { freshness, nvdProgress } from "./ingest-status.js";
import { fixEtas, packageHealth, rebuildImpact } from "./packages.js";
import { dataQuality, ecosystemStats, fixRate, severityBreakdown, totals } from "./statistics.js";
import { timeToFix } from "./time-to-fix.js";
import { thresholdCrossings, trending } from "./trends.js";

export const COMPUTATIONS = {
  stats: totals,
  ecosystems: ecosystemStats,
  "severity-breakdown": severityBreakdown,
  "fix-rate": fixRate,
  "data-quality": dataQuality,
  trending,
  "newly-actionable": thresholdCrossings,
  "rebuild-impact": rebuildImpact,
  "fix-etas": fixEtas,
  "package-health": packageHealth,
  analytics: monthlyAnalytics,
  "time-to-fix": timeToFix,
  freshness,
  "nvd-status": nvdProgress,
} satisfies Record<string, (context: ReadContext) => Promise<object> | object>;

export type ComputedName = keyof typeof COMPUTATIONS;

/** Returns a hash of what the answers rest on. Neither compaction nor a check that finds nothing new changes it. */
export function recomputeInputs({ counts, lastChange, followers, sources }: Manifest): string {
  const loadTimes = Object.entries(sources).map(([name, { parts }]) => [
    name,
    latest(Object.values(parts).map(({ loadedAt }) => loadedAt)),
  ]);
  return sha256(canonicalJson([counts, lastChange, followers.map, loadTimes]));
}

/** Returns the names of the loaded sources with commas between them, as the follower's cursor stores them. */
export function loadedSources(manifest: Manifest): string {
  return SOURCE_NAMES.filter((name) => wasLoaded(manifest, name)).join();
}

/** DuckDB spills most of a query to disk, but not all. At the world's size, a few come close to its usual limit. */
const RAISED_MEMORY_LIMIT = "1.5GB";

/** Runs a computation, and once more with a higher limit if DuckDB runs out of memory. */
async function withMoreMemoryIfNeeded({ generation }: ReadContext, compute: () => Promise<object>): Promise<object> {
  try {
    return await compute();
  } catch (error) {
    if (!messageOf(error).startsWith("Out of Memory Error")) throw error;
    const database = await generation.database();
    await database.run(`SET GLOBAL memory_limit = '${RAISED_MEMORY_LIMIT}'`);
    return compute();
  }
}

async function writeAnswers(
  context: ReadContext,
  writer: DatasetWriter,
  progress: ReportProgress,
): Promise<ShardResult> {
  const computations = Object.entries(COMPUTATIONS);
  const origin = { computedAt: iso(context.now), generation: context.generation.number };
  for (const [done, [name, compute]] of computations.entries()) {
    progress(done, computations.length);
    const answer = await withMoreMemoryIfNeeded(context, async () => compute(context));
    writer.pack(COMPUTED).put(name, JSON.stringify({ ...answer, ...origin }));
  }
  return finishShard(writer);
}

/** Computes every answer from the newest generation. Returns null if there is nothing to compute them from. */
export async function recomputeAnswers(
  store: DatasetStore,
  id: string,
  time: string,
  progress: ReportProgress,
): Promise<FollowerResults | null> {
  const manifest = await readManifestToFollow(store);
  if (!manifest || loadedSources(manifest) === "") return null;
  const written = await withGeneration(store, { manifest }, (generation) =>
    DatasetWriter.with(store, { layer: generation.number }, (writer) =>
      writeAnswers({ generation, now: Date.parse(time) }, writer, progress),
    ),
  );
  return {
    kind: "results",
    id,
    time,
    follower: "recompute",
    from: cursorHash(manifest.followers.recompute),
    cursor: { generation: manifest.generation, inputs: recomputeInputs(manifest), sources: loadedSources(manifest) },
    replaces: [COMPUTED.name],
    derived: [written],
  };
}
