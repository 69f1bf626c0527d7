// Reads and rewords a caller's own pull request, with the caller's token.
import { BadInput } from "../../../domain/common/errors.js";
import { object, objects, text, texts } from "../../../domain/common/json.js";
import { conventionalMessage } from "../../../domain/nixpkgs/conventions.js";
import type { GitHub } from "../../../sources/clients/github/client.js";
import { REPOSITORY } from "../../../sources/clients/github/nixpkgs.js";
import { Unreachable } from "../../../sources/errors.js";

export interface PullCommit {
  sha: string;
  message: string;
  parents: string[];
  tree: string;
  author: unknown;
}

export interface PullUnderReview {
  number: number;
  title: string;
  isOpen: boolean;
  targetBranch: string;
  authorId: unknown;
  head: { sha: string; branch: string; repository: string; ownerId: unknown };
  commits: PullCommit[];
}

const MAX_COMMITS = 100;

export async function readPullForReview(github: GitHub, number: number): Promise<PullUnderReview | null> {
  const { status, body } = await github.ask(`${REPOSITORY}/pulls/${number}`, { answersOn: [404] });
  if (status === 404) return null;
  const { title, state, base, head, user } = object(body);
  const { sha, ref, repo } = object(head);
  const listed = await github.ask(`${REPOSITORY}/pulls/${number}/commits?per_page=${MAX_COMMITS}`);
  if (listed.next !== null) throw new BadInput("too_large", `The pull request has more than ${MAX_COMMITS} commits.`);
  const commits = objects(listed.body).map((given) => {
    const { message, tree, author } = object(given.commit);
    return {
      sha: text(given.sha) ?? "",
      message: text(message) ?? "",
      parents: texts(objects(given.parents).map((parent) => parent.sha)),
      tree: text(object(tree).sha) ?? "",
      author,
    };
  });
  if (commits.at(-1)?.sha !== sha) throw new Unreachable("the pull request moved while it was read");
  const headBranch = {
    sha: text(sha) ?? "",
    branch: text(ref) ?? "",
    repository: text(object(repo).full_name) ?? "",
    ownerId: object(object(repo).owner).id,
  };
  return {
    number,
    title: text(title) ?? "",
    isOpen: state === "open",
    targetBranch: text(object(base).ref) ?? "",
    authorId: object(user).id,
    head: headBranch,
    commits,
  };
}

/**
 * Creates the commits again with conventional messages, and returns the hash of the last. Trees and authors stay as
 * they are, and the commits before the first changed message are reused.
 */
async function recreateCommits(github: GitHub, repository: string, commits: PullCommit[]): Promise<string | undefined> {
  let parent = commits[0]?.parents[0];
  for (const { sha, message, parents, tree, author } of commits) {
    const body = { message: conventionalMessage(message), tree, parents: [parent], author };
    if (body.message === message && parent === parents[0]) {
      parent = sha;
      continue;
    }
    const response = await github.ask(`${repository}/git/commits`, { method: "POST", body });
    const created = text(object(response.body).sha);
    if (created === null) throw new Unreachable("GitHub made no commit");
    parent = created;
  }
  return parent;
}

/** Rewords a pull request's commits and title. Returns the new head, or null if the branch has moved meanwhile. */
export async function rewordPull(github: GitHub, pull: PullUnderReview): Promise<string | null> {
  const { number, title, head, commits } = pull;
  const repository = `/repos/${head.repository}`;
  const branch = head.branch.split("/").map(encodeURIComponent).join("/");
  const newHead = await recreateCommits(github, repository, commits);

  // GitHub cannot make a push depend on the old head, so the head is checked as late as possible.
  const ref = await github.get(`${repository}/git/ref/heads/${branch}`);
  if (object(ref.object).sha !== head.sha) return null;
  if (newHead !== head.sha) {
    await github.ask(`${repository}/git/refs/heads/${branch}`, {
      method: "PATCH",
      body: { sha: newHead, force: true },
    });
  }
  const newTitle = conventionalMessage(title);
  if (newTitle !== title) {
    await github.ask(`${REPOSITORY}/pulls/${number}`, { method: "PATCH", body: { title: newTitle } });
  }
  return newHead ?? head.sha;
}
