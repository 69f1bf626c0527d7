import { objects } from "../../domain/common/json.js";
import { SECOND } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { Paced } from "../http/paced.js";

const PLATFORMS = ["x86_64-linux", "aarch64-linux", "x86_64-darwin", "aarch64-darwin"];

/** Hydra allows two requests a second. */
export const HYDRA_GAP = SECOND / 2;

/** The newest finished build of any outcome. Hydra's own `/latest` would give only successes. */
export async function latestBuilds(paced: Paced, base: string, attribute: string) {
  const platforms: Record<string, { latestBuild: number; buildStatus: number; timestamp: number; hydraUrl: string }> =
    {};
  for (const platform of PLATFORMS) {
    const { status, body } = await paced.get(
      `${base}/api/latestbuilds?nr=1&project=nixpkgs&jobset=unstable&job=${encodeURIComponent(attribute)}.${platform}`,
    );
    const builds = status === 200 ? parseJsonFile("Hydra's answer", body) : null;
    if (!Array.isArray(builds)) throw new Unreachable(`Hydra answered HTTP ${status} without a list of builds`);
    for (const { id, buildstatus, timestamp } of objects(builds).slice(0, 1)) {
      if (typeof id !== "number" || typeof buildstatus !== "number")
        throw new Unreachable("Hydra answered with a build that has no status");
      platforms[platform] = {
        latestBuild: id,
        buildStatus: buildstatus,
        timestamp: Number(timestamp),
        hydraUrl: `${base}/build/${id}`,
      };
    }
  }
  return { found: Object.keys(platforms).length > 0, package: attribute, platforms };
}
