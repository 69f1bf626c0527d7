import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { SpoolFile } from "../../../buckets/storage/spool-file.js";
import { BadInput } from "../../../domain/common/errors.js";
import { type JsonObject, text } from "../../../domain/common/json.js";
import { MINUTE } from "../../../domain/common/time.js";
import { narDigest, type NarDirectory, narFile, type NarFile, type NarNode } from "../../../domain/nixpkgs/nar.js";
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

const MAX_DOWNLOAD_BYTES = 512 << 20;
const LONGEST = 5 * MINUTE;

function field(request: JsonObject, name: string, pattern = /./): string {
  const value = text(request[name]);
  if (value === null || !pattern.test(value) || (name !== "url" && value.includes("..")))
    throw new BadInput("malformed", `The body needs a valid "${name}".`);
  return value;
}

/** The limits of size and time hold for all the downloads of one request together. */
function downloader({ reachable, scratch }: PrefetchContext) {
  const deadline = Date.now() + LONGEST;
  let total = 0;
  return (url: string, ownUpstream: boolean) => {
    const allowed = ownUpstream
      ? { ...reachable, hosts: [...reachable.hosts, new URL(url).hostname, "codeload.github.com"] }
      : reachable;
    return guardedFetch(
      url,
      allowed,
      { maxBytes: MAX_DOWNLOAD_BYTES, timeout: Math.max(1, deadline - Date.now()) },
      async (body) => {
        const [spool, hash] = [new SpoolFile(scratch()), createHash("sha256")];
        for await (const chunk of body) {
          if ((total += chunk.length) > MAX_DOWNLOAD_BYTES)
            throw new BadInput("too_large", `The downloads are larger than ${MAX_DOWNLOAD_BYTES >> 20} MiB.`);
          hash.update(chunk);
          spool.append(chunk);
        }
        spool.flush();
        const file: NarFile = {
          type: "regular",
          executable: false,
          size: spool.length,
          read: () => createReadStream(spool.path),
        };
        return { path: spool.path, digest: hash.digest(), file };
      },
    );
  };
}

export async function prefetch(
  operation: (typeof PREFETCH_OPERATIONS)[number],
  request: JsonObject,
  context: PrefetchContext,
): Promise<{ mode: "flat" | "recursive"; digest: Buffer }> {
  const download = downloader(context);
  if (operation === "url") return { mode: "flat", digest: (await download(field(request, "url"), false)).digest };
  if (request.fetchSubmodules ?? request.leaveDotGit)
    throw new BadInput("unsupported", "Submodules and .git need git, and only archives are hashed here.");
  const sourceTree = async (): Promise<NarDirectory> => {
    const fromGitHub = operation === "github" || (operation === "cargo" && request.url === undefined);
    const url = fromGitHub
      ? `${context.url("github-archives")}/${field(request, "owner", /^[\w-]+$/)}/${field(request, "repo", /^[\w.-]+$/)}/archive/${field(request, "rev", /^[\w./+@-]+$/)}.tar.gz`
      : field(request, "url");
    return unpackTree(
      (await download(url, fromGitHub)).path,
      context.scratch(),
      fromGitHub || request.stripRoot !== false,
    );
  };
  if (operation !== "cargo") return { mode: "recursive", digest: await narDigest(await sourceTree()) };
  const given = text(request.lockfile);
  const steps = [...(text(request.cargoRoot)?.split("/").filter(Boolean) ?? []), "Cargo.lock"];
  const lock =
    given === null
      ? steps.reduce<NarNode | undefined>(
          (node, step) => (node?.type === "directory" ? node.entries.get(step) : undefined),
          await sourceTree(),
        )
      : narFile(Buffer.from(given));
  if (lock?.type !== "regular" || lock.size > 8 << 20)
    throw new BadInput(
      "unsupported",
      'The source has no Cargo.lock of up to 8 MiB there. "cargoRoot" names its folder.',
    );
  const tree = await cargoVendorTree(await buffer(Readable.from(lock.read())), (path) =>
    download(context.url("crates") + path, true),
  );
  return { mode: "recursive", digest: await narDigest(tree) };
}
