// Fetches pull requests and commits of Nixpkgs on demand.
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { instant } from "../../../domain/common/time.js";
import { NIXPKGS } from "../../../domain/nixpkgs/issues.js";
import { Unreachable } from "../../errors.js";
import { labelsOf } from "../../tracker/record.js";
import type { GitHub } from "./client.js";

/** What a search result says about a pull request. */
export interface PullBrief {
  number: number;
  title: string;
  state: string;
  url: string;
  createdAt: string | null;
  merged: boolean;
}

export interface Pull extends PullBrief {
  mergedAt: string | null;
  /** Is null until the pull request is merged. Before that, GitHub names a trial merge that lands nowhere. */
  mergeCommit: string | null;
  targetBranch: string;
  headBranch: string;
  body: string;
  labels: string[];
}

export const REPOSITORY = `/repos/${NIXPKGS}`;
const MAX_BACKPORTS = 15;

function parsePullBrief(given: JsonObject): PullBrief {
  const { number } = given;
  if (typeof number !== "number") throw new Unreachable("GitHub answered with a pull request that has no number");
  const merged = given.merged === true || text(object(given.pull_request).merged_at) !== null;
  return {
    number,
    title: text(given.title) ?? "",
    state: text(given.state) ?? "unknown",
    url: `https://github.com/${NIXPKGS}/pull/${number}`,
    createdAt: instant(given.created_at),
    merged,
  };
}

/** Returns the series of a release's branch, such as "24.05", or null for any other branch. */
export const seriesOfBranch = (branch: string): string | null =>
  /^(?:release|staging|staging-next|staging-nixos)-(\d\d\.\d\d)$/.exec(branch)?.[1] ?? null;

/**
 * Searches the pull requests, and returns up to 100, newest first. A search that timed out and found nothing proves
 * nothing, so it throws.
 */
export async function searchPulls(github: GitHub, words: string): Promise<{ pulls: PullBrief[]; complete: boolean }> {
  const query = encodeURIComponent(`repo:${NIXPKGS} is:pr ${words}`);
  const reply = await github.get(`/search/issues?q=${query}&sort=created&order=desc&per_page=100`);
  if (!Array.isArray(reply.items)) throw new Unreachable("GitHub's search answered without items");
  const pulls = objects(reply.items).map(parsePullBrief);
  if (reply.incomplete_results === true && pulls.length === 0) throw new Unreachable("GitHub's search timed out");
  return { pulls, complete: reply.incomplete_results !== true && Number(reply.total_count) <= pulls.length };
}

/** Fetches a pull request. Returns null when there is none with that number. */
export async function pullNumbered(github: GitHub, number: number): Promise<Pull | null> {
  const { status, body } = await github.ask(`${REPOSITORY}/pulls/${number}`, { answersOn: [404] });
  if (status === 404) return null;
  const given = object(body);
  const brief = parsePullBrief(given);
  return {
    ...brief,
    mergedAt: instant(given.merged_at),
    mergeCommit: brief.merged ? text(given.merge_commit_sha) : null,
    targetBranch: text(object(given.base).ref) ?? "",
    headBranch: text(object(given.head).ref) ?? "",
    body: text(given.body) ?? "",
    labels: labelsOf(given),
  };
}

/**
 * Fetches the pull requests to a release's branch that cite the original or end with its title. The target branch
 * decides what counts as a backport, since titles vary.
 */
export async function backportsOf(github: GitHub, original: Pull): Promise<{ backports: Pull[]; complete: boolean }> {
  const { pulls, complete } = await searchPulls(github, String(original.number));
  const others = pulls.filter(({ number }) => number !== original.number);
  const cites = new RegExp(`(#|/pull/|backport-)${original.number}(?!\\d)`);
  const backports: Pull[] = [];
  for (const { number } of others.slice(0, MAX_BACKPORTS)) {
    const pull = await pullNumbered(github, number);
    if (!pull || seriesOfBranch(pull.targetBranch) === null) continue;
    if (cites.test(`${pull.title} ${pull.body} ${pull.headBranch}`) || pull.title.endsWith(original.title))
      backports.push(pull);
  }
  return { backports, complete: complete && others.length <= MAX_BACKPORTS };
}

/**
 * Asks whether `revision` contains `commit`. Returns null when GitHub cannot resolve one of the two. It asks for the
 * comparison's second page, because only the first carries the list of files.
 */
export async function fetchIsContained(github: GitHub, commit: string, revision: string): Promise<boolean | null> {
  const { status, body } = await github.ask(`${REPOSITORY}/compare/${commit}...${revision}?per_page=1&page=2`, {
    answersOn: [404, 422],
  });
  if (status !== 200) return null;
  const relation = text(object(body).status) ?? "";
  if (!["ahead", "identical", "behind", "diverged"].includes(relation))
    throw new Unreachable("GitHub's comparison has no status");
  return relation === "ahead" || relation === "identical";
}

/** Fetches the commit that a hash or a branch names. Returns null when GitHub does not know it. */
export async function commitNamed(github: GitHub, name: string): Promise<{ sha: string; date: string | null } | null> {
  const { status, body } = await github.ask(`${REPOSITORY}/commits/${name}?per_page=1`, { answersOn: [404, 422] });
  if (status !== 200) return null;
  const sha = text(object(body).sha);
  if (sha === null) throw new Unreachable("GitHub answered with a commit that has no hash");
  return { sha, date: instant(object(object(object(body).commit).committer).date) };
}
