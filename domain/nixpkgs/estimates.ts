// The formulas behind rebuild impact, fix dates and health. Each is an estimate, and the manual states it.
import type { Severity } from "../claims/severity.js";
import { DAY, isoDate } from "../common/time.js";

export const TIERS = ["foundation", "critical", "high", "medium", "low"] as const;
const TIER_FLOORS = [20_000, 5000, 1000, 100, 0];
const TIER_BONUS = [20, 15, 10, 5, 0];
const SEVERITY_WEIGHTS = { critical: 4, high: 3, medium: 2, low: 1, unknown: 2 };

function epssMultiplier(epss: number): number {
  if (epss >= 0.5) return 2;
  return epss >= 0.1 ? 1.5 : 1;
}

/** Scores a package by its number of reverse dependencies, `rdeps`. `severity` is null if it has no open CVE. */
export function rebuildRisk(rdeps: number | null, severity: Severity | null, epss: number | null) {
  const rank = TIER_FLOORS.findIndex((floor) => (rdeps ?? 0) >= floor);
  const impactScore =
    rdeps === null ? 10 : Math.min(100, Math.round(16 * Math.log10(1 + rdeps) + (TIER_BONUS[rank] ?? 0)));
  const multiplier = epssMultiplier(epss ?? 0);
  return {
    tier: TIERS[rank] ?? "low",
    impactScore,
    riskScore:
      severity === null ? 0 : Math.min(100, Math.round((impactScore * SEVERITY_WEIGHTS[severity] * multiplier) / 4)),
  };
}

export interface FixSignals {
  severity: Severity;
  fixAvailable: boolean;
  assigned: boolean | null;
  linkedPull: boolean;
  maintainers: number | null;
  ageDays: number;
  comments: number | null;
}

const BASE_DAYS = 30;
const LINKED_PULL_DAYS = 7;

export function fixEstimate(
  { severity, fixAvailable, assigned, linkedPull, maintainers, ageDays, comments }: FixSignals,
  now: number,
) {
  const rules: [applies: boolean, signal: string, impact: string, factor: number, detail: string][] = [
    [severity === "critical", "critical_severity", "strong_accelerator", 0.4, "The CVE is critical"],
    [severity === "high", "high_severity", "accelerator", 0.6, "The CVE is of high severity"],
    [fixAvailable, "upstream_fix_available", "strong_accelerator", 0.4, "A fixed version is known"],
    [assigned === true, "assigned", "accelerator", 0.5, "Somebody is assigned"],
    [linkedPull, "linked_pr", "strong_accelerator", 1, `A pull request is linked, so at most ${LINKED_PULL_DAYS} days`],
    [maintainers === 0, "orphaned_package", "strong_decelerator", 2, "The package has no maintainer"],
    [(maintainers ?? 0) >= 2, "active_maintainers", "accelerator", 0.8, "The package has several maintainers"],
    [ageDays > 60, "stale_issue", "decelerator", 1.3, `The issue has been open for ${Math.floor(ageDays)} days`],
    [(comments ?? 0) >= 5, "active_discussion", "accelerator", 0.8, "The issue has five or more comments"],
  ];
  const applied = rules.filter(([applies]) => applies);
  const days = applied.reduce((product, [, , , factor]) => product * factor, BASE_DAYS);
  const estimatedDays = Math.max(1, Math.min(linkedPull ? LINKED_PULL_DAYS : 180, Math.round(days)));
  const dateIn = (count: number): string => isoDate(now + Math.ceil(count) * DAY);
  return {
    estimatedDays,
    confidence: Math.min(90, 10 + 10 * applied.length + (linkedPull ? 20 : 0)),
    etaDate: dateIn(estimatedDays),
    range: { low: dateIn(estimatedDays / 2), high: dateIn(estimatedDays * 2) },
    factors: applied.map(([, signal, impact, , detail]) => ({ signal, impact, detail })),
  };
}

export const HEALTH_GRADES = ["A", "B", "C", "D", "F"] as const;

/** The points that a package loses for having no maintainer, one, or two. */
const MAINTAINER_PENALTIES = [45, 15, 5];

function slowFixPenalty(avgFixDays: number): number {
  if (avgFixDays > 90) return 20;
  return avgFixDays > 30 ? 10 : 0;
}

export function healthOf(maintainerCount: number, openIssueCount: number, avgFixDays: number | null) {
  const maintainerPenalty = MAINTAINER_PENALTIES[maintainerCount] ?? 0;
  const openIssuePenalty = Math.min(35, 10 * openIssueCount);
  const score = 100 - maintainerPenalty - openIssuePenalty - slowFixPenalty(avgFixDays ?? 0);
  return {
    score,
    grade: HEALTH_GRADES[Math.max(0, 4 - Math.floor(score / 20))] ?? "F",
    isOrphaned: maintainerCount === 0,
    maintainerCount,
    avgFixDays,
    openIssueCount,
  };
}
