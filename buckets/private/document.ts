// Subscriptions, webhooks and the like are small documents outside the generations. Each version of a document is a
// numbered object, and creating the next number is the one atomic step of an update. A replaced version is emptied but
// kept for a day, so that a slow writer cannot create the same number again.
import { messageOf } from "../../domain/common/errors.js";
import { DAY } from "../../domain/common/time.js";
import type { Bucket } from "../storage/bucket.js";
import { DamagedFile } from "../storage/digests.js";

export const PRIVATE = "private/";

const versionKey = (name: string, version: number): string =>
  `${PRIVATE}${name}/${String(version).padStart(10, "0")}.json`;
const versionIn = (key: string): number => Number(key.slice(-15, -5));

const EMPTIED_VERSION_KEPT = DAY;

type Changed<T> = T | null | undefined;

interface NewestVersion<T> {
  /** Is 0 for a document that was never written. */
  version: number;
  value: T | null;
  /** The keys of all versions that have not been emptied. */
  nonEmptyKeys: string[];
}

/** Removes the versions that were replaced and emptied more than a day ago. */
export async function removeEmptiedVersions(bucket: Bucket, now: number): Promise<void> {
  const objects = await bucket.list(PRIVATE);
  for (const [at, { key, bytes, modifiedAt }] of objects.entries()) {
    const folder = key.slice(0, key.lastIndexOf("/") + 1);
    const replaced = objects[at + 1]?.key.startsWith(folder);
    if (replaced && bytes === 0 && now - modifiedAt > EMPTIED_VERSION_KEPT) await bucket.remove(key);
  }
}

/** One JSON value in the bucket that several processes can update safely. */
export class PrivateDocument<T> {
  constructor(
    private readonly bucket: Bucket,
    readonly name: string,
    /** Returns what is wrong with a stored value, or null when it is a `T`. */
    private readonly findFault: (value: unknown) => string | null,
  ) {}

  /** Reads the current value. Returns null when the document never existed or was deleted. */
  async read(): Promise<T | null> {
    const { value } = await this.readNewest();
    return value;
  }

  /** Reads the object of the newest version, which is the only one that a copy of the store needs. */
  async readNewestObject(): Promise<{ key: string; bytes: Buffer }> {
    const { version, value } = await this.readNewest();
    return { key: versionKey(this.name, version), bytes: Buffer.from(JSON.stringify(value)) };
  }

  /**
   * Updates the document and returns its value afterwards. `change` returns the next value, null to delete the
   * document, or undefined to leave it as it is. It is called again when another writer got in first.
   */
  async update(change: (value: T | null) => Changed<T> | Promise<Changed<T>>): Promise<T | null> {
    for (;;) {
      const { version, value, nonEmptyKeys } = await this.readNewest();
      const next = await change(value);
      if (next === undefined) {
        // A writer that crashed may have left an old version, with an address that has been deleted since.
        await this.emptyVersions(nonEmptyKeys.filter((key) => versionIn(key) < version));
        return value;
      }
      const created = await this.bucket.create(versionKey(this.name, version + 1), Buffer.from(JSON.stringify(next)));
      if (created) {
        await this.emptyVersions(nonEmptyKeys);
        return next;
      }
    }
  }

  private async emptyVersions(keys: string[]): Promise<void> {
    for (const key of keys) await this.bucket.write(key, Buffer.alloc(0));
  }

  /** Parses and validates a stored version. Acting on a damaged one could mail the wrong people or drop events. */
  private parse(key: string, bytes: Buffer): T | null {
    try {
      const value: unknown = JSON.parse(bytes.toString());
      const fault = value === null ? null : this.findFault(value);
      if (fault !== null) throw new Error(fault);
      return value as T | null;
    } catch (error) {
      // The parser's own message quotes the document, which may hold an email address.
      const cause = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
      throw new DamagedFile(`${key} in ${this.bucket.location} is damaged: ${cause}. Restore it from a back-up.`);
    }
  }

  private async readNewest(): Promise<NewestVersion<T>> {
    let lastEmptyVersion = 0;
    for (;;) {
      const objects = await this.bucket.list(`${PRIVATE}${this.name}/`);
      const key = objects.at(-1)?.key;
      if (key === undefined) return { version: 0, value: null, nonEmptyKeys: [] };
      const version = versionIn(key);
      const bytes = await this.bucket.read(key);
      if (bytes?.length) {
        const nonEmptyKeys = objects.filter((listed) => listed.bytes > 0).map((listed) => listed.key);
        return { version, value: this.parse(key, bytes), nonEmptyKeys };
      }
      // The version was emptied after it was listed, so the next listing must show a newer one.
      if (version === lastEmptyVersion)
        throw new DamagedFile(`${key} in ${this.bucket.location} is empty, and has no successor.`);
      lastEmptyVersion = version;
    }
  }
}

/** Lists the documents whose name starts with `prefix`, each with the key of its newest version. */
export async function listDocuments(bucket: Bucket, prefix: string): Promise<Map<string, string>> {
  const objects = await bucket.list(PRIVATE + prefix);
  return new Map(objects.map(({ key }) => [key.slice(PRIVATE.length, key.lastIndexOf("/")), key]));
}

/** Returns every private document without validating it, for copying. Some may belong to a later release. */
export async function allPrivateDocuments(bucket: Bucket): Promise<PrivateDocument<unknown>[]> {
  const documents = await listDocuments(bucket, "");
  return [...documents.keys()].map((name) => new PrivateDocument(bucket, name, () => null));
}
