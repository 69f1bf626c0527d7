import { readFile } from "node:fs/promises";
import { messageOf } from "../../domain/common/errors.js";
import { DAY, HOUR, iso, MINUTE } from "../../domain/common/time.js";
import { planMirrorFile } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source } from "../source.js";
import { type BaselineCursor, type BaselineJob, readBaseline } from "./baseline.js";
import { changedAfter, parseDeltaLog } from "./delta-log.js";
import {
  type DeltaCursor,
  type DeltaJob,
  deltaLogUrl,
  fetchCveFile,
  OVERLAP,
  readDeltas,
  readMirrorAnnouncements,
} from "./deltas.js";
import { identifyCveRecord, readCveRecord } from "./record.js";
import { fetchLatestRelease } from "./releases.js";

type Job = BaselineJob | DeltaJob | { announcements: string };
type Cursor = BaselineCursor & DeltaCursor;

/** A new baseline is looked for when the loaded one is this old: a day, plus time for the next to appear. */
const RECONCILE_AFTER = DAY + 2 * HOUR;
/** Past this many changed records, the archives are cheaper than single requests. */
const MAX_SINGLE_RECORDS = 5000;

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

/** Plans the deltas, and also a new baseline when one is due or when the log cannot close the gap. */
async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const loadedCut = context.cursor("baseline")?.cutAt;
  const { deltas, needsBaseline } = await planDeltas(context).catch((error: unknown) => ({
    deltas: { part: "deltas", error: messageOf(error) },
    needsBaseline: false,
  }));
  const due = loadedCut === undefined || context.now - Date.parse(loadedCut) > RECONCILE_AFTER;
  if (!due && !needsBaseline) return [{ part: "baseline" }, deltas];
  try {
    const { baseline, sinceMidnight } = await fetchLatestRelease(context);
    if (baseline.cutAt === loadedCut && !needsBaseline) return [{ part: "baseline" }, deltas];
    // The baseline is hours old, so everything since it was cut is read again on top of it.
    const since = iso(Date.parse(baseline.cutAt) - OVERLAP);
    return [
      baseline.cutAt === loadedCut ? { part: "baseline" } : { part: "baseline", job: baseline },
      { part: "deltas", job: { since, archive: sinceMidnight } },
    ];
  } catch (error) {
    const failed = { part: "baseline", error: messageOf(error) };
    return needsBaseline ? [failed] : [failed, deltas];
  }
}

/** Plans reading the log. `needsBaseline` means that the log alone cannot bring the store up to date. */
async function planDeltas(context: PlanContext<Cursor>): Promise<{ deltas: PlannedPart<Job>; needsBaseline: boolean }> {
  const part = "deltas";
  const { fetchTime, stamp = null, pending = [] } = context.cursor(part) ?? {};
  if (fetchTime === undefined) return { deltas: { part }, needsBaseline: true };
  const deltas = { part, job: { since: fetchTime, archive: null } };
  const logState = await context.fetcher.probe(deltaLogUrl(context), stamp);
  if (logState === "unchanged") return { deltas: pending.length > 0 ? deltas : { part }, needsBaseline: false };
  const log = await context.fetcher.require(deltaLogUrl(context));
  const runs = parseDeltaLog("deltaLog.json", log);
  const logStartsTooLate = (runs[0]?.fetchTime ?? "") > fetchTime;
  return { deltas, needsBaseline: logStartsTooLate || changedAfter(runs, fetchTime).size > MAX_SINGLE_RECORDS };
}
