// Subscriptions, webhooks and the like: small documents outside the generations, each a row of numbered objects.
// Creating the next number is the one atomic step. An old version is emptied and kept for a day, so no number is won twice.
import { DAY } from "../domain/time.js";
import type { Bucket } from "./bucket.js";
import { DamagedFile } from "./digests.js";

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
  ) {}

  /** With null, those of every collection. */
  static async allIn<T>(bucket: Bucket, collection: string | null): Promise<PrivateDocument<T>[]> {
    const names = (await bucket.list(collection === null ? PRIVATE : `${PRIVATE}${collection}/`)).map(({ key }) =>
      key.slice(PRIVATE.length, key.lastIndexOf("/")),
    );
    return [...new Set(names)].map((name) => new PrivateDocument<T>(bucket, name));
  }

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

  private async newest(): Promise<{ version: number; value: T | null; filled: string[] }> {
    for (let emptied = 0; ;) {
      const objects = await this.bucket.list(`${PRIVATE}${this.name}/`);
      const key = objects.at(-1)?.key;
      if (key === undefined) return { version: 0, value: null, filled: [] };
      const bytes = await this.bucket.read(key);
      if (bytes?.length)
        return {
          version: versionIn(key),
          value: JSON.parse(bytes.toString()) as T | null,
          filled: objects.filter((one) => one.bytes > 0).map((one) => one.key),
        };
      // Emptied since it was listed, so a newer one exists.
      if (emptied === versionIn(key))
        throw new DamagedFile(`${key} in ${this.bucket.location} is empty, and has no successor.`);
      emptied = versionIn(key);
    }
  }
}
