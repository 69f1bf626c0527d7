import type { Manifest } from "../buckets/generations/manifest.js";
import { isMapDue } from "./nixpkgs/mapping/state.js";
import { loadedSources, recomputeInputs } from "./statistics/recompute.js";

/** Which followers are behind. The statistics wait for their Schedule, unless asked for or a source has just landed. */
export function followersDue(manifest: Manifest, eager: boolean): { map: boolean; recompute: boolean } {
  const { inputs, sources = "" } = manifest.followers.recompute ?? {};
  const [loaded, map] = [loadedSources(manifest), isMapDue(manifest)];
  return {
    map,
    recompute: loaded !== "" && (sources !== loaded || (eager && (map || inputs !== recomputeInputs(manifest)))),
  };
}
