// The answers that are too costly to work out per request.
import type { Manifest } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import { latest } from "../../domain/time.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { wasLoaded, type View } from "../answers/coverage.js";
import type { Results } from "../derive/batch.js";
import { Derivation, type Progress } from "../derive/derivation.js";
import { Output } from "../derive/output.js";
import { cursorHash } from "../derive/source-state.js";
import { COMPUTED } from "../packs.js";
import { Snapshot } from "../snapshot.js";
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
} satisfies Record<string, (view: View) => Promise<object> | object>;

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
  progress: Progress,
): Promise<Results | null> {
  return (await Snapshot.latest(store)).use((snapshot) =>
    Output.with(store, snapshot.generation, async (output): Promise<Results | null> => {
      const { manifest, generation } = snapshot;
      if (loadedSources(manifest) === "") return null;
      const computations = Object.entries(COMPUTATIONS);
      for (const [done, [name, compute]] of computations.entries()) {
        progress(done, computations.length);
        output
          .pack(COMPUTED)
          .put(
            name,
            JSON.stringify({ ...(await compute({ snapshot, now: Date.parse(time) })), computedAt: time, generation }),
          );
      }
      const cursor = { generation, inputs: recomputeInputs(manifest), sources: loadedSources(manifest) };
      const derived = [await new Derivation(output).finish()];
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
