// Reads one of Red Hat's two VEX feeds: its archive, and then the documents that have changed or been deleted since.
import { posix } from "node:path";
import { sha256 } from "../../domain/common/canonical-json.js";
import { compareText, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, mebibytes, nonEmptyLines } from "../../domain/common/text.js";
import { DAY, instant, iso, latest } from "../../domain/common/time.js";
import { BadDownload, failureOf, rejectEmptyOrHtml } from "../errors.js";
import { type ListedChange, MAX_DOCUMENT_BYTES, parseChanges } from "../formats/csaf.js";
import { readTarZst } from "../formats/tar-zst.js";
import type { FileVersion } from "../http/download.js";
import type { PartContext, PartOutcome, RawRecord, SourceContext } from "../source.js";

export interface Cursor {
  /** The archive that was last read, and when. */
  archive?: { name: string; stamp: FileVersion; readAt: string };
  /** The last change that was applied, as its time and its path. */
  since?: string;
  /** For a mirror's folder of single documents: a hash over them all. */
  digest?: string;
}

export const ARCHIVE_POINTER = "archive_latest.txt";
const DOCUMENT_PATH = /(^|\/)(cve-\d{4}-\d+)\.json$/i;
/** With more changes than this waiting, a newer archive is the smaller download. */
const MAX_CHANGES_PER_RUN = 2000;
const ARCHIVE_READ_EVERY = 7 * DAY;
const PARALLEL_DOCUMENTS = 4;

const idIn = (path: string): string =>
  posix
    .basename(path)
    .replace(/\.json$/i, "")
    .toUpperCase();
const positionOf = ({ time, path }: ListedChange): string => `${time} ${path}`;

/** Returns the name of the newest archive, or null if the feed has none. */
export async function readArchiveName({ fetcher }: SourceContext, feed: string): Promise<string | null> {
  const bytes = await fetcher.read(`${feed}/${ARCHIVE_POINTER}`, { absentOn: [403, 404] });
  if (!bytes) return null;
  rejectEmptyOrHtml(ARCHIVE_POINTER, bytes);
  const [name = ""] = nonEmptyLines(decodeText(bytes));
  if (!/^[\w.-]+\.tar\.zst$/i.test(name)) throw new BadDownload(`${ARCHIVE_POINTER} does not name a .tar.zst file`);
  return name;
}

export const dateOfArchive = (name: string): string | null => instant(/\d{4}-\d\d-\d\d/.exec(name)?.[0]);

/** Returns the rows of a list of changes that name documents, oldest first. Returns null if the feed has no such list. */
export async function readList({ fetcher }: SourceContext, feed: string, name: string): Promise<ListedChange[] | null> {
  const bytes = await fetcher.read(`${feed}/${name}`, { absentOn: [403, 404] });
  if (!bytes) return null;
  const rows = parseChanges(name, decodeText(bytes)).filter(({ path }) => /^\d{4}\/cve-[\d-]+\.json$/i.test(path));
  return rows.sort((a, b) => compareText(positionOf(a), positionOf(b)));
}

async function* documentsInArchive(name: string, path: string): AsyncGenerator<RawRecord> {
  for await (const { path: member, bytes } of readTarZst(name, path, MAX_DOCUMENT_BYTES)) {
    if (!DOCUMENT_PATH.test(member)) continue;
    const problem = bytes ? undefined : `it is larger than ${mebibytes(MAX_DOCUMENT_BYTES)}`;
    yield { name: idIn(member), bytes: () => bytes ?? Buffer.of(), problem };
  }
}

async function readArchive(context: PartContext<Cursor>, feed: string, name: string): Promise<Cursor> {
  const { fetcher, sink, cursor } = context;
  const known = cursor?.archive?.name === name ? cursor.archive.stamp : null;
  const download = await fetcher.refresh(`${feed}/${name}`, context.scratch(), known);
  if (download.kind === "unchanged") return cursor ?? {};
  const cutAt = dateOfArchive(name);
  await sink.copy(name, documentsInArchive(name, download.path), cutAt);
  return { archive: { name, stamp: download.stamp, readAt: iso(context.now) }, since: cutAt ?? "" };
}

/** Lists the documents of a mirror's folder that has no archive. */
export async function listDocuments({ fetcher }: SourceContext, feed: string): Promise<string[]> {
  const years = (await fetcher.list(feed)).filter((name) => /^\d{4}$/.test(name));
  const names = await mapConcurrently(years, 4, (year) => fetcher.list(`${feed}/${year}`));
  return years
    .flatMap((year, at) => names[at]?.map((name) => `${year}/${name}`) ?? [])
    .filter((path) => DOCUMENT_PATH.test(path));
}

async function readSingleDocuments(context: PartContext<Cursor>, feed: string): Promise<Cursor> {
  const paths = await listDocuments(context, feed);
  const read = (path: string): Promise<Buffer> => context.fetcher.require(`${feed}/${path}`);
  const hashes = await mapConcurrently(paths, PARALLEL_DOCUMENTS, async (path) => sha256(await read(path)));
  const digest = sha256(hashes.join());
  async function* documents(): AsyncGenerator<RawRecord> {
    for (const path of paths) {
      const bytes = await read(path);
      yield { name: idIn(path), bytes: () => bytes };
    }
  }
  if (digest !== context.cursor?.digest) await context.sink.copy(posix.basename(feed), documents(), null);
  return { digest };
}

/** Applies some changes in their order, and returns how far it came. */
async function applyChanges(
  context: PartContext<Cursor>,
  feed: string,
  changes: ListedChange[],
  deletions: ListedChange[],
) {
  const { fetcher, sink, mirror, now } = context;
  const deleted = new Set(deletions.map(({ path }) => path));
  // A document that was changed today, and is neither there nor deleted, has yet to reach the server that answered.
  const isLate = ({ path, time }: ListedChange): boolean =>
    mirror === null && !deleted.has(path) && now - Date.parse(time) < DAY;
  let since: string | undefined;
  try {
    for (let start = 0; start < changes.length; start += PARALLEL_DOCUMENTS) {
      const batch = changes.slice(start, start + PARALLEL_DOCUMENTS);
      const documents = await Promise.all(
        batch.map(({ path }) => fetcher.read(`${feed}/${path}`, { maxBytes: MAX_DOCUMENT_BYTES })),
      );
      batch.forEach((change, at) => {
        const bytes = documents[at];
        if (!bytes && isLate(change))
          throw new BadDownload(`${change.path} is listed as changed, and is not there yet`);
        // A document that is gone has been deleted since, or is only in a mirror's archive.
        if (bytes) sink.update({ name: idIn(change.path), bytes: () => bytes });
        since = positionOf(change);
      });
    }
    return { since };
  } catch (error) {
    return { since, failure: failureOf(error) };
  }
}

/** Removes each document that was deleted after its last change. A deleted one may be published again. */
function applyDeletions({ sink }: PartContext<Cursor>, deletions: ListedChange[], changes: ListedChange[]): void {
  const changedAt = new Map(changes.map(({ path, time }) => [idIn(path), time]));
  for (const { path, time } of deletions) {
    const id = idIn(path);
    if (time > (latest([changedAt.get(id), sink.revisionOf(id)]) ?? "")) sink.remove(id);
  }
}

export async function readFeed(feed: string, context: PartContext<Cursor>): Promise<PartOutcome<Cursor>> {
  const name = await readArchiveName(context, feed);
  const changes = await readList(context, feed, "changes.csv");
  const deletions = await readList(context, feed, "deletions.csv");
  const waitingAfter = ({ since = "" }: Cursor): ListedChange[] =>
    changes?.filter((row) => positionOf(row) > since) ?? [];

  let cursor = context.cursor ?? {};
  if (name === null) cursor = await readSingleDocuments(context, feed);
  else {
    const isOld = context.now - Date.parse(cursor.archive?.readAt ?? iso(0)) > ARCHIVE_READ_EVERY;
    const needsNewer = changes === null || isOld || waitingAfter(cursor).length > MAX_CHANGES_PER_RUN;
    const isDue = context.mirror !== null || (name !== cursor.archive?.name && (needsNewer || !cursor.archive));
    if (isDue) cursor = await readArchive(context, feed, name);
  }

  const waiting = name === null ? [] : waitingAfter(cursor);
  const { since = cursor.since, failure } = await applyChanges(
    context,
    feed,
    waiting.slice(0, MAX_CHANGES_PER_RUN),
    deletions ?? [],
  );
  applyDeletions(context, deletions ?? [], changes ?? []);
  return {
    cursor: { ...cursor, since },
    failure,
    hasMore: failure === undefined && waiting.length > MAX_CHANGES_PER_RUN,
  };
}
