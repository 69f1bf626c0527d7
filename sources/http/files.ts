// Reads `file:` URLs for the fetcher, and inspects downloads on disk.
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf, messageOf } from "../../domain/common/errors.js";
import { rejectEmptyOrHtml, Unreachable } from "../errors.js";
import type { Download } from "./download.js";

async function readFolder(folder: string): Promise<string[]> {
  try {
    return await readdir(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw new Unreachable(messageOf(error));
  }
}

/** Finds a path in any letter case, because a mirror that passed through another file system may have changed it. */
async function findIgnoringCase(path: string): Promise<string | null> {
  if (existsSync(path)) return path;
  const folder = await findIgnoringCase(dirname(path));
  if (folder === null) return null;
  const wanted = basename(path).toLowerCase();
  const names = await readFolder(folder);
  const name = names.find((candidate) => candidate.toLowerCase() === wanted);
  return name === undefined ? null : join(folder, name);
}

/** Returns the path of a `file:` URL, or null when there is no such file. */
export function locate(url: string): Promise<string | null> {
  return findIgnoringCase(fileURLToPath(url));
}

/** Returns the sorted names in a folder, without hidden ones. A missing folder has none. */
export async function list(url: string): Promise<string[]> {
  const folder = await locate(url);
  if (folder === null) return [];
  const names = await readFolder(folder);
  return names.filter((name) => !name.startsWith(".")).sort();
}

export async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  } catch (error) {
    throw new Unreachable(`${path} could not be read: ${messageOf(error)}`);
  }
  return hash.digest("hex");
}

/** Reads a file's first bytes. Throws when they show that it is empty or an HTML page. */
export async function readCheckedHead(name: string, path: string): Promise<Buffer> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(512), 0, 512, 0).finally(() => file.close());
  const head = buffer.subarray(0, bytesRead);
  rejectEmptyOrHtml(name, head);
  return head;
}

/** Describes a local file as if it had been downloaded, without copying it. */
export async function inspect(url: string): Promise<Exclude<Download, { kind: "unchanged" }>> {
  const path = await locate(url);
  return path === null ? { kind: "absent" } : { kind: "found", path, stamp: { sha256: await hashFile(path) } };
}
