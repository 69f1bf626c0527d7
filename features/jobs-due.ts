import type { Manifest } from "../buckets/generations/manifest.js";
import { withoutConfidential } from "../warehouse/datasets/confidential.js";
import { mustStartOver } from "../warehouse/datasets/followers.js";
import { isIndexDue } from "./history/index/plan.js";
import { isMapDue } from "./nixpkgs/mapping/state.js";
import { loadedSources, recomputeInputs } from "./statistics/recompute.js";

/** Whether the statistics must be computed now. After an ordinary change they wait for their Schedule, unless `eager`. */
function isRecomputeDue(manifest: Manifest, eager: boolean): boolean {
  const loaded = loadedSources(manifest);
  if (loaded === "") return false;
  const { inputs, sources = "" } = manifest.followers.recompute ?? {};
  if (sources !== loaded || mustStartOver(manifest, "recompute")) return true;
  return eager && (isMapDue(manifest) || inputs !== recomputeInputs(manifest));
}

/** Says which followers are behind. They read only public data, because what they build is exported. */
export function followersDue(latest: Manifest, eager: boolean): Record<"map" | "recompute" | "history", boolean> {
  const manifest = withoutConfidential(latest);
  return { map: isMapDue(manifest), recompute: isRecomputeDue(manifest, eager), history: isIndexDue(manifest) };
}
