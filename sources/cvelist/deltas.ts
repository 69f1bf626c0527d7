import { readFile } from "node:fs/promises";
import { sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, latest, SECOND } from "../../domain/common/time.js";
import { failureOf, rejectEmptyOrHtml } from "../errors.js";
import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";
import type { PartContext, PartOutcome, SourceContext } from "../source.js";
import { isRecordName } from "./baseline.js";
import { changedAfter, type CveChange, type DeltaRun, parseDeltaLog } from "./delta-log.js";
import { cvePath } from "./record.js";
import type { Asset } from "./releases.js";
import { counted } from "../../domain/common/text.js";

export interface DeltaJob {
  since: string;
  /** The archive of the changes since the baseline, which saves one request for each of its records. */
  archive: Asset | null;
  /** Set when a baseline is loaded in the same pass. The log is then read in the next, when the store has that. */
  awaitsBaseline?: boolean;
}

export interface DeltaCursor {
  stamp?: FileVersion;
  /** The time of the last run that has been read. All earlier runs have been read too. */
  fetchTime?: string;
  /** The changes that the log names but that were not served yet. The file host's cache lags the log by minutes. */
  pending?: CveChange[];
  /** The address of the archive that was last read. */
  archiveUrl?: string;
}

// The file host limits its clients, and does not say how far. So a run asks for only so many records, and pauses
// between its requests once it has made a few.
export const REQUESTS_PER_RUN = 300;
const REQUESTS_WITHOUT_PAUSE = 100;
const PARALLEL_REQUESTS = 4;
const PAUSE = SECOND;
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

/**
 * Reads the records that changed after `since`: first from the archive, if there is one, and then one by one. The log
 * alone says what has changed, because neither a baseline nor an archive always holds what its name says.
 */
export async function readDeltas(
  { since, archive, awaitsBaseline }: DeltaJob,
  context: PartContext<DeltaCursor>,
): Promise<PartOutcome<DeltaCursor>> {
  // Without a stamp, the next run reads the log again from this cursor's time.
  const unfinished: DeltaCursor = { ...context.cursor, stamp: undefined, fetchTime: since };
  let failure: string | undefined;
  try {
    if (archive) await readDeltaArchive(archive.url, context);
    unfinished.archiveUrl = archive?.url ?? unfinished.archiveUrl;
  } catch (error) {
    failure = failureOf(error);
  }
  if (awaitsBaseline) return { cursor: unfinished, failure, hasMore: true };

  try {
    const log = await context.fetcher.refresh(deltaLogUrl(context), context.scratch(), null);
    const runs = log.kind === "found" ? parseDeltaLog("deltaLog.json", await readFile(log.path)) : [];
    // Where the log starts too late, only the archive has the changes in between.
    if (failure !== undefined && (runs[0]?.fetchTime ?? "") > since) return { cursor: unfinished, failure };
    // The newest come first, so that a backlog does not hold them up.
    const changed = [...changedAfter(runs, since)].reverse().filter((change) => isBehind(context, change));
    const changedIds = new Set(changed.map(([id]) => id));
    const changes = [...changed, ...(context.cursor?.pending ?? []).filter(([id]) => !changedIds.has(id))];
    const pending = await readChangedRecords(changes.slice(0, REQUESTS_PER_RUN), context);

    const left = changed.length - REQUESTS_PER_RUN;
    if (left > 0) return { cursor: unfinished, failure: `${counted(left, "changed record")} remain to be read` };
    const stillPending = [...pending, ...changes.slice(REQUESTS_PER_RUN)].sort().slice(-MAX_PENDING);
    const fetchTime = latest([since, runs.at(-1)?.fetchTime]) ?? since;
    return { cursor: { ...unfinished, stamp: log.stamp, fetchTime, pending: stillPending } };
  } catch (error) {
    return { cursor: unfinished, failure: failureOf(error) };
  }
}

/** Whether the store lacks a change. One without a time has to be fetched to tell. */
function isBehind({ sink }: PartContext<DeltaCursor>, [id, dateUpdated]: CveChange): boolean {
  return dateUpdated === null || (sink.revisionOf(id) ?? "") < dateUpdated;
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
  let requests = 0;
  await mapConcurrently(changes, PARALLEL_REQUESTS, async ([id, dateUpdated]) => {
    if (++requests > REQUESTS_WITHOUT_PAUSE) await context.fetcher.pause(PAUSE);
    const bytes = await fetchCveFile(context, id);
    if (!bytes) context.sink.announce(id);
    const stored = bytes && context.sink.update({ name: id, bytes: () => bytes });
    if (dateUpdated === null) return;
    const isStillBehind = !stored || (stored.modifiedAt ?? "") < dateUpdated;
    if (isStillBehind && context.now - Date.parse(dateUpdated) < PENDING_KEPT) pending.push([id, dateUpdated]);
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
