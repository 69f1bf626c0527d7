import { readFile } from "node:fs/promises";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines, shorten } from "../../domain/common/text.js";
import { DAY, HOUR, iso, latest, MINUTE } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { shortUrlName } from "../http/fetcher.js";
import { planMirrorFile, withUnfinishedError } from "../http/mirror.js";
import type { PartContext, PlanContext, PlannedPart, Source, SourceContext } from "../source.js";
import { type Modification, modifiedSince } from "./modified-ids.js";
import { identifyOsvRecord, packagesNamedIn, readOsvRecord } from "./record.js";

interface Job {
  /** The URL of the ecosystem's `all.zip`. It is null for an ecosystem that the mirror no longer has. */
  url: string | null;
}

interface Cursor {
  /** The version of `all.zip` that was last read. */
  stamp?: FileVersion;
  /** When the store was last compared with the zip. */
  reconciledAt?: string;
  /** The version of `modified_id.csv` that was last read. */
  listStamp?: FileVersion;
  /** Every modification up to this time has been read. */
  modified?: string;
}

/** The folder to which a withdrawn record moves once it has lost its packages. */
const NO_ECOSYSTEM = "[EMPTY]";
/**
 * How far before the cursor the list is read again, since a record can be exported hours after its `modified`. Rows
 * whose record is already stored cost no request.
 */
const OVERLAP = DAY;
const RECONCILE_AFTER = DAY;
/** Past this many changed records, the zip is cheaper than single requests. */
const MAX_SINGLE_RECORDS = 2000;
const PARALLEL_REQUESTS = 16;

export const osv: Source<Job, Cursor> = {
  name: "osv",
  parserVersion: 1,
  claims: { advisory: readOsvRecord },
  partsAreEcosystems: true,
  packagesNamedIn,
  about: {
    title: "OSV, with the GitHub Advisory Database",
    homepage: "https://osv.dev",
    licence: "Each record keeps its home database's terms (https://google.github.io/osv.dev/data/); GHSA is CC-BY-4.0",
    credit: "Aggregated by OSV.dev from the GitHub Advisory Database and the other databases that it lists.",
  },
  every: 15 * MINUTE,
  tolerance: {
    staleAfter: 12 * HOUR,
    silentAfter: 3 * DAY,
    partSilentAfter: (records) => (records >= 2000 ? 60 * DAY : Infinity),
  },
  overlappingParts: true,
  identify: identifyOsvRecord,

  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context, context.mirror)),

  async copy(folder, context) {
    const ecosystems = await fetchLiveEcosystems(context);
    for (const name of ecosystems)
      await folder.attempt(() => folder.download(`${name}/all.zip`, zipUrlIn(context.url("osv"), name)));
    await folder.write("ecosystems.txt", `${ecosystems.join("\n")}\n`);
  },

  async read({ url }, context) {
    if (url === null) return { cursor: {}, gone: true };
    if (context.mirror !== null) return { cursor: { stamp: await readZip(url, context, null) } };
    return { cursor: await readLive(url, context) };
  },
};

const zipUrlIn = (base: string, ecosystem: string): string => `${base}/${encodeURIComponent(ecosystem)}/all.zip`;

async function planLive(context: SourceContext): Promise<PlannedPart<Job>[]> {
  const ecosystems = await fetchLiveEcosystems(context);
  return ecosystems.map((part) => ({ part, job: { url: zipUrlIn(context.url("osv"), part) } }));
}

async function planMirror(context: PlanContext<Cursor>, mirror: string): Promise<PlannedPart<Job>[] | null> {
  const mirrored = await readMirrorEcosystems(context, mirror);
  // The stored ecosystems are looked for too, so that one which has vanished is an error and not a silence.
  const parts = [...new Set([...mirrored, ...context.stored.parts])];
  const found = await mapConcurrently(parts, 4, (part) => planMirrorFile(context, part, zipUrlIn(mirror, part)));
  // A mirror may hold other sources alone, and then nothing has vanished from it.
  if (!found.some(isPresent)) return withUnfinishedError<Job>(context, []);
  const planned = parts.map((part, at) => found[at] ?? planAbsentEcosystem(context, part));
  return withUnfinishedError<Job>(context, planned.filter(isPresent));
}

/** Plans an ecosystem that the mirror does not have. Returns null unless it was loaded from a mirror before. */
function planAbsentEcosystem(context: PlanContext<Cursor>, part: string): PlannedPart<Job> | null {
  if (!context.stored.fromThisOrigin(part)) return null;
  if (context.allowShrink) return { part, job: { url: null } };
  return { part, error: `${part}/all.zip is missing from the mirror. To do without it, ingest with --allow-shrink` };
}

/** Returns the ecosystems in a mirror's `ecosystems.txt`, followed by its folders that are not listed there. */
async function readMirrorEcosystems(context: SourceContext, mirror: string): Promise<string[]> {
  const listed = await readListedEcosystems(context, mirror);
  const listedInLowerCase = new Set(listed.map((name) => name.toLowerCase()));
  const names = await context.fetcher.list(mirror);
  const folders = names.filter((name) => !/\.(txt|csv|zip)$/i.test(name));
  return [...listed, ...folders.filter((name) => !listedInLowerCase.has(name.toLowerCase()))];
}

async function fetchLiveEcosystems(context: SourceContext): Promise<string[]> {
  const base = context.url("osv");
  const listed = await readListedEcosystems(context, base);
  if (listed.includes(NO_ECOSYSTEM)) return listed;
  const state = await context.fetcher.probe(zipUrlIn(base, NO_ECOSYSTEM), null);
  return state === "absent" ? listed : [...listed, NO_ECOSYSTEM];
}

/** Reads `ecosystems.txt`, which the live upstream must have and a mirror may omit. */
async function readListedEcosystems({ fetcher, mirror }: SourceContext, base: string): Promise<string[]> {
  const url = `${base}/ecosystems.txt`;
  const bytes = mirror === null ? await fetcher.require(url) : await fetcher.read(url);
  if (!bytes) return [];
  rejectEmptyOrHtml("ecosystems.txt", bytes);
  const names = [...new Set(nonEmptyLines(decodeText(bytes)))];
  const invalid = names.find((name) => !/^[A-Za-z0-9[][\w .:[\]+-]{0,99}$/.test(name));
  if (invalid !== undefined)
    throw new BadDownload(`ecosystems.txt lists ${JSON.stringify(shorten(invalid, 80))}, which is no folder name`);
  // Old exports also list a folder per release, whose records the ecosystem's own folder holds.
  return names.filter((name) => !name.includes(":"));
}

/** Reads an ecosystem's zip as a full copy, unless it is unchanged. Returns the zip's version. */
async function readZip(url: string, context: PartContext<Cursor>, cutAt: string | null): Promise<FileVersion> {
  const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
  const name = shortUrlName(url);
  if (download.kind === "found")
    await ZipArchive.with(name, download.path, (zip) => context.sink.copy(name, zip.records(), cutAt));
  return download.stamp;
}

/**
 * Brings an ecosystem up to date by fetching the records that `modified_id.csv` shows to be newer than the stored ones.
 * It first reads the whole zip once a day, and when too many records have changed.
 */
async function readLive(zipUrl: string, context: PartContext<Cursor>): Promise<Cursor> {
  const { fetcher, sink, now } = context;
  const folder = zipUrl.slice(0, zipUrl.lastIndexOf("/"));
  const listUrl = `${folder}/modified_id.csv`;
  const cursor = { ...context.cursor };
  const mustReconcile = cursor.reconciledAt === undefined || now - Date.parse(cursor.reconciledAt) > RECONCILE_AFTER;
  const list = await fetcher.refresh(listUrl, context.scratch(), mustReconcile ? null : (cursor.listStamp ?? null));
  if (list.kind === "unchanged") return cursor;

  const since = iso((cursor.modified === undefined ? now : Date.parse(cursor.modified)) - OVERLAP);
  // A zip can be wrong about a record of any age, so reconciling compares it with the whole list.
  const rows = modifiedSince(shortUrlName(listUrl), await readFile(list.path), mustReconcile ? "" : since);
  const outdatedRows = (): Modification[] => rows.filter(({ id, at }) => (sink.revisionOf(id) ?? "") < at);
  if (mustReconcile || outdatedRows().length > MAX_SINGLE_RECORDS) {
    // The zip's age is not stated, so it is taken to be an hour old. Newer records are fetched below.
    cursor.stamp = await readZip(zipUrl, context, iso(now - HOUR));
    cursor.reconciledAt = iso(now);
  }
  const wanted = outdatedRows().filter(({ at }, index) => at >= since || index < MAX_SINGLE_RECORDS);
  const allServed = await fetchRecords(context, folder, wanted);
  // A time in the future must not carry the cursor past what is yet to come.
  const pastTimes = rows.map(({ at }) => at).filter((at) => at <= iso(now));
  const modified = latest([cursor.modified, ...pastTimes]) ?? iso(now);
  // Without the list's version, the next run reads the list again and asks once more for what was not served.
  return { ...cursor, modified, listStamp: allServed ? list.stamp : undefined };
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
