// The answers that are too costly to work out per request.
import type { Manifest } from "../../buckets/generations/manifest.js";
import type { Store } from "../../buckets/store.js";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { latest } from "../../domain/common/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { DatasetWriter } from "../../warehouse/datasets/writer.js";
import { Generation } from "../../warehouse/generations/generation.js";
import { COMPUTED } from "../../warehouse/packs.js";
import { type ReportProgress, ShardBuilder } from "../../warehouse/publish/shard-builder.js";
import { cursorHash } from "../../warehouse/publish/source-state.js";
import type { FollowerResults } from "../../warehouse/publish/work.js";
import { type ReadContext, wasLoaded } from "../status/coverage.js";
import { monthlyAnalytics } from "./analytics.js";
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

/** What the answers rest on. Checks that found nothing new, and compaction, leave it as it is. */
export function recomputeInputs({ counts, lastChange, followers, sources }: Manifest): string {
  return sha256(
    canonicalJson([
      counts,
      lastChange,
      followers.map,
      Object.entries(sources).map(([name, { parts }]) => [
        name,
        latest(Object.values(parts).map(({ loadedAt }) => loadedAt)),
      ]),
    ]),
  );
}

export function loadedSources(manifest: Manifest): string {
  return SOURCE_NAMES.filter((name) => wasLoaded(manifest, name)).join();
}

/** Null for an empty store. */
export async function recomputeAnswers(
  store: Store,
  id: string,
  time: string,
  progress: ReportProgress,
): Promise<FollowerResults | null> {
  return (await Generation.latest(store)).use((generation) =>
    DatasetWriter.with(store, generation.number, async (output): Promise<FollowerResults | null> => {
      const { manifest, number: generationNumber } = generation;
      if (loadedSources(manifest) === "") return null;
      const computations = Object.entries(COMPUTATIONS);
      for (const [done, [name, compute]] of computations.entries()) {
        progress(done, computations.length);
        output.pack(COMPUTED).put(
          name,
          JSON.stringify({
            ...(await compute({ generation, now: Date.parse(time) })),
            computedAt: time,
            generation: generationNumber,
          }),
        );
      }
      const cursor = {
        generation: generationNumber,
        inputs: recomputeInputs(manifest),
        sources: loadedSources(manifest),
      };
      const derived = [await new ShardBuilder(output).finish()];
      return {
        kind: "results",
        id,
        time,
        follower: "recompute",
        from: cursorHash(manifest.followers.recompute),
        cursor,
        replaces: [COMPUTED.name],
        derived,
      };
    }),
  );
}
