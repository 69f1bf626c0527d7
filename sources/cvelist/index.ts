import { basename } from "node:path";
import { parseJsonFile } from "../formats/json.js";
import { readFile } from "node:fs/promises";
import { messageOf } from "../../domain/common/errors.js";
import { DAY, HOUR, iso, latest, MINUTE } from "../../domain/common/time.js";
import { planMirrorFile } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source } from "../source.js";
import { type BaselineCursor, type BaselineJob, readBaseline } from "./baseline.js";
import { changedAfter, parseDeltaLog } from "./delta-log.js";
import {
  type DeltaCursor,
  type DeltaJob,
  deltaLogUrl,
  fetchCveFile,
  readDeltas,
  readMirrorAnnouncements,
  REQUESTS_PER_RUN,
} from "./deltas.js";
import { identifyCveRecord, readCveRecord } from "./record.js";
import { fetchLatestRelease } from "./releases.js";

type Job = BaselineJob | DeltaJob | { announcements: string };
type Cursor = BaselineCursor & DeltaCursor;

/** A new baseline is looked for when the loaded one is this old: a day, plus time for the next to appear. */
const RECONCILE_AFTER = DAY + 2 * HOUR;
/** How long before a baseline's stated time the log is read. A release often carries the baseline of the day before. */
const BASELINE_MARGIN = 2 * DAY;

export const cvelist: Source<Job, Cursor> = {
  name: "cvelist",
  parserVersion: 1,
  claims: { cveRecord: readCveRecord },
  about: {
    title: "CVE List V5",
    homepage: "https://github.com/CVEProject/cvelistV5",
    licence: "CVE Terms of Use (https://www.cve.org/Legal/TermsOfUse); CISA's additions are CC0-1.0",
    credit: "CVE records are copyright The MITRE Corporation. The adp container is CISA's Vulnrichment.",
  },
  every: 5 * MINUTE,
  archive: {
    repositories: ["CVEProject/cvelistV5"],
    holds: (path) => /(^|\/)CVE-\d{4}-\d{4,}\.json$/i.test(path),
    recordsIn: (path, bytes) => [parseJsonFile(basename(path), bytes)],
  },
  tolerance: { staleAfter: 6 * HOUR, silentAfter: 2 * DAY },
  overlappingParts: true,
  identify: identifyCveRecord,
  plan: (context) => (context.mirror === null ? planLive(context) : planMirror(context, context.mirror)),

  async copy(folder, context) {
    const { baseline } = await fetchLatestRelease(context);
    await folder.download("cves.zip", baseline.url);
    // The log says which ids have appeared since the baseline was cut.
    await folder.download("deltaLog.json", deltaLogUrl(context), async (name, path) =>
      parseDeltaLog(name, await readFile(path)),
    );
  },

  async readOne(id, context) {
    const bytes = await fetchCveFile(context, id);
    if (bytes) context.sink.update({ name: id, bytes: () => bytes });
  },

  async read(job, context) {
    if ("url" in job) return readBaseline(job, context);
    if ("since" in job) return readDeltas(job, context);
    const announced = await readMirrorAnnouncements(context.fetcher, job.announcements);
    for (const id of announced?.ids ?? []) context.sink.announce(id);
    return { cursor: { stamp: announced?.stamp } };
  },
};

async function planMirror(context: PlanContext<Cursor>, folder: string): Promise<PlannedPart<Job>[] | null> {
  const baseline = await planMirrorFile(context, "baseline", `${folder}/cves.zip`);
  if (!baseline) return null;
  const part = "deltas";
  try {
    const announced = await readMirrorAnnouncements(context.fetcher, folder);
    const unchanged = announced?.stamp.sha256 === context.cursor(part)?.stamp?.sha256;
    if (!announced && !context.cursor(part)) return [baseline];
    return [baseline, unchanged ? { part } : { part, job: { announcements: folder } }];
  } catch (error) {
    return [baseline, { part, error: messageOf(error) }];
  }
}

const DELTAS = "deltas";

/** Returns the time from which the log must be read, given a baseline's time and how far the log has been read. */
function logStart(baselineCut: string | undefined, fetchTime: string | undefined): string {
  const beforeBaseline = baselineCut && iso(Date.parse(baselineCut) - BASELINE_MARGIN);
  return latest([beforeBaseline, fetchTime]) ?? iso(0);
}

/** Plans the deltas, and also the newest release's files when a baseline is due or the log is not enough. */
async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const loadedCut = context.cursor("baseline")?.cutAt;
  const { fetchTime, archiveUrl } = context.cursor(DELTAS) ?? {};
  const { deltas, needsRelease } = await planFromLog(context, loadedCut);
  const due = loadedCut === undefined || context.now - Date.parse(loadedCut) > RECONCILE_AFTER;
  if (!due && !needsRelease) return [{ part: "baseline" }, deltas];

  try {
    const { baseline, sinceMidnight } = await fetchLatestRelease(context);
    const isNewBaseline = baseline.cutAt > (loadedCut ?? "");
    const baselinePart = isNewBaseline ? { part: "baseline", job: baseline } : { part: "baseline" };
    if (!needsRelease) return [baselinePart, deltas];
    const since = logStart(baseline.cutAt, fetchTime);
    const job = {
      since,
      archive: sinceMidnight?.url === archiveUrl ? null : sinceMidnight,
      awaitsBaseline: isNewBaseline && since !== fetchTime,
    };
    return [baselinePart, { part: DELTAS, job }];
  } catch (error) {
    const failed = { part: "baseline", error: messageOf(error) };
    return fetchTime === undefined ? [failed] : [failed, deltas];
  }
}

/** Plans reading the log. `needsRelease` means that single records cannot bring the store up to date, or only slowly. */
async function planFromLog(
  context: PlanContext<Cursor>,
  loadedCut: string | undefined,
): Promise<{ deltas: PlannedPart<Job>; needsRelease: boolean }> {
  const part = DELTAS;
  const { fetchTime, stamp = null, pending = [] } = context.cursor(part) ?? {};
  if (fetchTime === undefined) return { deltas: { part }, needsRelease: true };
  const since = logStart(loadedCut, fetchTime);
  const deltas = { part, job: { since, archive: null } };
  try {
    const logState = await context.fetcher.probe(deltaLogUrl(context), stamp);
    if (logState === "unchanged") return { deltas: pending.length > 0 ? deltas : { part }, needsRelease: false };
    const runs = parseDeltaLog("deltaLog.json", await context.fetcher.require(deltaLogUrl(context)));
    const logStartsTooLate = (runs[0]?.fetchTime ?? "") > since;
    const needsRelease = logStartsTooLate || changedAfter(runs, since).size > REQUESTS_PER_RUN;
    // Reading a log that starts too late would move the cursor over the gap, so only a release may close it.
    const gap = { part, error: "the log of changes no longer reaches back to the last one that was read" };
    return { deltas: logStartsTooLate ? gap : deltas, needsRelease };
  } catch (error) {
    // The releases are on another host, so their hourly archives still arrive while the file host refuses.
    return { deltas: { part, error: messageOf(error) }, needsRelease: true };
  }
}
