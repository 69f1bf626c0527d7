import { readFile } from "node:fs/promises";
import { messageOf } from "../../domain/common/errors.js";
import { DAY, HOUR, iso, MINUTE } from "../../domain/common/time.js";
import { rejectImpostor } from "../errors.js";
import { planMirrorFile } from "../http/mirror.js";
import type { PlanContext, PlannedPart, Source } from "../source.js";
import { type BaselineCursor, type BaselineJob, readBaseline } from "./baseline.js";
import { changedAfter, parseDeltaLog } from "./delta-log.js";
import { type DeltaCursor, type DeltaJob, deltaLogUrl, mirrorAnnouncements, OVERLAP, readDeltas } from "./deltas.js";
import { cvePath, identifyCveRecord, readCveRecord } from "./record.js";
import { latestRelease } from "./releases.js";

type Job = BaselineJob | DeltaJob | { announcements: string };
type Cursor = BaselineCursor & DeltaCursor;

/** A day, and time for the new baseline to appear. */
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
    await folder.download("cves.zip", (await latestRelease(context)).baseline.url);
    // Says which ids have appeared since the baseline was cut.
    await folder.download("deltaLog.json", deltaLogUrl(context), async (name, path) =>
      parseDeltaLog(name, await readFile(path)),
    );
  },

  async readOne(id, context) {
    const bytes = await context.fetcher.read(`${context.url("cvelist")}/${cvePath(id)}`, {
      check: (body) => rejectImpostor(`${id}.json`, body),
    });
    if (bytes) context.sink.update({ name: id, bytes: () => bytes });
  },

  async read(job, context) {
    if ("url" in job) return readBaseline(job, context);
    if ("since" in job) return readDeltas(job, context);
    const announced = await mirrorAnnouncements(context.fetcher, job.announcements);
    for (const id of announced?.ids ?? []) context.sink.announce(id);
    return { cursor: { stamp: announced?.stamp } };
  },
};

async function planMirror(context: PlanContext<Cursor>, folder: string): Promise<PlannedPart<Job>[] | null> {
  const baseline = await planMirrorFile(context, "baseline", `${folder}/cves.zip`);
  if (!baseline) return null;
  const part = "deltas";
  try {
    const announced = await mirrorAnnouncements(context.fetcher, folder);
    const unchanged = announced?.stamp.sha256 === context.cursor(part)?.stamp?.sha256;
    if (!announced && !context.cursor(part)) return [baseline];
    return [baseline, unchanged ? { part } : { part, job: { announcements: folder } }];
  } catch (error) {
    return [baseline, { part, error: messageOf(error) }];
  }
}

async function planLive(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[]> {
  const loadedCut = context.cursor("baseline")?.cutAt;
  const { deltas, behind } = await planDeltas(context).catch((error: unknown) => ({
    deltas: { part: "deltas", error: messageOf(error) },
    behind: false,
  }));
  const due = loadedCut === undefined || context.now - Date.parse(loadedCut) > RECONCILE_AFTER;
  if (!due && !behind) return [{ part: "baseline" }, deltas];
  try {
    const { baseline, sinceMidnight } = await latestRelease(context);
    if (baseline.cutAt === loadedCut && !behind) return [{ part: "baseline" }, deltas];
    // The baseline is hours old, so everything since it was cut is read again on top of it.
    const since = iso(Date.parse(baseline.cutAt) - OVERLAP);
    return [
      baseline.cutAt === loadedCut ? { part: "baseline" } : { part: "baseline", job: baseline },
      { part: "deltas", job: { since, archive: sinceMidnight } },
    ];
  } catch (error) {
    const failed = { part: "baseline", error: messageOf(error) };
    return behind ? [failed] : [failed, deltas];
  }
}

/** `behind` means that the log alone cannot bring the store up to date. */
async function planDeltas(context: PlanContext<Cursor>): Promise<{ deltas: PlannedPart<Job>; behind: boolean }> {
  const part = "deltas";
  const { fetchTime, stamp = null, pending = [] } = context.cursor(part) ?? {};
  if (fetchTime === undefined) return { deltas: { part }, behind: true };
  const deltas = { part, job: { since: fetchTime, archive: null } };
  if ((await context.fetcher.probe(deltaLogUrl(context), stamp)) === "unchanged") {
    return { deltas: pending.length > 0 ? deltas : { part }, behind: false };
  }
  const runs = parseDeltaLog("deltaLog.json", await context.fetcher.require(deltaLogUrl(context)));
  const pruned = (runs[0]?.fetchTime ?? "") > fetchTime;
  return { deltas, behind: pruned || changedAfter(runs, fetchTime).size > MAX_SINGLE_RECORDS };
}
