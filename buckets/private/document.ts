// Subscriptions, webhooks and the like: small documents outside the generations, each a row of numbered objects.
// Creating the next number is the one atomic step. An old version is emptied and kept for a day, so no number is won twice.
import { messageOf } from "../../domain/common/errors.js";
import { DAY } from "../../domain/common/time.js";
import type { Bucket } from "../storage/bucket.js";
import { DamagedFile } from "../storage/digests.js";

export const PRIVATE = "private/";

const keyOf = (name: string, version: number): string => `${PRIVATE}${name}/${String(version).padStart(10, "0")}.json`;
const versionIn = (key: string): number => Number(key.slice(-15, -5));

const EMPTIED_KEPT = DAY;

export async function removeEmptiedVersions(bucket: Bucket, now: number): Promise<void> {
  const objects = await bucket.list(PRIVATE);
  for (const [at, { key, bytes, modifiedAt }] of objects.entries()) {
    const replaced = objects[at + 1]?.key.startsWith(key.slice(0, key.lastIndexOf("/") + 1));
    if (replaced && bytes === 0 && now - modifiedAt > EMPTIED_KEPT) await bucket.remove(key);
  }
}

export class PrivateDocument<T> {
  constructor(
    private readonly bucket: Bucket,
    readonly name: string,
    /** Returns what is wrong with a stored value, or null when it is a `T`. */
    private readonly findFault: (value: unknown) => string | null,
  ) {}

  /** Null when it never existed or was deleted. */
  async read(): Promise<T | null> {
    return (await this.newest()).value;
  }

  /** The one object that a copy of the store needs. */
  async stored(): Promise<{ key: string; bytes: Buffer }> {
    const { version, value } = await this.newest();
    return { key: keyOf(this.name, version), bytes: Buffer.from(JSON.stringify(value)) };
  }

  /** `change` gives the next value, null to delete, or undefined to leave it. It runs again after a lost race. */
  async update(change: (value: T | null) => T | null | undefined): Promise<T | null> {
    for (;;) {
      const { version, value, filled } = await this.newest();
      const next = change(value);
      const won =
        next !== undefined &&
        (await this.bucket.create(keyOf(this.name, version + 1), Buffer.from(JSON.stringify(next))));
      if (!won && next !== undefined) continue;
      // Also what a crashed writer left, since it may hold an address that has been deleted since.
      for (const key of filled) if (won || versionIn(key) < version) await this.bucket.write(key, Buffer.alloc(0));
      return next === undefined ? value : next;
    }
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

  private async newest(): Promise<{ version: number; value: T | null; filled: string[] }> {
    for (let emptied = 0; ;) {
      const objects = await this.bucket.list(`${PRIVATE}${this.name}/`);
      const key = objects.at(-1)?.key;
      if (key === undefined) return { version: 0, value: null, filled: [] };
      const bytes = await this.bucket.read(key);
      if (bytes?.length)
        return {
          version: versionIn(key),
          value: this.parse(key, bytes),
          filled: objects.filter((one) => one.bytes > 0).map((one) => one.key),
        };
      // Emptied since it was listed, so a newer one exists.
      if (emptied === versionIn(key))
        throw new DamagedFile(`${key} in ${this.bucket.location} is empty, and has no successor.`);
      emptied = versionIn(key);
    }
  }
}

/** Lists the names of the documents whose name starts with `prefix`. */
export async function listDocumentNames(bucket: Bucket, prefix: string): Promise<string[]> {
  const objects = await bucket.list(PRIVATE + prefix);
  return [...new Set(objects.map(({ key }) => key.slice(PRIVATE.length, key.lastIndexOf("/"))))];
}

/** Returns every private document without validating it, for copying. Some may belong to a later release. */
export async function allPrivateDocuments(bucket: Bucket): Promise<PrivateDocument<unknown>[]> {
  const names = await listDocumentNames(bucket, "");
  return names.map((name) => new PrivateDocument(bucket, name, () => null));
}
