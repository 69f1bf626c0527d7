// Estimates about Nixpkgs packages and their open issues.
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
import { operatorFile } from "../nixpkgs/mapping/state.js";
import { pullsAround, worstSeverity } from "../nixpkgs/tracker.js";
import type { ReadContext } from "../status/coverage.js";

const MAX_CVES = 10;
const TOP = 20;

const issuesByPackage = perGeneration((generation) => {
  const pairs = trackerIssues(generation).flatMap((issue) => issue.packages.map((name) => ({ name, issue })));
  return new Map([...groupBy(pairs, ({ name }) => name)].map(([name, some]) => [name, some.map(({ issue }) => issue)]));
});

const isOpen = ({ state }: TrackerIssue): boolean => state === "open";
const maintainersOf = (generation: Generation, name: string | undefined): number | null =>
  name === undefined ? null : (resolveAttribute(generation, name)[0]?.maintainers.length ?? null);

export function rebuildImpact({ generation }: ReadContext) {
  const graph = operatorFile(generation, "dependency-graph")?.content as Record<string, string[]> | undefined;
  const inGraph = dependentCounter(graph ?? {});
  // Newest first, and the newest statement counts.
  const stated = new Map(
    [...trackerEntries(generation).values()]
      .reverse()
      .flatMap(({ packages, rebuilds }) =>
        rebuilds === null || packages.length !== 1 ? [] : [[packages.join(), rebuilds] as const],
      ),
  );
  const withOpenIssues = [...issuesByPackage(generation)]
    .filter(([, issues]) => issues.some(isOpen))
    .map(([name]) => name);
  const rows = sortedSet([...curatedDependents.keys(), ...withOpenIssues]).map((name) => {
    const [curated, open] = [curatedDependents.get(name), (issuesByPackage(generation).get(name) ?? []).filter(isOpen)];
    const [source, rdeps] = curated
      ? ["curated", curated.rdeps]
      : stated.has(name)
        ? ["issue_body", stated.get(name) ?? null]
        : ["graph", inGraph(name)];
    const cves = sortedSet(open.flatMap((issue) => issue.cves));
    const scores = cves.flatMap((id) => readEpss(generation, id)?.epss ?? []);
    const [maxSeverity, maxEpss] = [
      cves.length > 0 ? worstSeverity(generation, cves) : null,
      scores.length > 0 ? Math.max(...scores) : null,
    ];
    const impact = {
      rdeps,
      ...rebuildRisk(rdeps, maxSeverity, maxEpss),
      category: curated?.category ?? "other",
      cveCount: cves.length,
      cves: cves.slice(-MAX_CVES),
      maxSeverity,
      maxEpss,
      issueCount: open.length,
      source: rdeps === null ? "default" : source,
      estimate: source !== "graph" || rdeps === null,
      graphRdeps: (curated && inGraph(name)) ?? undefined,
    };
    return [name, impact] as const;
  });
  const risky = rows.filter(([, { riskScore }]) => riskScore > 0).sort(([, a], [, b]) => b.riskScore - a.riskScore);
  return {
    packages: Object.fromEntries(rows),
    totalPackages: rows.length,
    summary: Object.fromEntries(TIERS.map((tier) => [tier, rows.filter(([, row]) => row.tier === tier).length])),
    topRisk: risky.slice(0, TOP).map(([name, { riskScore, tier, rdeps, cveCount, maxSeverity }]) => ({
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

export function fixEtas({ generation, now }: ReadContext) {
  const open = trackerIssues(generation).filter(isOpen);
  const estimates = open.flatMap((issue) =>
    issue.cves.map((id) => {
      const signals = {
        severity: worstSeverity(generation, [id]),
        fixAvailable: Boolean(readFacts(generation, id)?.fix),
        assigned: issue.assigned,
        linkedPull: pullsAround(generation, issue).length > 0,
        maintainers: maintainersOf(generation, issue.packages[0]),
        ageDays: issue.createdAt === null ? 0 : (now - Date.parse(issue.createdAt)) / DAY,
        comments: issue.comments,
      };
      return [
        id,
        { ...fixEstimate(signals, now), package: issue.packages[0] ?? null, issueNumber: issue.number },
      ] as const;
    }),
  );
  // A CVE with several open issues is fixed when the last of them is.
  const predictions = Object.fromEntries(estimates.sort(([, a], [, b]) => a.estimatedDays - b.estimatedDays));
  const between = (from: number, to: number): number =>
    Object.values(predictions).filter(({ estimatedDays }) => estimatedDays > from && estimatedDays <= to).length;
  return {
    predictions,
    population: "open_tracker_issues",
    issuesConsidered: open.length,
    issuesOfUnknownState: trackerIssues(generation).filter(({ state }) => state === "unknown").length,
    totalPredicted: Object.keys(predictions).length,
    summary: {
      within7Days: between(0, 7),
      within30Days: between(7, 30),
      within90Days: between(30, 90),
      beyond90Days: between(90, Infinity),
    },
    note: "Rule-of-thumb estimates. They have not been calibrated against real fix times.",
  };
}

export function packageHealth({ generation }: ReadContext) {
  const rows = [...issuesByPackage(generation)]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([name, issues]) => {
      const maintainers = maintainersOf(generation, name);
      const days = issues.flatMap(({ createdAt, closedAt }) =>
        createdAt && closedAt ? [(Date.parse(closedAt) - Date.parse(createdAt)) / DAY] : [],
      );
      if (maintainers === null) return [];
      const health = {
        ...healthOf(
          maintainers,
          issues.filter(isOpen).length,
          days.length > 0 ? Math.round((10 * sum(days)) / days.length) / 10 : null,
        ),
        avgFixDaysWithheld: days.length > 0 ? undefined : "None of its issues has a closing date.",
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
