import { objects } from "../../domain/common/json.js";
import { SECOND } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { Paced } from "../http/paced.js";

const PLATFORMS = ["x86_64-linux", "aarch64-linux", "x86_64-darwin", "aarch64-darwin"];

/** The time between requests. Hydra allows two a second. */
export const HYDRA_GAP = SECOND / 2;

interface HydraBuild {
  latestBuild: number;
  buildStatus: number;
  timestamp: number;
  hydraUrl: string;
}

/** Fetches an attribute's newest finished build on each platform, whatever its outcome. */
export async function latestBuilds(paced: Paced, base: string, attribute: string) {
  const platforms: Record<string, HydraBuild> = {};
  for (const platform of PLATFORMS) {
    const build = await fetchJobBuild(paced, base, `${encodeURIComponent(attribute)}.${platform}`);
    if (build) platforms[platform] = build;
  }
  return { found: Object.keys(platforms).length > 0, package: attribute, platforms };
}

/** Fetches a job's newest finished build, or null if it has none. Hydra's own `/latest` would give only successes. */
async function fetchJobBuild(paced: Paced, base: string, job: string): Promise<HydraBuild | null> {
  const { status, body } = await paced.get(`${base}/api/latestbuilds?nr=1&project=nixpkgs&jobset=unstable&job=${job}`);
  const builds = status === 200 ? parseJsonFile("Hydra's answer", body) : null;
  if (!Array.isArray(builds)) throw new Unreachable(`Hydra answered HTTP ${status} without a list of builds`);
  const [newest] = objects(builds);
  if (!newest) return null;
  const { id, buildstatus, timestamp } = newest;
  if (typeof id !== "number" || typeof buildstatus !== "number")
    throw new Unreachable("Hydra answered with a build that has no status");
  return { latestBuild: id, buildStatus: buildstatus, timestamp: Number(timestamp), hydraUrl: `${base}/build/${id}` };
}
