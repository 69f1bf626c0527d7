// Checks a pull request against Nixpkgs' conventions, and rewords it for its author.
import { BadInput, RequestFailed } from "../../../domain/common/errors.js";
import { conventionProblems } from "../../../domain/nixpkgs/conventions.js";
import type { GitHubCaller } from "../../access/github-caller.js";
import type { OnDemandUpstreams } from "../upstreams.js";
import { readPullForReview, type PullUnderReview, rewordPull } from "./reword.js";

/** Reads a pull request as the caller, and lists how it breaks the conventions. */
export async function reviewPull(upstreams: OnDemandUpstreams, caller: GitHubCaller, number: number) {
  const pull = await upstreams.ask("GitHub", () => readPullForReview(caller.github, number));
  if (!pull) throw new RequestFailed("not_found", "Nixpkgs has no such pull request", { code: "NOT_FOUND" });
  return { pull, problems: conventionProblems(pull, pull.commits) };
}

/** Throws unless a force push to the pull request's branch would rewrite only the caller's own, linear history. */
function checkMayReword(pull: PullUnderReview, caller: GitHubCaller): void {
  if (pull.authorId !== caller.id || pull.head.ownerId !== caller.id) {
    const message = "Only your own pull request, from your own fork, can be reworded";
    throw new RequestFailed("forbidden", message, { code: "FORBIDDEN" });
  }
  const isLinear = pull.commits.every(
    ({ parents }, at) => parents.length === 1 && (at === 0 || parents[0] === pull.commits[at - 1]?.sha),
  );
  if (!pull.isOpen || !isLinear)
    throw new BadInput("unsupported", "Only an open pull request without merge commits can be reworded.");
}

function refuseMovedBranch(): never {
  const message = "The branch has moved since it was checked, so nothing was changed";
  throw new RequestFailed("conflict", message, { code: "HEAD_MOVED" });
}

/** Fixes the problems that rewording can fix. If `expectedHead` is given, the branch must still be at that commit. */
export async function fixPull(
  upstreams: OnDemandUpstreams,
  caller: GitHubCaller,
  { number, expectedHead, dryRun }: { number: number; expectedHead: unknown; dryRun: boolean },
) {
  const { pull, problems } = await reviewPull(upstreams, caller, number);
  checkMayReword(pull, caller);
  if (expectedHead !== undefined && expectedHead !== pull.head.sha) refuseMovedBranch();

  const fixed = problems.filter(({ fixable }) => fixable);
  const remaining = problems.filter(({ fixable }) => !fixable);
  const shouldPush = !dryRun && fixed.length > 0;
  const head = shouldPush ? await upstreams.ask("GitHub", () => rewordPull(caller.github, pull)) : pull.head.sha;
  return { prNumber: pull.number, dryRun, head: head ?? refuseMovedBranch(), fixed, remaining };
}
