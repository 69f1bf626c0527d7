import type { Release } from "../../releases/listing.js";
import type { GitHub } from "./client.js";
import { commitNamed, fetchIsContained } from "./nixpkgs.js";

export const CONTAINMENTS = [
  "landed",
  "not_landed",
  "commit_unknown",
  "series_unknown",
  "release_history_unresolvable",
] as const;

/** Says whether a commit has reached the releases of a series. */
export interface Containment {
  outcome: (typeof CONTAINMENTS)[number];
  /** The first release that contains the commit. */
  landedIn?: Release;
  /** The last release that does not contain it. */
  lastUncontained?: Release;
}

/**
 * Finds the first release that contains a commit. `history` is oldest first. A channel never moves backwards, so
 * bisection works; it starts at the newest release.
 */
export async function firstContaining(
  github: GitHub,
  history: readonly Release[],
  commit: string,
): Promise<Containment> {
  if (history.length === 0) return { outcome: "series_unknown" };
  if (!(await commitNamed(github, commit))) return { outcome: "commit_unknown" };
  let lastWithout = -1;
  let firstWith = history.length;
  let at = history.length - 1;
  while (firstWith - lastWithout > 1) {
    const contained = await fetchIsContained(github, commit, history[at]?.revision ?? "");
    if (contained === null) return { outcome: "release_history_unresolvable" };
    if (contained) firstWith = at;
    else lastWithout = at;
    at = (lastWithout + firstWith) >> 1;
  }
  return {
    outcome: firstWith < history.length ? "landed" : "not_landed",
    landedIn: history[firstWith],
    lastUncontained: history[lastWithout],
  };
}
