// Puts judged packages together as a scan's components, summary and upgrade plan.
import { foldId } from "../claims/ids.js";
import { doubtFields, MATCH_STATUSES, matchStatus } from "../coverage/doubt.js";
import { byUrgency, coverageBy, type Finding, isCleared } from "../matching/findings.js";
import { planUpgrades } from "../matching/upgrades/trains.js";
import { MatchCache, upgradeByFixes, Upgrades } from "../matching/upgrades/upgrade.js";
import type { Placement } from "../sbom/placement.js";
import type { JudgedTarget } from "./judge.js";
import { flawKey, lookUpKey, type PlannedUpgrade, type Scan, type ScannedComponent, withoutCopies } from "./result.js";
import { groupBy, sum } from "../common/lists.js";

/** Returns a judged package as a scan reports it. */
export function scannedComponent(judged: JudgedTarget, isSubject: boolean, inGraph?: Placement): ScannedComponent {
  const { lookup, selection, value: findings, doubts, target, undecidedCves } = judged;
  const { purl, name, version, query } = lookup;
  const { locations, direct = inGraph?.direct, dev, dependencyPath = inGraph?.dependencyPath, cpes } = target.component;
  const isRenamed = selection !== null && (selection.name !== name || selection.version !== version);
  return {
    purl,
    name,
    version,
    ecosystem: selection?.label ?? ("kind" in query ? (lookup.ecosystem ?? null) : query.ecosystem.name),
    cpe: target.product && "cpes" in target.product ? cpes?.[0] : undefined,
    locations,
    direct,
    dev,
    dependencyPath,
    subject: isSubject || undefined,
    checkedAs: isRenamed ? { name: selection.name, version: selection.version } : undefined,
    status: matchStatus(judged),
    ...doubtFields(doubts),
    undecided: undecidedCves?.length ? undecidedCves : undefined,
    findings,
  };
}

/** Orders components: the affected ones by their most urgent finding, then those not checked, then the rest. */
export function byConcern(a: ScannedComponent, b: ScannedComponent): number {
  const [left] = a.findings;
  const [right] = b.findings;
  return left && right ? byUrgency(left, right) : MATCH_STATUSES.indexOf(a.status) - MATCH_STATUSES.indexOf(b.status);
}

export function summaryOf(components: readonly ScannedComponent[], notPackages: number): Scan["summary"] {
  const count = (status: ScannedComponent["status"]): number =>
    components.filter((one) => one.status === status).length;
  const flaws = withoutCopies(components).flatMap((component) =>
    component.findings.map((finding) => flawKey(component, finding)),
  );
  return {
    components: components.length,
    affected: count("affected"),
    noMatch: count("no_match"),
    notChecked: count("not_checked"),
    findings: sum(components.map(({ findings }) => findings.length)),
    distinctFindings: new Set(flaws).size,
    notPackages,
  };
}

/** Joins the findings of a package's copies. A finding counts as cleared only if VEX clears it in every copy. */
function findingsOfAnyCopy(lists: Finding[][]): Finding[] {
  const byId = new Map<string, Finding>();
  for (const finding of [...new Set(lists)].flat()) {
    const earlier = byId.get(finding.id);
    if (!earlier || isCleared(earlier.vex)) byId.set(finding.id, finding);
  }
  return [...byId.values()];
}

/**
 * Plans one upgrade for each distinct package. If `onlyIds` has any ids, the plan is asked to clear only the findings
 * that have them.
 */
export function planOf(judged: readonly JudgedTarget[], onlyIds: readonly string[]): PlannedUpgrade[] {
  const asked = new Set(onlyIds.map(foldId));
  const wanted = (finding: Finding): boolean =>
    !isCleared(finding.vex) && (asked.size === 0 || coverageBy(asked, finding) !== "none");
  const described = judged.map((one) => {
    const { findings, ...about } = scannedComponent(one, false);
    const key = `${about.name ?? about.purl ?? ""} ${lookUpKey(about)} ${about.reason ?? ""}`;
    return { key, about, findings, selection: one.selection };
  });

  const matches = new MatchCache();
  const packages = [...groupBy(described, ({ key }) => key).values()].flatMap((copies) =>
    copies.slice(0, 1).map(({ about, selection }) => {
      const findings = findingsOfAnyCopy(copies.map((copy) => copy.findings));
      const upgrades = selection && new Upgrades(selection, findings, wanted, matches);
      return { about, upgrades, fallback: upgradeByFixes(about.version, upgrades ? [] : findings.filter(wanted)) };
    }),
  );
  const plan = planUpgrades(packages.flatMap(({ upgrades }) => upgrades ?? []));
  return packages.map(({ about, upgrades, fallback }) => ({
    ...about,
    ...((upgrades && plan.get(upgrades)) ?? fallback),
  }));
}
