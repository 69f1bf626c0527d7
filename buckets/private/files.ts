// Private files that never change, each named by its hash. A private document refers to them, so that one atomic update
// of the small document puts any number of large files in force.
import { sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import type { Bucket } from "../storage/bucket.js";
import { DamagedFile } from "../storage/digests.js";

export const PRIVATE_FILES = "private-files/";

/** The files of one owner, which are removed together. */
export class PrivateFolder {
  private readonly prefix: string;

  constructor(
    private readonly bucket: Bucket,
    name: string,
  ) {
    this.prefix = `${PRIVATE_FILES}${name}/`;
  }

  /** Stores some bytes, and returns their name. Writing them again renews their age, which clean-up goes by. */
  async put(bytes: Buffer): Promise<string> {
    const name = sha256(bytes);
    await this.bucket.write(this.prefix + name, bytes);
    return name;
  }

  putJson(value: unknown): Promise<string> {
    return this.put(Buffer.from(JSON.stringify(value)));
  }

  async read(name: string): Promise<Buffer> {
    const key = this.prefix + name;
    const bytes = await this.bucket.read(key);
    if (bytes && sha256(bytes) === name) return bytes;
    throw new DamagedFile(
      `${key} in ${this.bucket.location} is ${bytes ? "damaged" : "missing"}. Restore it from a back-up.`,
    );
  }

  async readJson<T>(name: string): Promise<T> {
    const bytes = await this.read(name);
    return JSON.parse(bytes.toString()) as T;
  }

  async remove(names: readonly string[]): Promise<void> {
    await mapConcurrently(names, 8, (name) => this.bucket.remove(this.prefix + name));
  }

  async removeAll(): Promise<void> {
    const objects = await this.bucket.list(this.prefix);
    await this.remove(objects.map(({ key }) => key.slice(this.prefix.length)));
  }
}

/** Lists every private file, with its folder. */
export async function allPrivateFiles(bucket: Bucket): Promise<{ folder: string; name: string; modifiedAt: number }[]> {
  const objects = await bucket.list(PRIVATE_FILES);
  return objects.map(({ key, modifiedAt }) => {
    const slash = key.lastIndexOf("/");
    return { folder: key.slice(PRIVATE_FILES.length, slash), name: key.slice(slash + 1), modifiedAt };
  });
}
