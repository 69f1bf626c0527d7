// Answers about one project. Its inventory is scanned anew, so they are as current as the server's data.
import { RequestFailed } from "../../domain/common/errors.js";
import { groupBy } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { byUrgency } from "../../domain/matching/findings.js";
import { dueAt } from "../../domain/projects/deadlines.js";
import { needsAttention, stateOf, type TrackedFinding } from "../../domain/projects/tracking.js";
import { isSameFlaw, packageIdentity } from "../../domain/projects/triage.js";
import type { FilesScan } from "../../domain/scan/result.js";
import { noSuchProject } from "../access/guard.js";
import { kevDueDates, type ProjectContext, scanUpload, uploadsInForce, withTriage } from "./judge.js";
import { storedDeadlines } from "./stored/deadlines.js";
import type { Upload } from "./stored/project.js";
import { withScoresOfTheDay } from "../scans/scan.js";
import { type ProjectState, readProject } from "./stored/revisions.js";

export interface ProjectQuestion {
  name: string;
  /** Left out for the newest upload. */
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

export async function scanProject(
  context: ProjectContext,
  { name, version, at }: ProjectQuestion,
): Promise<ProjectScan> {
  const state = await requireProject(context, name);
  const made = state.uploads.filter((one) => one.at <= (at ?? ANY_TIME));
  const upload =
    version === undefined
      ? uploadsInForce(state.project, made, ANY_TIME)[0]
      : made.findLast((one) => one.version === version);
  if (!upload) {
    const what = version === undefined ? "no upload" : `no version "${shorten(version, 60)}"`;
    throw new RequestFailed("not_found", `The project ${at === undefined ? "has" : "had by then"} ${what}`, {
      code: "VERSION_NOT_FOUND",
    });
  }
  const time = at ?? iso(context.now);
  const { scan } = await scanUpload(context, state.project, upload, await withScoresOfTheDay(context, { at }));
  return { state, upload, scan: withTriage(scan, state.triage, time), time };
}

/** Returns a row for each flaw in each version of a package: those that need attention first, and then by urgency. */
export async function findingsOf(context: ProjectContext, { state, scan, time }: ProjectScan) {
  const deadlines = await storedDeadlines(context.bucket);
  const kevDueAt = kevDueDates(context);
  const openThen = state.findings.filter(
    ({ firstSeenAt, resolvedAt }) => firstSeenAt <= time && (resolvedAt ?? ANY_TIME) > time,
  );
  const tracked = groupBy(openThen, (one) => `${one.package} ${one.id}`);
  const trackedByPackage = groupBy(openThen, (one) => one.package);
  const rows = scan.components.flatMap((component) => {
    const { name, version, purl, ecosystem, direct, dev, dependencyPath, locations } = component;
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
