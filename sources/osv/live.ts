// Follows one ecosystem of the live bucket. It fetches the records that the list of modifications shows to be newer
// than the stored ones, and the zip only when that is due or cheaper.
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, HOUR, iso, latest } from "../../domain/common/time.js";
import { BadDownload, failureOf, rejectEmptyOrHtml } from "../errors.js";
import type { FileVersion } from "../http/download.js";
import type { PartContext, PartOutcome } from "../source.js";
import { type Modification, ModifiedIds } from "./modified-ids.js";
import { readZip, type ZipCursor } from "./zip.js";

export interface Cursor extends ZipCursor {
  /** When the store was last compared with the whole list. */
  reconciledAt?: string;
  /** How many rows the list had then. */
  listed?: number;
  /** When the zip was last read or refused. */
  zipAt?: string;
  /** Why it was refused then. */
  zipFailure?: string;
  /** The version of `modified_id.csv` that was last read. */
  listStamp?: FileVersion;
  /** Every modification up to this time has been read. */
  modified?: string;
}

/**
 * How far before the cursor the list is read again, since a record can be exported hours after its `modified`. Rows
 * whose record is already stored cost no request.
 */
const OVERLAP = DAY;
const RECONCILE_AFTER = DAY;
/** The zip of an ecosystem with this many records has hundreds of megabytes, so it is read weekly and not daily. */
const LARGE_ECOSYSTEM = 50_000;
const LARGE_ZIP_EVERY = 7 * DAY;
/** Whatever happens, the zip of an ecosystem that is loaded is not fetched more often. */
const ZIP_PAUSE = 6 * HOUR;
/** Past this many changed records, and this share of all, the zip is cheaper than single requests. */
const MANY_RECORDS = 2000;
const LARGE_SHARE = 0.05;
const PARALLEL_REQUESTS = 16;

const ageOf = (time: string | undefined, now: number): number =>
  time === undefined ? Infinity : now - Date.parse(time);

/** Returns the rows from `since` on whose record is not stored or is older, newest first and at most `limit`. */
function outdatedRows(
  { sink }: PartContext<Cursor>,
  list: ModifiedIds,
  since: string,
  limit = Infinity,
): Modification[] {
  const outdated: Modification[] = [];
  for (const row of list.rowsSince(since)) {
    if (outdated.length >= limit) break;
    if ((sink.revisionOf(row.id) ?? "") < row.at) outdated.push(row);
  }
  return outdated;
}

function isZipWanted(context: PartContext<Cursor>, cursor: Cursor, list: ModifiedIds, since: string): boolean {
  const { listed = 0, zipFailure } = cursor;
  const zipAge = ageOf(cursor.zipAt, context.now);
  if (zipAge < ZIP_PAUSE) return false;
  if (zipFailure !== undefined || zipAge > (listed >= LARGE_ECOSYSTEM ? LARGE_ZIP_EVERY : RECONCILE_AFTER)) return true;
  const tooMany = Math.max(MANY_RECORDS, listed * LARGE_SHARE);
  return outdatedRows(context, list, since, tooMany + 1).length > tooMany;
}

/** Reads the zip. If the ecosystem is loaded already, a zip that is refused does not stop its single records. */
async function tryZip(zipUrl: string, context: PartContext<Cursor>, wholeList: ModifiedIds): Promise<Cursor> {
  const zipAt = iso(context.now);
  try {
    // The zip's age is not stated, so it is taken to be an hour old. Newer records are fetched one by one.
    const stamp = await readZip(zipUrl, context, iso(context.now - HOUR), () => wholeList.ids());
    return { stamp, zipAt, zipFailure: undefined };
  } catch (error) {
    if (context.cursor?.stamp === undefined) throw error;
    return { zipAt, zipFailure: failureOf(error) };
  }
}

/** Fetches records one by one. Returns false when any was missing, or older than its row says. */
async function fetchRecords(context: PartContext<Cursor>, folder: string, rows: Modification[]): Promise<boolean> {
  const served = await mapConcurrently(rows, PARALLEL_REQUESTS, async ({ id, at }) => {
    const bytes = await context.fetcher.read(`${folder}/${encodeURIComponent(id)}.json`, {
      check: (body) => rejectEmptyOrHtml(`${id}.json`, body),
    });
    if (!bytes) return false;
    const stored = context.sink.update({ name: id, bytes: () => bytes });
    // A record that went into quarantine counts as served.
    return stored === null || (stored.modifiedAt ?? "") >= at;
  });
  return served.every(Boolean);
}

function countRows(list: ModifiedIds): number {
  const ids = list.ids();
  let count = 0;
  while (!ids.next().done) count++;
  return count;
}

/** Returns the time of the newest row. A time in the future must not carry the cursor past what is yet to come. */
function newestTime(list: ModifiedIds, now: number): string | undefined {
  for (const { at } of list.rowsSince("")) if (at <= iso(now)) return at;
  return undefined;
}

export async function readLive(zipUrl: string, context: PartContext<Cursor>): Promise<PartOutcome<Cursor>> {
  const { fetcher, now } = context;
  const folder = zipUrl.slice(0, zipUrl.lastIndexOf("/"));
  const listUrl = `${folder}/modified_id.csv`;
  let cursor: Cursor = { zipAt: context.cursor?.reconciledAt, ...context.cursor };

  const recently = iso((cursor.modified === undefined ? now : Date.parse(cursor.modified)) - OVERLAP);
  // A zip can be wrong about a record of any age, so the store is compared with the whole list after each, and daily.
  const isZipToRetry = cursor.zipFailure !== undefined && ageOf(cursor.zipAt, now) >= ZIP_PAUSE;
  let reconciles = isZipToRetry || ageOf(cursor.reconciledAt, now) > RECONCILE_AFTER;
  const since = reconciles ? "" : recently;
  let list = await ModifiedIds.fetch(fetcher, listUrl, since, reconciles ? null : (cursor.listStamp ?? null));
  if (!list) return { cursor, failure: cursor.zipFailure };
  if (reconciles) cursor.listed = countRows(list);

  if (isZipWanted(context, cursor, list, since)) {
    list = list.isWhole ? list : await ModifiedIds.fetch(fetcher, listUrl, "", null);
    if (!list) throw new BadDownload(`${listUrl} was not sent`);
    cursor = { ...cursor, ...(await tryZip(zipUrl, context, list)) };
    reconciles = true;
  }

  // Old records that are still outdated may be ones that the bucket never serves, so only some are asked for.
  const recentRows = outdatedRows(context, list, recently);
  const mostRows = recentRows.length + MANY_RECORDS;
  const rows = reconciles ? outdatedRows(context, list, "", mostRows) : recentRows;
  try {
    const allServed = await fetchRecords(context, folder, rows);
    const modified = latest([cursor.modified, newestTime(list, now)]) ?? iso(now);
    // Without the list's version, the next run reads the list again and asks once more for what was not served.
    cursor = { ...cursor, modified, listStamp: allServed ? list.stamp : undefined };
    const hasMore = allServed && rows.length === mostRows;
    if (reconciles) cursor.reconciledAt = hasMore ? undefined : iso(now);
    return { cursor, hasMore, failure: hasMore ? "older records remain to be read" : cursor.zipFailure };
  } catch (error) {
    // What was read is kept, and the next run asks for the rest.
    if (reconciles) cursor.reconciledAt = undefined;
    cursor = { ...cursor, modified: cursor.modified ?? iso(now), listStamp: undefined };
    return { cursor, failure: failureOf(error) };
  }
}
