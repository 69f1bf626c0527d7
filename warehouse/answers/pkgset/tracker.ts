import { groupBy } from "../../../domain/lists.js";
import { ISSUE_STATES, type TrackerIssue } from "../../../domain/pkgset/issues.js";
import { SEVERITIES, type Severity } from "../../../domain/severity.js";
import { snapshotsOf } from "../../cve-audit.js";
import { trackedCves, trackerEntries, trackerIssues } from "../../issues.js";
import { perSnapshot, type Snapshot } from "../../snapshot.js";
import { coverageOf, requireLoaded, type View } from "../coverage.js";

export interface IssuesRequest {
  state: "open" | "closed" | "unknown" | "all";
  cve?: string;
  package?: string;
  limit: number;
  offset: number;
}

const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const issuesOfPackage = (snapshot: Snapshot, name: string): TrackerIssue[] =>
  trackerIssues(snapshot).filter(({ packages }) =>
    packages.some((one) => sameName(one, name) || sameName(one.replace(/.*\./, ""), name)),
  );

/** The pull requests that the issue links to, and the labelled ones that name one of its CVEs. */
export function pullsAround(snapshot: Snapshot, { linkedPulls, cves }: TrackerIssue): number[] {
  const naming = cves.flatMap((cve) => pullsByCve(snapshot).get(cve) ?? []).map(({ number }) => number);
  return [...new Set([...linkedPulls, ...naming])];
}

const pullsByCve = perSnapshot((snapshot) => {
  const pairs = [...trackerEntries(snapshot).values()].flatMap(({ isPull, cves, number }) =>
    isPull ? cves.map((cve) => ({ cve, number })) : [],
  );
  return groupBy(pairs, ({ cve }) => cve);
});

export function issueView(snapshot: Snapshot, issue: TrackerIssue) {
  const { isPull: _, ...shown } = issue;
  return { ...shown, linkedPulls: pullsAround(snapshot, issue), severity: worstSeverity(snapshot, issue.cves) };
}

export function worstSeverity(snapshot: Snapshot, cves: readonly string[]): Severity {
  const rated = cves.map((id) => snapshotsOf(snapshot, id).at(-1)?.severity);
  return SEVERITIES.find((severity) => rated.includes(severity)) ?? "unknown";
}

export function issueList(view: View, { state, cve, package: name, limit, offset }: IssuesRequest) {
  requireLoaded(view, "tracker");
  const { snapshot } = view;
  const about = (name === undefined ? trackerIssues(snapshot) : issuesOfPackage(snapshot, name)).filter(
    ({ cves }) => cve === undefined || cves.includes(cve),
  );
  const matching = about.filter((issue) => state === "all" || issue.state === state);
  const issues = matching.slice(offset, offset + limit).map((issue) => issueView(snapshot, issue));
  return {
    issues,
    count: issues.length,
    total: matching.length,
    offset,
    unknownState: about.filter((issue) => issue.state === "unknown").length,
    coverage: coverageOf(view, ["tracker"]),
  };
}

export function trackerCounts(view: View) {
  requireLoaded(view, "tracker");
  const { snapshot } = view;
  const all = trackerIssues(snapshot);
  const [open = [], closed = [], unknown = []] = ISSUE_STATES.map((state) =>
    all.filter((issue) => issue.state === state),
  );
  const severities = open.map(({ cves }) => worstSeverity(snapshot, cves));
  return {
    total: all.length,
    open: open.length,
    closed: closed.length,
    unknown: unknown.length,
    openCves: new Set(open.flatMap(({ cves }) => cves)).size,
    trackedCves: trackedCves(snapshot).size,
    openBySeverity: Object.fromEntries(
      SEVERITIES.map((severity) => [severity, severities.filter((one) => one === severity).length]),
    ),
    coverage: coverageOf(view, ["tracker"]),
  };
}
