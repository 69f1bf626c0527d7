// Keeps the result pages of the site's scans for a day, so that each has an address on every replica.
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { DAY } from "../../domain/common/time.js";

const PREFIX = "scan-results/";
const KEPT_FOR = DAY;
/** Anyone may scan, so the oldest results make way for new ones. */
const MAX_KEPT = 1000;
/** An id is the time of the scan, which makes the keys sort by age, and 128 random bits. */
const ID = /^\d{13}-[\da-f]{32}$/;

const hasExpired = (id: string, now: number): boolean => now - Number.parseInt(id) > KEPT_FOR;

/** Removes the results that have expired, and the oldest of those that are too many. */
export async function removeOldResults(bucket: Bucket, now: number): Promise<void> {
  const stored = await bucket.list(PREFIX);
  const old = stored.filter(
    ({ key }, at) => at < stored.length - MAX_KEPT || hasExpired(key.slice(PREFIX.length), now),
  );
  for (const { key } of old) await bucket.remove(key);
}

/** Stores a page, and returns its id. Whoever has the id can read the page. */
export async function keepResult(bucket: Bucket, page: Buffer, now: number): Promise<string> {
  const id = `${now}-${randomBytes(16).toString("hex")}`;
  await bucket.write(PREFIX + id, await promisify(gzip)(page));
  await removeOldResults(bucket, now);
  return id;
}

export async function readResult(bucket: Bucket, id: string, now: number): Promise<Buffer | null> {
  const packed = ID.test(id) && !hasExpired(id, now) ? await bucket.read(PREFIX + id) : null;
  return packed && promisify(gunzip)(packed);
}
