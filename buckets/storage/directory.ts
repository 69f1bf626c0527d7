import { randomUUID } from "node:crypto";
import { copyFile, link, mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";
import { codeOf } from "../../domain/common/errors.js";
import { compareText, isPresent } from "../../domain/common/lists.js";
import { type Bucket, checkKey, type ListedObject } from "./bucket.js";
import { STAGING } from "./keys.js";

/** Returns the result of a file operation, or null when the file does not exist. */
export async function unlessMissing<T>(operation: Promise<T>): Promise<T | null> {
  try {
    return await operation;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw error;
  }
}

async function flush(path: string): Promise<void> {
  const file = await open(path, "r");
  await file.sync().finally(() => file.close());
}

/** A bucket in a local directory, with one file for each object. */
export class DirectoryBucket implements Bucket {
  constructor(readonly location: string) {}

  read(key: string): Promise<Buffer | null> {
    return unlessMissing(readFile(this.pathOf(key)));
  }

  write(key: string, body: Buffer): Promise<void> {
    return this.writeAtomically(key, (draft) => writeFile(draft, body), rename);
  }

  async create(key: string, body: Buffer): Promise<boolean> {
    try {
      await this.writeAtomically(key, (draft) => writeFile(draft, body), link);
      return true;
    } catch (error) {
      if (codeOf(error) === "EEXIST") return false;
      throw error;
    }
  }

  upload(key: string, path: string): Promise<void> {
    return this.writeAtomically(key, (draft) => link(path, draft).catch(() => copyFile(path, draft)), rename);
  }

  async download(key: string, path: string): Promise<string | null> {
    const stored = this.pathOf(key);
    if (!(await unlessMissing(stat(stored)))) return null;
    try {
      await mkdir(dirname(path), { recursive: true });
      await link(stored, path);
      return path;
    } catch {
      // Linking fails across file systems and on a read-only one. The stored file serves just as well.
      return stored;
    }
  }

  async stream(key: string): Promise<AsyncIterable<Buffer> | null> {
    const file = await unlessMissing(open(this.pathOf(key)));
    return file?.createReadStream() ?? null;
  }

  async list(prefix: string): Promise<ListedObject[]> {
    const found = await unlessMissing(readdir(join(this.location, prefix), { recursive: true, withFileTypes: true }));
    const files = (found ?? []).filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
    const listed = await Promise.all(
      files.map(async (path) => {
        const stats = await unlessMissing(stat(path));
        const key = relative(this.location, path).replaceAll(sep, "/");
        return stats && { key, bytes: stats.size, modifiedAt: stats.mtimeMs };
      }),
    );
    return listed.filter(isPresent).sort((a, b) => compareText(a.key, b.key));
  }

  remove(key: string): Promise<void> {
    return rm(this.pathOf(key), { force: true });
  }

  private pathOf(key: string): string {
    return join(this.location, checkKey(key));
  }

  /**
   * Has `fill` write a draft, flushes it, and has `publish` give it the key's name. An object is thus complete on disk
   * before it has its name, and a crash leaves only a draft for clean-up.
   */
  private async writeAtomically(
    key: string,
    fill: (draft: string) => Promise<void>,
    publish: (draft: string, path: string) => Promise<void>,
  ): Promise<void> {
    const path = this.pathOf(key);
    const draft = this.pathOf(`${STAGING}${randomUUID()}.draft`);
    await Promise.all([path, draft].map((file) => mkdir(dirname(file), { recursive: true })));
    try {
      await fill(draft);
      await flush(draft);
      await publish(draft, path);
      await flush(dirname(path));
    } finally {
      await rm(draft, { force: true });
    }
  }
}
