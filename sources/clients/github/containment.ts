import type { Release } from "../../releases/listing.js";
import type { GitHub } from "./client.js";
import { commitNamed, isContained } from "./nixpkgs.js";

export const CONTAINMENTS = [
  "landed",
  "not_landed",
  "commit_unknown",
  "series_unknown",
  "release_history_unresolvable",
] as const;

export interface Containment {
  outcome: (typeof CONTAINMENTS)[number];
  landedIn?: Release;
  lastUncontained?: Release;
}

/** A channel never moves backwards, so the first release that contains a commit is found by bisection. */
export async function firstContaining(
  github: GitHub,
  history: readonly Release[],
  commit: string,
): Promise<Containment> {
  if (history.length === 0) return { outcome: "series_unknown" };
  if (!(await commitNamed(github, commit))) return { outcome: "commit_unknown" };
  let [without, within] = [-1, history.length];
  for (let at = history.length - 1; within - without > 1; at = (without + within) >> 1) {
    const contained = await isContained(github, commit, history[at]?.revision ?? "");
    if (contained === null) return { outcome: "release_history_unresolvable" };
    if (contained) within = at;
    else without = at;
  }
  return {
    outcome: within < history.length ? "landed" : "not_landed",
    landedIn: history[within],
    lastUncontained: history[without],
  };
}
