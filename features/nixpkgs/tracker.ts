import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { groupBy } from "../../domain/common/lists.js";
import { ISSUE_STATES, type TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { readSnapshots } from "../cves/stored/snapshots.js";
import { describeCoverage, type ReadContext, requireLoaded } from "../status/coverage.js";
import { trackedCves, trackerEntries, trackerIssues } from "./issues.js";

export interface IssuesRequest {
  state: "open" | "closed" | "unknown" | "all";
  cve?: string;
  package?: string;
  limit: number;
  offset: number;
}

const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const issuesOfPackage = (generation: Generation, name: string): TrackerIssue[] =>
  trackerIssues(generation).filter(({ packages }) =>
    packages.some((one) => sameName(one, name) || sameName(one.replace(/.*\./, ""), name)),
  );

/** Returns the pull requests that an issue links to, and those with the security label that name one of its CVEs. */
export function relatedPulls(generation: Generation, { linkedPulls, cves }: TrackerIssue): number[] {
  const naming = cves.flatMap((cve) => pullsByCve(generation).get(cve) ?? []).map(({ number }) => number);
  return [...new Set([...linkedPulls, ...naming])];
}

const pullsByCve = perGeneration((generation) => {
  const pairs = [...trackerEntries(generation).values()].flatMap(({ isPull, cves, number }) =>
    isPull ? cves.map((cve) => ({ cve, number })) : [],
  );
  return groupBy(pairs, ({ cve }) => cve);
});

export function issueView(generation: Generation, issue: TrackerIssue) {
  const { isPull: _, ...shown } = issue;
  return { ...shown, linkedPulls: relatedPulls(generation, issue), severity: worstSeverity(generation, issue.cves) };
}

export function worstSeverity(generation: Generation, cves: readonly string[]): Severity {
  const rated = cves.map((id) => readSnapshots(generation, id).at(-1)?.severity);
  return SEVERITIES.find((severity) => rated.includes(severity)) ?? "unknown";
}

export function issueList(context: ReadContext, { state, cve, package: name, limit, offset }: IssuesRequest) {
  requireLoaded(context, "tracker");
  const { generation } = context;
  const about = (name === undefined ? trackerIssues(generation) : issuesOfPackage(generation, name)).filter(
    ({ cves }) => cve === undefined || cves.includes(cve),
  );
  const matching = about.filter((issue) => state === "all" || issue.state === state);
  const issues = matching.slice(offset, offset + limit).map((issue) => issueView(generation, issue));
  return {
    issues,
    count: issues.length,
    total: matching.length,
    offset,
    unknownState: about.filter((issue) => issue.state === "unknown").length,
    coverage: describeCoverage(context, ["tracker"]),
  };
}

export function trackerCounts(context: ReadContext) {
  requireLoaded(context, "tracker");
  const { generation } = context;
  const all = trackerIssues(generation);
  const [open = [], closed = [], unknown = []] = ISSUE_STATES.map((state) =>
    all.filter((issue) => issue.state === state),
  );
  const severities = open.map(({ cves }) => worstSeverity(generation, cves));
  return {
    total: all.length,
    open: open.length,
    closed: closed.length,
    unknown: unknown.length,
    openCves: new Set(open.flatMap(({ cves }) => cves)).size,
    trackedCves: trackedCves(generation).size,
    openBySeverity: Object.fromEntries(
      SEVERITIES.map((severity) => [severity, severities.filter((one) => one === severity).length]),
    ),
    coverage: describeCoverage(context, ["tracker"]),
  };
}
