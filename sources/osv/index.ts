import { readFile } from "node:fs/promises";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { decodeText, nonEmptyLines, shorten } from "../../domain/common/text.js";
import { DAY, HOUR, iso, latest, MINUTE } from "../../domain/common/time.js";
import { BadDownload, rejectImpostor } from "../errors.js";
import { ZipArchive } from "../formats/zip.js";
import { type FileVersion, shortUrlName } from "../http/fetcher.js";
import { planMirrorFile, withUnfinished } from "../http/mirror.js";
import type { PartContext, Source, SourceContext } from "../source.js";
import { type Modification, modifiedSince } from "./modified-ids.js";
import { identifyOsvRecord, packagesNamedIn, readOsvRecord } from "./record.js";

interface Job {
  /** Of the ecosystem's `all.zip`. Null for an ecosystem that the mirror no longer has. */
  url: string | null;
}

interface Cursor {
  stamp?: FileVersion;
  reconciledAt?: string;
  listStamp?: FileVersion;
  /** Every modification up to this time is in. */
  modified?: string;
}

/** Where a withdrawn record goes once it has lost its packages. */
const NO_ECOSYSTEM = "[EMPTY]";
/** A record can be exported hours after its `modified`. Rows that are already held cost no request. */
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

  async plan(context) {
    const { fetcher, mirror } = context;
    if (mirror === null)
      return (await liveEcosystems(context)).map((part) => ({ part, job: { url: zipIn(context.url("osv"), part) } }));
    const listed = await listedEcosystems(context, mirror);
    const known = new Set(listed.map((name) => name.toLowerCase()));
    const folders = (await fetcher.list(mirror)).filter(
      (name) => !known.has(name.toLowerCase()) && !/\.(txt|csv|zip)$/i.test(name),
    );
    // The stored ecosystems are looked for too, so that one which has vanished is an error and not a silence.
    const parts = [...new Set([...listed, ...folders, ...context.stored.parts])];
    const found = await mapConcurrently(parts, 4, (part) => planMirrorFile(context, part, zipIn(mirror, part)));
    // A mirror may hold other sources alone, and then nothing has vanished from it.
    if (!found.some(isPresent)) return withUnfinished<Job>(context, []);
    const planned = parts.map((part, at) => {
      if (found[at] ?? !context.stored.fromThisOrigin(part)) return found[at];
      if (context.allowShrink) return { part, job: { url: null } };
      return {
        part,
        error: `${part}/all.zip is missing from the mirror. To do without it, ingest with --allow-shrink`,
      };
    });
    return withUnfinished<Job>(context, planned.filter(isPresent));
  },

  async copy(folder, context) {
    const ecosystems = await liveEcosystems(context);
    for (const name of ecosystems)
      await folder.attempt(() => folder.download(`${name}/all.zip`, zipIn(context.url("osv"), name)));
    await folder.write("ecosystems.txt", `${ecosystems.join("\n")}\n`);
  },

  async read({ url }, context) {
    if (url === null) return { cursor: {}, gone: true };
    if (context.mirror !== null) return { cursor: { stamp: (await readZip(url, context, null)).stamp } };
    return { cursor: await readLive(url, context) };
  },
};

const zipIn = (base: string, ecosystem: string): string => `${base}/${encodeURIComponent(ecosystem)}/all.zip`;

async function liveEcosystems(context: SourceContext): Promise<string[]> {
  const base = context.url("osv");
  const listed = await listedEcosystems(context, base);
  const unlisted =
    !listed.includes(NO_ECOSYSTEM) && (await context.fetcher.probe(zipIn(base, NO_ECOSYSTEM), null)) !== "absent";
  return unlisted ? [...listed, NO_ECOSYSTEM] : listed;
}

async function listedEcosystems({ fetcher, mirror }: SourceContext, base: string): Promise<string[]> {
  const url = `${base}/ecosystems.txt`;
  const bytes = mirror === null ? await fetcher.require(url) : await fetcher.read(url);
  if (!bytes) return [];
  rejectImpostor("ecosystems.txt", bytes);
  const names = [...new Set(nonEmptyLines(decodeText(bytes)))];
  const odd = names.find((name) => !/^[A-Za-z0-9[][\w .:[\]+-]{0,99}$/.test(name));
  if (odd !== undefined)
    throw new BadDownload(`ecosystems.txt lists ${JSON.stringify(shorten(odd, 80))}, which is no folder name`);
  // Old exports also list a folder per release, whose records the ecosystem's own folder holds.
  return names.filter((name) => !name.includes(":"));
}

async function readZip(
  url: string,
  context: PartContext<Cursor>,
  cutAt: string | null,
): Promise<{ stamp: FileVersion }> {
  const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
  const name = shortUrlName(url);
  if (download.kind === "found")
    await ZipArchive.with(name, download.path, (zip) => context.sink.copy(name, zip.records(), cutAt));
  return download;
}

async function readLive(zipUrl: string, context: PartContext<Cursor>): Promise<Cursor> {
  const { fetcher, sink, now } = context;
  const folder = zipUrl.slice(0, zipUrl.lastIndexOf("/"));
  const listUrl = `${folder}/modified_id.csv`;
  const cursor = { ...context.cursor };
  const due = cursor.reconciledAt === undefined || now - Date.parse(cursor.reconciledAt) > RECONCILE_AFTER;
  const list = await fetcher.refresh(listUrl, context.scratch(), due ? null : (cursor.listStamp ?? null));
  if (list.kind === "unchanged") return cursor;

  const since = iso((cursor.modified === undefined ? now : Date.parse(cursor.modified)) - OVERLAP);
  // A zip can be wrong about a record of any age, so reconciling holds it against the whole list.
  const rows = modifiedSince(shortUrlName(listUrl), await readFile(list.path), due ? "" : since);
  const lacking = (): Modification[] => rows.filter(({ id, at }) => (sink.revisionOf(id) ?? "") < at);
  if (due || lacking().length > MAX_SINGLE_RECORDS) {
    // The export's age is not stated. Records that are newer than it follow below.
    cursor.stamp = (await readZip(zipUrl, context, iso(now - HOUR))).stamp;
    cursor.reconciledAt = iso(now);
  }
  const wanted = lacking().filter(({ at }, index) => at >= since || index < MAX_SINGLE_RECORDS);
  const unserved = await mapConcurrently(wanted, PARALLEL_REQUESTS, async ({ id, at }) => {
    const bytes = await fetcher.read(`${folder}/${encodeURIComponent(id)}.json`, {
      check: (body) => rejectImpostor(`${id}.json`, body),
    });
    const stored = bytes && sink.update({ name: id, bytes: () => bytes });
    return !bytes || (stored !== null && (stored.modifiedAt ?? "") < at);
  });
  // A stamp in the future must not carry the cursor past what is yet to come.
  const modified = latest([cursor.modified, ...rows.map(({ at }) => at).filter((at) => at <= iso(now))]) ?? iso(now);
  // Without the list's stamp, the next run reads it again and asks once more for what was not served.
  return { ...cursor, modified, listStamp: unserved.includes(true) ? undefined : list.stamp };
}
