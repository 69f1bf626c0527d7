// Scans the uploads of a project that are in force, and brings its findings, counts and notices up to date with them.
import type { Bucket } from "../../buckets/storage/bucket.js";
import { bySeverity, SEVERITIES } from "../../domain/claims/severity.js";
import { groupBy } from "../../domain/common/lists.js";
import { DAY, instantOrEndOfDay, iso } from "../../domain/common/time.js";
import { distinctDoubts, type Doubt, preventsNoMatch } from "../../domain/coverage/doubt.js";
import type { Finding } from "../../domain/matching/findings.js";
import { memoize } from "../../domain/matching/memoize.js";
import type { RaisedNotice } from "../../domain/projects/alerts.js";
import { countsAt, type Notice, track } from "../../domain/projects/tracking.js";
import { type TriageEntry, triageMarker } from "../../domain/projects/triage.js";
import type { FilesScan } from "../../domain/scan/result.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { scanInputs, type ScanOptions } from "../scans/scan.js";
import type { ReadContext } from "../status/coverage.js";
import { storedDeadlines } from "./stored/deadlines.js";
import { decodeInventory } from "./stored/inventory-file.js";
import type { BlindSpots, Project, Upload } from "./stored/project.js";
import { folderOf, type ProjectState } from "./stored/revisions.js";

/** What the work on a project is given. */
export interface ProjectContext extends ReadContext {
  bucket: Bucket;
  /** Runs synchronous work within the limits of the request, if there is one. */
  metered: <T>(work: () => T) => T;
}

/** Returns the context for work that no request's limits apply to. */
export function withoutMeter(context: ReadContext, bucket: Bucket): ProjectContext {
  return { ...context, bucket, metered: (work) => work() };
}

export interface ScannedUpload {
  upload: Upload;
  scan: FilesScan;
}

export const TREND_DAYS = 90;
const MAX_BLIND_SPOTS = 5;
/** Without a worker nothing empties an outbox. */
const MAX_OUTBOX = 2000;

/** Returns the uploads that were in force at a time: the newest first, and then that of each kept version. */
export function uploadsInForce({ kept }: Project, uploads: readonly Upload[], time: string): Upload[] {
  const made = uploads.filter(({ at }) => at <= time);
  const keptThen = kept.filter(({ from, until }) => from <= time && (until === null || until > time));
  const ofKept = keptThen.flatMap(({ version }) => made.findLast((upload) => upload.version === version) ?? []);
  const newest = made.filter(({ isOfKeptVersion }) => !isOfKeptVersion).slice(-1);
  return [...new Set([...newest, ...ofKept])];
}

export async function scanUpload(
  context: ProjectContext,
  project: Project,
  upload: Upload,
  options: ScanOptions = {},
): Promise<ScannedUpload> {
  const inputs = decodeInventory(await folderOf(context.bucket, project).read(upload.inventory));
  return { upload, scan: context.metered(() => scanInputs(context, inputs, { ...options, omitDev: inputs.omitDev })) };
}

/** Returns a scan with each finding's triage at a time. */
export function withTriage(scan: FilesScan, log: readonly TriageEntry[], time: string): FilesScan {
  if (log.length === 0 && scan.unappliedVex === undefined) return scan;
  const mark = triageMarker(log, time);
  return { ...scan, components: scan.components.map((component) => ({ ...component, findings: mark(component) })) };
}

/** A generator that fails may write an SBOM without components, so such a one proves nothing. */
function isEmptySbom({ components, files, summary }: FilesScan): boolean {
  const hasSbom = files.some(({ format }) => format === "CycloneDX" || format === "SPDX");
  return hasSbom && components.length === 0 && !summary.omitted;
}

/** Returns the components of some uploads with their triage, each with its upload's version. */
export function componentsOf(scanned: readonly ScannedUpload[], log: readonly TriageEntry[], time: string) {
  return scanned.flatMap(({ scan, upload }) =>
    withTriage(scan, log, time).components.map((component) => ({ ...component, projectVersion: upload.version })),
  );
}

/**
 * Returns the doubts that could hide any flaw. A doubt about a version or an origin hides only the flaws of that very
 * package, and one about a whole ecosystem is looked up anew for each answer.
 */
export function blindSpotsOf(scan: FilesScan): BlindSpots {
  const { components, files, doubts, summary } = scan;
  const ofOnePackage = ["no_version", "invalid_version", "undecided", "not_from_registry", "quarantined"];
  const hidesAny = (doubt: Doubt, ecosystem: string | null): boolean =>
    preventsNoMatch(doubt) &&
    !ofOnePackage.includes(doubt.kind) &&
    !(ecosystem !== null && (doubt.kind === "not_loaded" || doubt.kind === "unusable"));
  const hiding = components.map((component) =>
    (component.doubts ?? []).filter((one) => hidesAny(one, component.ecosystem)),
  );
  const ofFiles = doubts.filter(({ reason }) => files.some(({ path }) => reason.startsWith(`${path}: `)));
  const empty: Doubt[] = isEmptySbom(scan) ? [{ kind: "unidentified", reason: "the SBOM lists no components" }] : [];
  return {
    doubts: distinctDoubts([...empty, ...ofFiles, ...hiding.flat()]).slice(0, MAX_BLIND_SPOTS),
    components: summary.notChecked + empty.length,
  };
}

/** Returns the function that gives the earliest date by which KEV wants a finding's CVEs dealt with. */
export function kevDueDates({ generation }: ReadContext): (finding: Finding) => string | null {
  const dueDateOf = memoize((cve: string) =>
    instantOrEndOfDay(gatherEvidence(generation, cve, { links: [] }).kev?.dueDate ?? ""),
  );
  return ({ kev, cves }) => (kev ? (cves.flatMap((cve) => dueDateOf(cve) ?? []).sort()[0] ?? null) : null);
}

/** Returns a project's trend with today's counts, and without the days that are too old to show. */
function trendWith({ trend }: Project, counts: Project["counts"], now: number): Project["trend"] {
  const today = iso(now).slice(0, 10);
  const point = SEVERITIES.map((severity) => counts[severity]);
  const earlier = trend.filter(([day]) => day < today);
  const firstShown = iso(now - TREND_DAYS * DAY).slice(0, 10);
  const kept = earlier.slice(
    Math.max(
      0,
      earlier.findLastIndex(([day]) => day <= firstShown),
    ),
  );
  return kept.at(-1)?.[1].join() === point.join() ? kept : [...kept, [today, point]];
}

/** A new project gets one notice, about its most urgent finding, in place of one for each. */
function asFirstUpload(notices: readonly Notice[]): (Notice & { findings: number })[] {
  const [worst] = notices.toSorted((a, b) => Number(b.kev) - Number(a.kev) || bySeverity(a.severity, b.severity));
  return worst ? [{ ...worst, kind: "project_added", findings: notices.length }] : [];
}

/** Returns a project as it stands after the scans of all its uploads in force. */
export async function settle(
  context: ProjectContext,
  state: ProjectState,
  scanned: readonly ScannedUpload[],
): Promise<ProjectState> {
  const { project } = state;
  const { generation, bucket } = context;
  // A run may have begun before an upload, or on a machine whose clock is behind. At its own time, the project would
  // not have those findings yet.
  const now = Math.max(context.now, Date.parse(project.judged.at));
  const time = iso(now);
  const components = componentsOf(scanned, state.triage, time);
  const isOlderData = generation.number < project.judged.generation;
  const { findings, notices } = track(state.findings, components, {
    time,
    isOlderData,
    provesNothing: scanned.some(({ scan }) => isEmptySbom(scan)),
    kevDueAt: kevDueDates(context),
  });
  const raised = (project.judged.generation === 0 ? asFirstUpload(notices) : notices).map(
    (notice, index): RaisedNotice => {
      return { ...notice, seq: project.lastNotice + index + 1, observedAt: time, raisedAt: Date.now() };
    },
  );
  const { counts, nextChangeAt } = countsAt(findings, time, await storedDeadlines(bucket));
  const scans = groupBy(scanned, ({ upload }) => upload.id);
  const inForce = project.inForce.map((entry) => {
    const [own] = scans.get(entry.upload.id) ?? [];
    return own ? { ...entry, blindSpots: blindSpotsOf(own.scan) } : entry;
  });
  const settled: Project = {
    ...project,
    inForce,
    judged: { generation: generation.number, at: time },
    isUnconfirmed: true,
    counts,
    nextChangeAt,
    trend: trendWith(project, counts, now),
    lastNotice: project.lastNotice + raised.length,
    outbox: [...project.outbox, ...raised].slice(-MAX_OUTBOX),
  };
  const isUnchanged = JSON.stringify(findings) === JSON.stringify(state.findings);
  return { ...state, project: settled, findings: isUnchanged ? state.findings : findings };
}

/** Scans each upload in force. Those among `done` are not scanned again. */
export async function scanInForce(
  context: ProjectContext,
  project: Project,
  done: readonly ScannedUpload[] = [],
): Promise<ScannedUpload[]> {
  const scanned: ScannedUpload[] = [];
  for (const { upload } of project.inForce)
    scanned.push(done.find((one) => one.upload.id === upload.id) ?? (await scanUpload(context, project, upload)));
  return scanned;
}

export async function rejudge(context: ProjectContext, state: ProjectState): Promise<ProjectState> {
  return settle(context, state, await scanInForce(context, state.project));
}
