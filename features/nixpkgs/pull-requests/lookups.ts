// Looks up Nixpkgs pull requests on GitHub. A failure to reach GitHub is an error, and is never reported as "no".
import { RequestFailed } from "../../../domain/common/errors.js";
import { MINUTE } from "../../../domain/common/time.js";
import type { GitHub } from "../../../sources/clients/github/client.js";
import { fixStatus } from "../../../sources/clients/github/fix-status.js";
import { backportsOf, pullNumbered, searchPulls } from "../../../sources/clients/github/nixpkgs.js";
import { Unreachable } from "../../../sources/errors.js";
import type { OnDemandUpstreams } from "../upstreams.js";

/** How long an answer from GitHub is cached. */
export const GITHUB_CACHE_TTL = 15 * MINUTE;

/** Says whether a merged pull request that mentions a CVE has reached each channel. */
export function readFixStatus(
  upstreams: OnDemandUpstreams,
  cve: string,
  readRevisions: () => Promise<Parameters<typeof fixStatus>[2]>,
) {
  return upstreams.ask("GitHub", async () => {
    const revisions = await readRevisions();
    const read = () => fixStatus(upstreams.github, cve, revisions);
    return upstreams.remember(
      `fix ${cve} ${JSON.stringify(revisions)}`,
      GITHUB_CACHE_TTL,
      read,
      ({ partial }) => !partial,
    );
  });
}

async function fetchBackports(github: GitHub, prNumber: string) {
  const pull = await pullNumbered(github, Number(prNumber));
  if (!pull) throw new RequestFailed("not_found", "Nixpkgs has no such pull request", { code: "NOT_FOUND" });
  const { backports, complete } = await backportsOf(github, pull);
  if (!complete && backports.length === 0) throw new Unreachable("its search was incomplete");
  // Each branch shows the backport that sorts last: a merged one if there is any, and among those the newest.
  const byBranch = backports
    .sort((a, b) => Number(a.merged) - Number(b.merged) || a.number - b.number)
    .map(
      ({ targetBranch, number, title, url, state, merged, mergedAt, mergeCommit }) =>
        [targetBranch, { number, title, url, state, merged, mergedAt, mergeCommit }] as const,
    );
  const { merged, mergedAt, mergeCommit, targetBranch, title } = pull;
  return {
    merged,
    prNumber,
    mergedAt,
    mergeCommit,
    targetBranch,
    title,
    backports: Object.fromEntries(byBranch),
    partial: !complete,
  };
}

/** Returns a pull request with its backports, by branch. */
export function readBackports(upstreams: OnDemandUpstreams, prNumber: string) {
  const read = () => fetchBackports(upstreams.github, prNumber);
  return upstreams.ask("GitHub", () =>
    upstreams.remember(`backports ${prNumber}`, GITHUB_CACHE_TTL, read, ({ partial }) => !partial),
  );
}

/** Returns the newest pull requests whose title names a package. */
export function readPullsNaming(upstreams: OnDemandUpstreams, name: string) {
  const read = () => searchPulls(upstreams.github, `in:title "${name}"`);
  return upstreams.ask("GitHub", () => upstreams.remember(`pulls ${name}`, GITHUB_CACHE_TTL, read));
}
