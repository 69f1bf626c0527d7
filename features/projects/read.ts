// Answers about one project. Its inventory is scanned anew, so they are as current as the server's data.
import { RequestFailed } from "../../domain/common/errors.js";
import { groupBy, mapConcurrently } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { byUrgency } from "../../domain/matching/findings.js";
import { dueAt } from "../../domain/projects/deadlines.js";
import { needsAttention, stateOf, type TrackedFinding } from "../../domain/projects/tracking.js";
import { isSameFlaw, packageIdentity, type TriageEntry } from "../../domain/projects/triage.js";
import { distinctDoubts } from "../../domain/coverage/doubt.js";
import { byConcern, summaryOf } from "../../domain/scan/report.js";
import type { Coverage, FilesScan } from "../../domain/scan/result.js";
import { noSuchProject } from "../access/guard.js";
import {
  componentsOf,
  kevDueDates,
  type ProjectContext,
  type ScannedUpload,
  scanUpload,
  uploadsInForce,
  withTriage,
} from "./judge.js";
import { storedDeadlines } from "./stored/deadlines.js";
import type { Upload } from "./stored/project.js";
import { withScoresOfTheDay } from "../scans/scan.js";
import { type ProjectState, readProject } from "./stored/revisions.js";

export interface ProjectQuestion {
  name: string;
  /** Left out for all the versions in force. */
  version?: string;
  at?: string;
}

export interface ProjectScan {
  state: ProjectState;
  upload: Upload;
  /** With each finding's triage. */
  scan: FilesScan;
  time: string;
}

export async function requireProject({ bucket }: Pick<ProjectContext, "bucket">, name: string): Promise<ProjectState> {
  const state = await readProject(bucket, name);
  if (!state) throw noSuchProject();
  return state;
}

/** Sorts after every time, so that an upload by a server whose clock is ahead is in force at once. */
const ANY_TIME = "~";

/** Returns the scans of several versions as one. */
function joinScans(scanned: [ScannedUpload, ...ScannedUpload[]], log: readonly TriageEntry[], time: string): FilesScan {
  const scans = scanned.map(({ scan }) => scan);
  const components = componentsOf(scanned, log, time).sort(byConcern);
  const notPackages = scans.flatMap((scan) => scan.notPackages);
  const merged = (part: "sources" | "ecosystems"): Coverage =>
    Object.fromEntries(scans.flatMap(({ coverage }) => Object.entries(coverage[part])));
  const [{ scan: newest }] = scanned;
  return {
    ...newest,
    coverage: { ...newest.coverage, sources: merged("sources"), ecosystems: merged("ecosystems") },
    doubts: distinctDoubts(scans.flatMap(({ doubts }) => doubts)),
    summary: summaryOf(components, notPackages.length),
    files: scans.flatMap(({ files }) => files),
    components,
    notPackages,
  };
}

export async function scanProject(
  context: ProjectContext,
  { name, version, at }: ProjectQuestion,
): Promise<ProjectScan> {
  const state = await requireProject(context, name);
  const made = state.uploads.filter((one) => one.at <= (at ?? ANY_TIME));
  const ofVersion = made.filter((one) => one.version === version).slice(-1);
  const uploads = version === undefined ? uploadsInForce(state.project, made, at ?? ANY_TIME) : ofVersion;
  const [upload] = uploads;
  if (!upload) {
    const what = version === undefined ? "no upload" : `no version "${shorten(version, 60)}"`;
    throw new RequestFailed("not_found", `The project ${at === undefined ? "has" : "had by then"} ${what}`, {
      code: "VERSION_NOT_FOUND",
    });
  }
  const time = at ?? iso(context.now);
  const options = await withScoresOfTheDay(context, { at });
  const newest = await scanUpload(context, state.project, upload, options);
  if (uploads.length === 1) return { state, upload, scan: withTriage(newest.scan, state.triage, time), time };
  const kept = await mapConcurrently(uploads.slice(1), 1, (one) => scanUpload(context, state.project, one, options));
  return { state, upload, scan: joinScans([newest, ...kept], state.triage, time), time };
}

/** Returns a row for each flaw in each version of a package: those that need attention first, and then by urgency. */
export async function findingsOf(context: ProjectContext, { state, scan, time }: ProjectScan) {
  const deadlines = await storedDeadlines(context.bucket, time);
  const kevDueAt = kevDueDates(context);
  const openThen = state.findings.filter(
    ({ firstSeenAt, resolvedAt }) => firstSeenAt <= time && (resolvedAt ?? ANY_TIME) > time,
  );
  const tracked = groupBy(openThen, (one) => `${one.package} ${one.id}`);
  const trackedByPackage = groupBy(openThen, (one) => one.package);
  const rows = scan.components.flatMap((component) => {
    const { name, version, purl, ecosystem, direct, dev, dependencyPath, locations, projectVersion } = component;
    const identity = component.findings.length > 0 ? packageIdentity(component) : "";
    return component.findings.map((finding) => {
      const own =
        tracked.get(`${identity} ${finding.id}`)?.[0] ??
        trackedByPackage.get(identity)?.find((one) => isSameFlaw(one, finding));
      // A finding that no scan has recorded yet is first seen now.
      const firstSeenAt = own?.firstSeenAt ?? time;
      const due = dueAt(firstSeenAt, finding.severity, kevDueAt(finding), deadlines);
      const findingState = stateOf(finding);
      const about = { name, version, purl, ecosystem, direct, dev, dependencyPath, locations };
      return {
        ...finding,
        component: about,
        projectVersion,
        state: findingState,
        firstSeenAt,
        dueAt: due,
        overdue: needsAttention(findingState) && due < time,
      };
    });
  });
  const attention = (row: (typeof rows)[number]): number => Number(!needsAttention(row.state));
  const sorted = rows.sort((a, b) => attention(a) - attention(b) || byUrgency(a, b));
  const distinct = groupBy(
    sorted,
    ({ id, component }) => `${packageIdentity(component)} ${component.version ?? ""} ${id}`,
  );
  return [...distinct.values()].flatMap((copies) => copies.slice(0, 1));
}

/** Returns the findings that had been resolved by a time, the latest first. */
export function resolvedBy(findings: readonly TrackedFinding[], time: string) {
  const resolved = findings.flatMap(({ id, cves, name, version, purl, firstSeenAt, resolvedAt, standings }) =>
    resolvedAt !== null && resolvedAt <= time
      ? [
          {
            id,
            cves,
            severity: standings.at(-1)?.severity ?? "unknown",
            component: { name, version, purl },
            firstSeenAt,
            resolvedAt,
          },
        ]
      : [],
  );
  return resolved.sort((a, b) => Date.parse(b.resolvedAt) - Date.parse(a.resolvedAt));
}
