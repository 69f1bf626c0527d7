import { LRUCache } from "lru-cache";
import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, readFile, rm, stat, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { sha256 } from "../domain/common/canonical-json.js";
import type { FileRef } from "./generations/manifest.js";
import type { Bucket } from "./storage/bucket.js";
import { checked, DamagedFile, digestFile } from "./storage/digests.js";
import { DirectoryBucket, unlessMissing } from "./storage/directory.js";
import { newKey, STAGING } from "./storage/keys.js";

export interface StoreSettings {
  /** A directory, or `s3://bucket/prefix`. */
  bucket: string;
  s3Endpoint: string | null;
  /** Holds nothing that the bucket lacks. */
  cache: string;
}

export async function openBucket({ bucket, s3Endpoint }: StoreSettings): Promise<Bucket> {
  if (!bucket.startsWith("s3://")) return new DirectoryBucket(bucket);
  // The SDK is slow to load, and most commands never need it.
  const { S3Bucket } = await import("./storage/s3.js");
  return new S3Bucket(bucket, s3Endpoint);
}

/** A bucket together with this machine's copies of its immutable files. */
export class Store {
  /** The local copies, under the bucket's own keys. */
  readonly cache: DirectoryBucket;
  /** The files that this process may be reading. */
  private readonly fetched = new LRUCache<string, FileRef>({ max: 20_000 });

  constructor(
    readonly bucket: Bucket,
    cache: string,
  ) {
    this.cache = new DirectoryBucket(join(cache, sha256(bucket.location).slice(0, 12)));
  }

  static async open(settings: StoreSettings): Promise<Store> {
    return new Store(await openBucket(settings), settings.cache);
  }

  /**
   * Returns a local path to a file's content. A downloaded Parquet file is checked against its hash on first use,
   * because unlike a pack it does not notice its own damage.
   */
  fetch(file: FileRef): Promise<string> {
    const isLink = this.bucket instanceof DirectoryBucket;
    return this.local(file, !isLink && file.key.endsWith(".parquet") && !this.fetched.has(file.key));
  }

  /** Like `fetch`, and reads the whole file against its hash. */
  fetchChecked(file: FileRef): Promise<string> {
    return this.local(file, true);
  }

  /** Checks every copy that was handed out, and fetches the corrupt ones again. */
  async repairCache(): Promise<void> {
    for (const file of [...this.fetched.values()]) {
      const copy = await unlessMissing(digestFile(join(this.cache.location, file.key)));
      if (copy?.sha256 === file.sha256) continue;
      try {
        await this.fetchChecked(file);
      } catch (error) {
        if (!(error instanceof DamagedFile)) throw error;
        this.fetched.delete(file.key);
      }
    }
  }

  private async local(file: FileRef, hashed: boolean): Promise<string> {
    const cached = join(this.cache.location, file.key);
    const isIntact = async (path: string, whole: boolean): Promise<boolean> =>
      whole ? (await digestFile(path)).sha256 === file.sha256 : (await stat(path)).size === file.bytes;
    const held = await unlessMissing(isIntact(cached, hashed));
    if (held === false) {
      // Over the corrupt bytes, so that whoever has the file open is helped too.
      const content = checked(file, await this.bucket.stream(file.key), this.bucket.location);
      await this.spooled(content, (path) =>
        pipeline(createReadStream(path), createWriteStream(cached, { flags: "r+" })),
      );
      await truncate(cached, file.bytes);
    }
    const path = held === null ? await this.bucket.download(file.key, cached) : cached;
    if (path === null) throw new DamagedFile(`${file.key} is missing from ${this.bucket.location}.`);
    // A link is the stored file itself; only a copy can have been corrupt on the way.
    if (held === null && !(await isIntact(path, hashed || !(this.bucket instanceof DirectoryBucket)))) {
      await rm(cached, { force: true });
      throw new DamagedFile(`${file.key} in ${this.bucket.location} is not the file that was published.`);
    }
    this.fetched.set(file.key, file);
    return path;
  }

  /** Stores another store's file under the same key, if it is intact. */
  receive(file: FileRef, chunks: AsyncIterable<Buffer> | null, from: string): Promise<void> {
    return this.spooled(checked(file, chunks, from), (path) => this.bucket.upload(file.key, path));
  }

  private spooled(chunks: AsyncIterable<Buffer>, use: (path: string) => Promise<void>): Promise<void> {
    return this.withScratch(async (scratch) => {
      const path = scratch();
      await writeFile(path, chunks);
      await use(path);
    });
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
    this.fetched.delete(key);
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
