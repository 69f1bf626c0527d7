// Computes the hash that a Nix fetcher expects, for a file, an unpacked archive, a GitHub revision or a Cargo lock
// file.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { SpoolFile } from "../../../buckets/storage/spool-file.js";
import { BadInput } from "../../../domain/common/errors.js";
import { type JsonObject, text } from "../../../domain/common/json.js";
import { MINUTE } from "../../../domain/common/time.js";
import {
  findNode,
  narDigest,
  type NarDirectory,
  narFile,
  type NarFile,
  type NarNode,
} from "../../../domain/nixpkgs/nar.js";
import { guardedFetch, type Reachable } from "../../../sources/http/guarded.js";
import type { Upstream } from "../../../sources/upstreams.js";
import { unpackTree } from "./archives.js";
import { cargoVendorTree } from "./cargo.js";

export const PREFETCH_OPERATIONS = ["url", "unpack", "github", "cargo"] as const;

export interface PrefetchContext {
  reachable: Reachable;
  url: (name: Upstream) => string;
  scratch: () => string;
}

interface Download {
  path: string;
  digest: Buffer;
  file: NarFile;
}

const MAX_DOWNLOAD_BYTES = 512 << 20;
const MAX_DOWNLOAD_TIME = 5 * MINUTE;
const MAX_LOCKFILE_BYTES = 8 << 20;

function requireField(request: JsonObject, name: string, pattern = /./): string {
  const value = text(request[name]);
  if (value === null || !pattern.test(value) || (name !== "url" && value.includes("..")))
    throw new BadInput("malformed", `The body needs a valid "${name}".`);
  return value;
}

/** Downloads the files of one request. The limits of size and time apply to all of them together. */
class Downloader {
  private readonly deadline = Date.now() + MAX_DOWNLOAD_TIME;
  private totalBytes = 0;

  constructor(private readonly context: PrefetchContext) {}

  /** Downloads a URL that the user gave, from the hosts that users may reach. */
  fromUser(url: string): Promise<Download> {
    return this.download(url, this.context.reachable);
  }

  /** Downloads from a configured upstream. Its own host is allowed too, and so is GitHub's host for archives. */
  fromUpstream(url: string): Promise<Download> {
    const { reachable } = this.context;
    const hosts = [...reachable.hosts, new URL(url).hostname, "codeload.github.com"];
    return this.download(url, { ...reachable, hosts });
  }

  private download(url: string, reachable: Reachable): Promise<Download> {
    const limits = { maxBytes: MAX_DOWNLOAD_BYTES, timeout: Math.max(1, this.deadline - Date.now()) };
    return guardedFetch(url, reachable, limits, (body) => this.save(body));
  }

  private async save(body: AsyncIterable<Buffer>): Promise<Download> {
    const spool = new SpoolFile(this.context.scratch());
    const hash = createHash("sha256");
    for await (const chunk of body) {
      this.totalBytes += chunk.length;
      if (this.totalBytes > MAX_DOWNLOAD_BYTES) {
        throw new BadInput("too_large", `The downloads are larger than ${MAX_DOWNLOAD_BYTES >> 20} MiB.`);
      }
      hash.update(chunk);
      spool.append(chunk);
    }
    spool.flush();
    const read = () => createReadStream(spool.path);
    const file: NarFile = { type: "regular", executable: false, size: spool.length, read };
    return { path: spool.path, digest: hash.digest(), file };
  }
}

/** What each step of one prefetch needs. */
interface Job {
  request: JsonObject;
  context: PrefetchContext;
  downloader: Downloader;
}

async function fetchArchiveTree({ request, context, downloader }: Job): Promise<NarDirectory> {
  const { path } = await downloader.fromUser(requireField(request, "url"));
  return unpackTree(path, context.scratch(), request.stripRoot !== false);
}

async function fetchGitHubTree({ request, context, downloader }: Job): Promise<NarDirectory> {
  const base = context.url("github-archives");
  const owner = requireField(request, "owner", /^[\w-]+$/);
  const repo = requireField(request, "repo", /^[\w.-]+$/);
  const rev = requireField(request, "rev", /^[\w./+@-]+$/);
  const { path } = await downloader.fromUpstream(`${base}/${owner}/${repo}/archive/${rev}.tar.gz`);
  return unpackTree(path, context.scratch(), true);
}

/** Returns the lock file that the request contains, or else the one in the source that it names. */
async function findLockfile(job: Job): Promise<NarNode | undefined> {
  const { lockfile, cargoRoot, url } = job.request;
  const given = text(lockfile);
  if (given !== null) return narFile(Buffer.from(given));
  const source = await (url === undefined ? fetchGitHubTree(job) : fetchArchiveTree(job));
  const folders = text(cargoRoot)?.split("/").filter(Boolean) ?? [];
  return findNode(source, [...folders, "Cargo.lock"]);
}

async function fetchCargoTree(job: Job): Promise<NarDirectory> {
  const lock = await findLockfile(job);
  if (lock?.type !== "regular" || lock.size > MAX_LOCKFILE_BYTES) {
    const message = 'The source has no Cargo.lock of up to 8 MiB there. "cargoRoot" names its folder.';
    throw new BadInput("unsupported", message);
  }
  const content = await buffer(Readable.from(lock.read()));
  return cargoVendorTree(content, (path) => job.downloader.fromUpstream(job.context.url("crates") + path));
}

const TREE_FETCHERS = { unpack: fetchArchiveTree, github: fetchGitHubTree, cargo: fetchCargoTree };

/** Returns the SHA-256 of a file's bytes (`flat`), or of the Nix archive of a tree (`recursive`). */
export async function prefetch(
  operation: (typeof PREFETCH_OPERATIONS)[number],
  request: JsonObject,
  context: PrefetchContext,
): Promise<{ mode: "flat" | "recursive"; digest: Buffer }> {
  const downloader = new Downloader(context);
  if (operation === "url") {
    const { digest } = await downloader.fromUser(requireField(request, "url"));
    return { mode: "flat", digest };
  }
  if (request.fetchSubmodules ?? request.leaveDotGit) {
    throw new BadInput("unsupported", "Submodules and .git need git, and only archives are hashed here.");
  }
  const tree = await TREE_FETCHERS[operation]({ request, context, downloader });
  return { mode: "recursive", digest: await narDigest(tree) };
}
