// Estimates, for Nixpkgs packages with security issues, the cost of a rebuild, the time to a fix and their health.
import { compareText, groupBy, sortedSet, sum } from "../../domain/common/lists.js";
import { DAY } from "../../domain/common/time.js";
import { CURATED_BASIS, curatedDependents, dependentCounter } from "../../domain/nixpkgs/dependents.js";
import { fixEstimate, HEALTH_GRADES, healthOf, rebuildRisk, TIERS } from "../../domain/nixpkgs/estimates.js";
import type { TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { readFacts } from "../cves/stored/read.js";
import { readEpss } from "../exploitation/epss.js";
import { trackerEntries, trackerIssues } from "../nixpkgs/issues.js";
import { resolveAttribute } from "../nixpkgs/mapping/attributes.js";
import { readOperatorFile } from "../nixpkgs/mapping/state.js";
import { relatedPulls, worstSeverity } from "../nixpkgs/tracker.js";
import type { ReadContext } from "../status/coverage.js";

const MAX_CVES = 10;
const MAX_TOP_RISK = 20;

const issuesByPackage = perGeneration((generation) => {
  const pairs = trackerIssues(generation).flatMap((issue) => issue.packages.map((name) => ({ name, issue })));
  return new Map([...groupBy(pairs, ({ name }) => name)].map(([name, some]) => [name, some.map(({ issue }) => issue)]));
});

const isOpen = ({ state }: TrackerIssue): boolean => state === "open";

/** Returns how many maintainers a package has, or null if its name resolves to no attribute. */
function countMaintainers(generation: Generation, name: string | undefined): number | null {
  return name === undefined ? null : (resolveAttribute(generation, name)[0]?.maintainers.length ?? null);
}

/** Returns, by package, the number of rebuilds that a tracker entry about only that package states. */
function statedRebuilds(generation: Generation): Map<string, number> {
  const stated = new Map<string, number>();
  // The entries come newest first. They are reversed, so that the newest statement replaces the others.
  for (const { packages, rebuilds } of [...trackerEntries(generation).values()].reverse()) {
    if (rebuilds !== null && packages.length === 1) stated.set(packages.join(), rebuilds);
  }
  return stated;
}

/** The two ways to count a package's dependents, besides the curated list. */
interface DependentCounts {
  stated: ReadonlyMap<string, number>;
  inGraph: (name: string) => number | null;
}

/** Counts the packages that depend on one (`rdeps`), by the first source that knows. */
function countDependents(name: string, { stated, inGraph }: DependentCounts): { source: string; rdeps: number | null } {
  const curated = curatedDependents.get(name);
  if (curated) return { source: "curated", rdeps: curated.rdeps };
  const rebuilds = stated.get(name);
  if (rebuilds !== undefined) return { source: "issue_body", rdeps: rebuilds };
  const rdeps = inGraph(name);
  return { source: rdeps === null ? "default" : "graph", rdeps };
}

function packageImpact(generation: Generation, name: string, counts: DependentCounts) {
  const curated = curatedDependents.get(name);
  const { source, rdeps } = countDependents(name, counts);
  const open = (issuesByPackage(generation).get(name) ?? []).filter(isOpen);
  const cves = sortedSet(open.flatMap((issue) => issue.cves));
  const scores = cves.flatMap((id) => readEpss(generation, id)?.epss ?? []);
  const maxSeverity = cves.length > 0 ? worstSeverity(generation, cves) : null;
  const maxEpss = scores.length > 0 ? Math.max(...scores) : null;
  return {
    rdeps,
    ...rebuildRisk(rdeps, maxSeverity, maxEpss),
    category: curated?.category ?? "other",
    cveCount: cves.length,
    cves: cves.slice(-MAX_CVES),
    maxSeverity,
    maxEpss,
    issueCount: open.length,
    source,
    estimate: source !== "graph",
    graphRdeps: (curated && counts.inGraph(name)) ?? undefined,
  };
}

/** Estimates how much a fix would rebuild, for the curated packages and for those with open issues. */
export function rebuildImpact({ generation }: ReadContext) {
  const graph = readOperatorFile(generation, "dependency-graph")?.content as Record<string, string[]> | undefined;
  const counts = { inGraph: dependentCounter(graph ?? {}), stated: statedRebuilds(generation) };
  const withOpenIssues = [...issuesByPackage(generation)]
    .filter(([, issues]) => issues.some(isOpen))
    .map(([name]) => name);
  const names = sortedSet([...curatedDependents.keys(), ...withOpenIssues]);
  const rows = names.map((name) => [name, packageImpact(generation, name, counts)] as const);
  const risky = rows.filter(([, { riskScore }]) => riskScore > 0).sort(([, a], [, b]) => b.riskScore - a.riskScore);
  return {
    packages: Object.fromEntries(rows),
    totalPackages: rows.length,
    summary: Object.fromEntries(TIERS.map((tier) => [tier, rows.filter(([, row]) => row.tier === tier).length])),
    topRisk: risky.slice(0, MAX_TOP_RISK).map(([name, { riskScore, tier, rdeps, cveCount, maxSeverity }]) => ({
      package: name,
      riskScore,
      tier,
      rdeps,
      cveCount,
      maxSeverity,
    })),
    curatedBasis: CURATED_BASIS,
  };
}

/** Estimates when each CVE with an open issue will be fixed. */
export function fixEtas({ generation, now }: ReadContext) {
  const open = trackerIssues(generation).filter(isOpen);
  const estimates = open.flatMap((issue) =>
    issue.cves.map((id) => {
      const signals = {
        severity: worstSeverity(generation, [id]),
        fixAvailable: Boolean(readFacts(generation, id)?.fix),
        assigned: issue.assigned,
        linkedPull: relatedPulls(generation, issue).length > 0,
        maintainers: countMaintainers(generation, issue.packages[0]),
        ageDays: issue.createdAt === null ? 0 : (now - Date.parse(issue.createdAt)) / DAY,
        comments: issue.comments,
      };
      return [
        id,
        { ...fixEstimate(signals, now), package: issue.packages[0] ?? null, issueNumber: issue.number },
      ] as const;
    }),
  );
  // A CVE with several open issues is fixed when the last of them is, so its longest estimate replaces the others.
  const predictions = Object.fromEntries(estimates.sort(([, a], [, b]) => a.estimatedDays - b.estimatedDays));
  const countDueBetween = (from: number, to: number): number =>
    Object.values(predictions).filter(({ estimatedDays }) => estimatedDays > from && estimatedDays <= to).length;
  return {
    predictions,
    population: "open_tracker_issues",
    issuesConsidered: open.length,
    issuesOfUnknownState: trackerIssues(generation).filter(({ state }) => state === "unknown").length,
    totalPredicted: Object.keys(predictions).length,
    summary: {
      within7Days: countDueBetween(0, 7),
      within30Days: countDueBetween(7, 30),
      within90Days: countDueBetween(30, 90),
      beyond90Days: countDueBetween(90, Infinity),
    },
    note: "Rule-of-thumb estimates. They have not been calibrated against real fix times.",
  };
}

/** Returns the mean number of days for which some issues were open, or null if none has both dates. */
function averageDaysToClose(issues: TrackerIssue[]): number | null {
  const days = issues.flatMap(({ createdAt, closedAt }) =>
    createdAt && closedAt ? [(Date.parse(closedAt) - Date.parse(createdAt)) / DAY] : [],
  );
  return days.length > 0 ? Math.round((10 * sum(days)) / days.length) / 10 : null;
}

/** Grades each package that has had an issue. One whose name resolves to no attribute is only counted. */
export function packageHealth({ generation }: ReadContext) {
  const rows = [...issuesByPackage(generation)]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([name, issues]) => {
      const maintainers = countMaintainers(generation, name);
      if (maintainers === null) return [];
      const averageDays = averageDaysToClose(issues);
      const health = {
        ...healthOf(maintainers, issues.filter(isOpen).length, averageDays),
        avgFixDaysWithheld: averageDays === null ? "None of its issues has a closing date." : undefined,
        unknownIssueCount: issues.filter(({ state }) => state === "unknown").length,
      };
      return [[name, health] as const];
    });
  return {
    packages: Object.fromEntries(rows),
    totalPackages: rows.length,
    unresolvedPackages: issuesByPackage(generation).size - rows.length,
    orphanedCount: rows.filter(([, { isOrphaned }]) => isOrphaned).length,
    distribution: Object.fromEntries(
      HEALTH_GRADES.map((grade) => [grade, rows.filter(([, row]) => row.grade === grade).length]),
    ),
  };
}
