import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { sha256 } from "../domain/canonical-json.js";
import { Refusal } from "../domain/errors.js";
import type { Bucket } from "./bucket.js";
import { DirectoryBucket, unlessMissing } from "./directory.js";
import { newKey, STAGING } from "./keys.js";
import type { FileRef } from "./manifest.js";

export interface StoreSettings {
  /** A directory, or `s3://bucket/prefix`. */
  bucket: string;
  s3Endpoint: string | null;
  /** Holds nothing that the bucket lacks. */
  cache: string;
}

export class DamagedFile extends Refusal {
  override readonly name = "DamagedFile";
}

export async function digest(chunks: AsyncIterable<Buffer>): Promise<Omit<FileRef, "key">> {
  const hash = createHash("sha256");
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
  }
  return { bytes, sha256: hash.digest("hex") };
}

export function digestFile(path: string): Promise<Omit<FileRef, "key">> {
  return digest(createReadStream(path, { highWaterMark: 1 << 20 }));
}

/** A bucket together with this machine's copies of its immutable files. */
export class Store {
  /** The local copies, under the bucket's own keys. */
  readonly cache: DirectoryBucket;

  constructor(
    readonly bucket: Bucket,
    cache: string,
  ) {
    this.cache = new DirectoryBucket(join(cache, sha256(bucket.location).slice(0, 12)));
  }

  static async open({ bucket, s3Endpoint, cache }: StoreSettings): Promise<Store> {
    if (!bucket.startsWith("s3://")) return new Store(new DirectoryBucket(bucket), cache);
    // The SDK is slow to load, and most commands never need it.
    const { S3Bucket } = await import("./s3.js");
    return new Store(new S3Bucket(bucket, s3Endpoint), cache);
  }

  /** A local path to a file's content. */
  async fetch(file: FileRef): Promise<string> {
    const cached = join(this.cache.location, file.key);
    const held = await unlessMissing(stat(cached));
    if (held?.size === file.bytes) return cached;
    if (held) await rm(cached, { force: true }).catch(() => undefined);
    const path = await this.bucket.download(file.key, cached);
    if (path === null) throw new DamagedFile(`${file.key} is missing from ${this.bucket.location}.`);
    // A link is the stored file itself; only a copy can have been spoilt on the way.
    const linked = this.bucket instanceof DirectoryBucket;
    if (linked ? (await stat(path)).size === file.bytes : (await digestFile(path)).sha256 === file.sha256) return path;
    await rm(cached, { force: true });
    throw new DamagedFile(`${file.key} in ${this.bucket.location} is not the file that was published.`);
  }

  /** Like `fetch`, and reads the whole file against its hash. A spoilt copy is fetched once more. */
  async fetchChecked(file: FileRef): Promise<string> {
    for (let attempt = 1; attempt <= 2; attempt++) {
      const path = await this.fetch(file);
      if ((await digestFile(path)).sha256 === file.sha256) return path;
      await this.cache.remove(file.key).catch(() => undefined);
    }
    throw new DamagedFile(`${file.key} in ${this.bucket.location} is not the file that was published.`);
  }

  /** Moves a finished local file into the bucket under a new key. */
  async keep(path: string, folder: string, extension: string): Promise<FileRef> {
    const file = { key: newKey(folder, extension), ...(await digestFile(path)) };
    await this.bucket.upload(file.key, path);
    if (!(this.bucket instanceof DirectoryBucket)) await this.cache.upload(file.key, path);
    await rm(path);
    return file;
  }

  /** For a staged file that has served its purpose. Clean-up takes those that a failed run leaves. */
  async discard(key: string): Promise<void> {
    if (!key.startsWith(STAGING)) throw new Error(`${key} is not a staged file.`);
    await Promise.all([this.bucket.remove(key), this.cache.remove(key)]);
  }

  keepJson(value: unknown, folder: string): Promise<FileRef> {
    return this.withScratch(async (scratch) => {
      const path = scratch();
      await writeFile(path, gzipSync(JSON.stringify(value), { level: 3 }));
      return this.keep(path, folder, "json.gz");
    });
  }

  async fetchJson<T>(file: FileRef): Promise<T> {
    return JSON.parse(gunzipSync(await readFile(await this.fetchChecked(file))).toString()) as T;
  }

  get scratchRoot(): string {
    return join(this.cache.location, "scratch");
  }

  /** Runs work that needs temporary files, and removes them afterwards. */
  async withScratch<T>(work: (scratch: Scratch) => Promise<T>): Promise<T> {
    const folder = join(this.scratchRoot, randomUUID());
    await mkdir(folder, { recursive: true });
    let made = 0;
    try {
      return await work(() => join(folder, String(made++)));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

/** Gives a new temporary path on each call. */
export type Scratch = () => string;
