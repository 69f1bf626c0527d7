// A private log: numbered entries, of which each is created once. A reader that knows its position needs no listing.
import type { Bucket } from "../storage/bucket.js";

export const PRIVATE_LOGS = "private-logs/";

export class PrivateLog<Entry> {
  constructor(private readonly name: string) {}

  private keyOf(number: number): string {
    return `${PRIVATE_LOGS}${this.name}/${String(number).padStart(12, "0")}.json`;
  }

  /** Lists the entries that are still kept, oldest first. */
  async list(bucket: Bucket): Promise<{ number: number; modifiedAt: number }[]> {
    const objects = await bucket.list(`${PRIVATE_LOGS}${this.name}/`);
    return objects.map(({ key, modifiedAt }) => ({ number: Number(key.slice(-17, -5)), modifiedAt }));
  }

  /** Returns the number of the newest entry, or 0 if there is none. */
  async newest(bucket: Bucket): Promise<number> {
    const entries = await this.list(bucket);
    return entries.at(-1)?.number ?? 0;
  }

  async read(bucket: Bucket, number: number): Promise<Entry | null> {
    const bytes = await bucket.read(this.keyOf(number));
    return bytes && (JSON.parse(bytes.toString()) as Entry);
  }

  /** Adds an entry, and returns its number. `after` is a number that was the newest less than an hour ago. */
  async append(bucket: Bucket, entry: Entry, after: number): Promise<number> {
    const bytes = Buffer.from(JSON.stringify(entry));
    let number = after + 1;
    // Looking is much cheaper than a failed attempt to create.
    while ((await bucket.read(this.keyOf(number))) || !(await bucket.create(this.keyOf(number), bytes))) number++;
    return number;
  }

  /** Replaces an entry. It is only for taking out what must not be kept. */
  redact(bucket: Bucket, number: number, entry: Entry): Promise<void> {
    return bucket.write(this.keyOf(number), Buffer.from(JSON.stringify(entry)));
  }

  /** Removes the entries that were written before a time. The newest stays, so that the numbers never start again. */
  async removeBefore(bucket: Bucket, time: number): Promise<void> {
    const entries = await this.list(bucket);
    const kept = entries.findIndex(({ modifiedAt }) => modifiedAt >= time);
    for (const { number } of entries.slice(0, kept)) await bucket.remove(this.keyOf(number));
  }
}
