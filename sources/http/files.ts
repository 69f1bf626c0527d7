import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf, messageOf } from "../../domain/common/errors.js";
import { rejectImpostor, Unreachable } from "../errors.js";
import type { Download } from "./fetcher.js";

async function namesIn(folder: string | null): Promise<string[]> {
  try {
    return folder === null ? [] : await readdir(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw new Unreachable(messageOf(error));
  }
}

/** A mirror that passed through another file system may have changed its letter case. */
async function inAnyCase(path: string): Promise<string | null> {
  if (existsSync(path)) return path;
  const folder = await inAnyCase(dirname(path));
  const wanted = basename(path).toLowerCase();
  const name = (await namesIn(folder)).find((candidate) => candidate.toLowerCase() === wanted);
  return folder === null || name === undefined ? null : join(folder, name);
}

export function locate(url: string): Promise<string | null> {
  return inAnyCase(fileURLToPath(url));
}

export async function list(url: string): Promise<string[]> {
  return (await namesIn(await locate(url))).filter((name) => !name.startsWith(".")).sort();
}

export async function hashOfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  } catch (error) {
    throw new Unreachable(`${path} could not be read: ${messageOf(error)}`);
  }
  return hash.digest("hex");
}

/** Gives the first bytes, unless they show that the file is no data. */
export async function headOfData(name: string, path: string): Promise<Buffer> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(512), 0, 512, 0).finally(() => file.close());
  const head = buffer.subarray(0, bytesRead);
  rejectImpostor(name, head);
  return head;
}

export async function inspect(url: string): Promise<Exclude<Download, { kind: "unchanged" }>> {
  const path = await locate(url);
  return path === null ? { kind: "absent" } : { kind: "found", path, stamp: { sha256: await hashOfFile(path) } };
}
