import { readFile } from "node:fs/promises";
import { sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, iso, latest, MINUTE } from "../../domain/common/time.js";
import { rejectEmptyOrHtml } from "../errors.js";
import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";
import type { PartContext, PartOutcome, SourceContext } from "../source.js";
import { isRecordName } from "./baseline.js";
import { changedAfter, type CveChange, type DeltaRun, parseDeltaLog } from "./delta-log.js";
import { cvePath } from "./record.js";
import type { Asset } from "./releases.js";

export interface DeltaJob {
  since: string;
  /** The archive of the changes since the baseline, which saves one request for each of its records. */
  archive: Asset | null;
}

export interface DeltaCursor {
  stamp?: FileVersion;
  /** The time of the last run that has been read. All earlier runs have been read too. */
  fetchTime?: string;
  /** The changes that the log names but that were not served yet. The file host's cache lags the log by minutes. */
  pending?: CveChange[];
}

/**
 * How long before an archive's time the log is read again. An archive is made from the last run before its hour, which
 * can be some minutes old.
 */
export const OVERLAP = 30 * MINUTE;
const PARALLEL_REQUESTS = 8;
const MAX_PENDING = 1000;
/** A change is not asked for again after this long, because a baseline has settled it by then. */
const PENDING_KEPT = 2 * DAY;

export function deltaLogUrl(context: SourceContext): string {
  return `${context.url("cvelist")}/cves/deltaLog.json`;
}

/** Fetches one CVE's record from the live upstream. Returns null when it is not served. */
export function fetchCveFile(context: SourceContext, id: string): Promise<Buffer | null> {
  return context.fetcher.read(`${context.url("cvelist")}/${cvePath(id)}`, {
    check: (body) => rejectEmptyOrHtml(`${id}.json`, body),
  });
}

/** Reads the records that changed after `since`: first from the archive, if there is one, and then one by one. */
export async function readDeltas(
  { since, archive }: DeltaJob,
  context: PartContext<DeltaCursor>,
): Promise<PartOutcome<DeltaCursor>> {
  if (archive) await readDeltaArchive(archive.url, context);
  const from = archive ? iso(Date.parse(archive.cutAt) - OVERLAP) : since;
  const log = await context.fetcher.refresh(deltaLogUrl(context), context.scratch(), null);
  const runs = log.kind === "found" ? parseDeltaLog("deltaLog.json", await readFile(log.path)) : [];
  const changes = new Map([...(context.cursor?.pending ?? []), ...changedAfter(runs, from)]);
  const pending = await readChangedRecords([...changes], context);
  const fetchTime = latest([since, runs.at(-1)?.fetchTime]) ?? since;
  return { cursor: { stamp: log.stamp, fetchTime, pending: pending.sort().slice(-MAX_PENDING) } };
}

async function readDeltaArchive(url: string, context: PartContext<DeltaCursor>): Promise<void> {
  const download = await context.fetcher.refresh(url, context.scratch(), null);
  if (download.kind !== "found") return;
  await ZipArchive.with(shortUrlName(url), download.path, (zip) => {
    for (const entry of zip.records(isRecordName)) context.sink.update(entry);
  });
}

/** Fetches each changed record. Returns the recent changes whose record was missing, unreadable or still the old one. */
async function readChangedRecords(changes: CveChange[], context: PartContext<DeltaCursor>): Promise<CveChange[]> {
  const pending: CveChange[] = [];
  await mapConcurrently(changes, PARALLEL_REQUESTS, async ([id, dateUpdated]) => {
    const bytes = await fetchCveFile(context, id);
    if (!bytes) context.sink.announce(id);
    const stored = bytes && context.sink.update({ name: id, bytes: () => bytes });
    if (dateUpdated === null) return;
    const isBehind = !stored || (stored.modifiedAt ?? "") < dateUpdated;
    if (isBehind && context.now - Date.parse(dateUpdated) < PENDING_KEPT) pending.push([id, dateUpdated]);
  });
  return pending;
}

/**
 * Reads the ids that a mirror's delta files name, or null when they hold no run. A mirror has no single records, so all
 * that these files can say is that an id exists.
 */
export async function readMirrorAnnouncements(
  fetcher: Fetcher,
  folder: string,
): Promise<{ ids: string[]; stamp: FileVersion } | null> {
  const runs: DeltaRun[] = [];
  for (const name of ["deltaLog.json", "delta.json"]) {
    const bytes = await fetcher.read(`${folder}/${name}`);
    if (bytes) runs.push(...parseDeltaLog(name, bytes));
  }
  const ids = [...changedAfter(runs, "").keys()];
  return runs.length === 0 ? null : { ids, stamp: { sha256: sha256(ids.join()) } };
}
