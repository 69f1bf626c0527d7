// Opens a git repository for reading. One that is remote, or a bundle, is first fetched into a local copy.
import { mkdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { sha256 } from "../../domain/common/canonical-json.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { nonEmptyLines } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";
import { runGit } from "./program.js";

export interface Repository {
  folder: string;
  /** The revision whose history is read. */
  tip: string;
}

export interface Commit {
  id: string;
  /** The committer's time, in milliseconds. */
  time: number;
}

export interface FetchOptions {
  /** The folder that holds the local copies. */
  copies: string;
  /** A remote repository is fetched only as far back as the last commit before this time. */
  since: string | null;
  /** A copy that has this commit is used as it is. */
  needed?: string;
  signal?: AbortSignal;
}

const FETCHED_BRANCH = "refs/heads/fetched";

export const isRemote = (location: string): boolean => /^https?:\/\//i.test(location);

/** Splits a location such as `URL#BRANCH`. */
function splitBranch(location: string): { address: string; branch?: string } {
  const [, address = location, branch] = /^(.+)#(\w[\w./-]*)$/.exec(location) ?? [];
  return { address, branch };
}

export const addressOf = (location: string): string => splitBranch(location).address;

function succeeds(command: Promise<unknown>): Promise<boolean> {
  return command.then(
    () => true,
    () => false,
  );
}

const hasCommit = (folder: string, revision: string): Promise<boolean> =>
  succeeds(runGit(folder, ["rev-parse", "--verify", `${revision}^{commit}`]));

/** Finds the branch to read in a local repository. A clone of a bundle may have no HEAD, and only a remote branch. */
async function findTip(folder: string, branch: string | undefined): Promise<string> {
  const refs = await runGit(folder, ["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"]);
  const branches = nonEmptyLines(refs);
  const candidates = branch ? [branch, `origin/${branch}`] : ["HEAD", ...(branches.length === 1 ? branches : [])];
  for (const candidate of candidates) if (await hasCommit(folder, candidate)) return candidate;
  if (branch) throw new Refusal(`The repository has no branch ${branch}.`);
  throw new Refusal("The repository has no commit at HEAD. Name a branch as PATH#BRANCH.");
}

async function fetchBundle(folder: string, path: string, branch: string | undefined, signal?: AbortSignal) {
  const heads = nonEmptyLines(await runGit(folder, ["bundle", "list-heads", path])).map((line) => line.split(" ")[1]);
  const wanted = branch ?? (heads.includes("HEAD") ? "HEAD" : heads[0]) ?? "HEAD";
  await runGit(folder, ["fetch", "--no-tags", path, `+${wanted}:${FETCHED_BRANCH}`], { protocol: "file", signal });
}

async function fetchRemote(folder: string, url: string, branch = "HEAD", { since, signal }: FetchOptions) {
  const options = { protocol: "http:https", signal };
  const fetch = (...depth: string[]) =>
    runGit(folder, ["fetch", "--no-tags", ...depth, url, `+${branch}:${FETCHED_BRANCH}`], options);
  if (since === null) {
    await fetch(...((await isShallow({ folder })) ? ["--unshallow"] : []));
    return;
  }
  try {
    await fetch(`--shallow-since=${since}`);
    // The commit before the first one since then says how things stood on that date.
    await fetch("--deepen=1");
  } catch (error) {
    if (/dumb http|does not support/.test(messageOf(error))) await fetch();
    // A server refuses the request when it has no commit since then.
    else if (/shallow|hung up/.test(messageOf(error))) await fetch("--depth=1");
    else throw error;
  }
}

/** Opens a repository by its location: a URL, a folder or a bundle, with an optional `#BRANCH`. */
export async function openRepository(location: string, options: FetchOptions): Promise<Repository> {
  const { address, branch } = splitBranch(location);
  const found = isRemote(address) ? null : await stat(address).catch(() => null);
  if (found?.isDirectory()) return { folder: address, tip: await findTip(address, branch) };
  if (!found && !isRemote(address)) throw new Refusal(`${address} does not exist on the worker's machine.`);

  const folder = join(options.copies, `${sha256(location).slice(0, 16)}.git`);
  const repository = { folder, tip: FETCHED_BRANCH };
  if (options.needed !== undefined && (await hasCommit(folder, options.needed))) return repository;
  await mkdir(folder, { recursive: true });
  // One backfill runs at a time, so any lock was left by a git that was killed.
  for (const locked of ["shallow", "config", "HEAD", FETCHED_BRANCH])
    await rm(join(folder, `${locked}.lock`), { force: true });
  await runGit(folder, ["init", "--bare", "--template="]);
  if (found) await fetchBundle(folder, address, branch, options.signal);
  else await fetchRemote(folder, address, branch, options);
  return repository;
}

export async function isShallow({ folder }: Pick<Repository, "folder">): Promise<boolean> {
  return (await runGit(folder, ["rev-parse", "--is-shallow-repository"])) === "true";
}

/**
 * Lists the commits that the branch itself has been at, oldest first. Those of a merged branch are left out, since
 * nobody who followed the repository saw them before the merge.
 */
export async function listCommits({ folder, tip }: Repository): Promise<Commit[]> {
  const lines = nonEmptyLines(await runGit(folder, ["rev-list", "--first-parent", "--timestamp", tip, "--"]));
  return lines.reverse().map((line) => {
    const [seconds, id = ""] = line.split(" ");
    return { id, time: Number(seconds) * SECOND };
  });
}

/** Returns the address of a remote's pages, without any credentials. Returns null for a remote that is a path. */
function webAddress(remote: string): string | null {
  const asUrl = remote.replace(/^(?:ssh:\/\/)?git@([\w.-]+)[:/]/, "https://$1/");
  if (!isRemote(asUrl) || !URL.canParse(asUrl)) return null;
  const { origin, pathname } = new URL(asUrl);
  return origin + pathname.replace(/(\.git)?\/*$/, "");
}

/** Says what a repository is called, and where its commits can be seen. A local one is known by its origin. */
export async function describeRepository(location: string, { folder }: Repository) {
  const address = addressOf(location);
  const origin = isRemote(address)
    ? address
    : await runGit(folder, ["config", "--get", "remote.origin.url"]).catch(() => "");
  const url = webAddress(origin);
  const name = url ? new URL(url).pathname.slice(1) : basename(address.replace(/\/?\.(git|bundle)$/, ""));
  return { name, url };
}
