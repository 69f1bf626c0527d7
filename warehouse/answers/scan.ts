import { messageOf } from "../../domain/errors.js";
import { foldId } from "../../domain/ids.js";
import { sum } from "../../domain/lists.js";
import { byUrgency, coverageBy, type Finding, findingOf, groupByAlias } from "../../domain/packages/findings.js";
import { match, select, type Selection } from "../../domain/packages/matcher.js";
import { parsePurl, type Query, queryOfPurl } from "../../domain/packages/query.js";
import { planUpgrade, type Upgrade } from "../../domain/packages/upgrade.js";
import type { Component, Sbom } from "../../domain/sbom/component.js";
import { isCleared, vexMarker, type VexStatement } from "../../domain/sbom/vex.js";
import { catalogueAt, currentCatalogue, type StoredCatalogue } from "./catalogue.js";
import { requireLoaded, type View } from "./coverage.js";
import { type PackageCoverage, packageCoverage } from "./package-coverage.js";

export interface ScannedComponent {
  purl: string | null;
  name: string | null;
  version: string | null;
  ecosystem: string | null;
  /** What was looked up, where that differs: a source package, or a version with its epoch. */
  checkedAs?: { name: string; version: string | null };
  status: "affected" | "no_match" | "not_checked";
  /** Why it was not checked, or for an affected one, why there may be more. */
  reason?: string;
  findings: Finding[];
}

export type PlannedUpgrade = Pick<ScannedComponent, "purl" | "name" | "version" | "ecosystem" | "status" | "reason"> &
  Upgrade;

export interface Scan {
  generation: number;
  sample: boolean;
  date?: string;
  basis?: StoredCatalogue["basis"];
  coverage: PackageCoverage;
  summary: { components: number; affected: number; noMatch: number; notChecked: number; findings: number };
  components: ScannedComponent[];
  plan?: PlannedUpgrade[];
}

export type SbomScan = Pick<Sbom, "format" | "specVersion"> & Scan;

export interface ScanOptions {
  vex?: readonly VexStatement[];
  /** Scans as of this time. */
  at?: string;
  /** Adds an upgrade plan: for every finding, or for those with these ids. */
  plan?: true | readonly string[];
}

/** A component with what to look up for it, or with why there is nothing. */
export interface Target {
  component: Component;
  name: string | null;
  version: string | null;
  query: Query | string;
}

export function targetOf(component: Component): Target {
  let { name, version } = component;
  try {
    if (component.purl === null) throw new Error("it has no purl");
    const purl = parsePurl(component.purl);
    version = purl.version ?? version;
    name ??= purl.name;
    const query = queryOfPurl(purl, component);
    return { component, name: query.ecosystem.filedUnder ? purl.name : query.names[0].name, version, query };
  } catch (error) {
    return { component, name, version, query: messageOf(error) };
  }
}

interface Judgement {
  selection: Selection | null;
  findings: Finding[];
  reason: string | null;
}

function judgeQuery(catalogue: StoredCatalogue, query: Query | string): Judgement {
  const selection = typeof query === "string" ? { reason: query } : select(catalogue, query);
  if ("reason" in selection) return { selection: null, findings: [], reason: selection.reason };
  const { hits, reason } = match(selection, selection.version);
  const findings = groupByAlias(hits).map((group) =>
    findingOf(group, selection.ecosystem.scheme, catalogue.factsOf, catalogue.kevKnown),
  );
  return { selection, findings: findings.sort(byUrgency), reason };
}

const STATUS_ORDER = ["affected", "not_checked", "no_match"];

/** Accounts for every target. The most urgent come first, then those not checked, then the rest in their own order. */
export function scanTargets(
  view: View,
  targets: readonly Target[],
  { vex = [], at, plan }: ScanOptions,
  subject: Sbom["subject"] = [],
): Scan {
  requireLoaded(view, "osv");
  const { snapshot } = view;
  const ecosystems = [...new Set(targets.flatMap(({ query }) => (typeof query === "string" ? [] : [query.ecosystem])))];
  const catalogue = at === undefined ? currentCatalogue(snapshot) : catalogueAt(snapshot, at, ecosystems);
  const markOf = vexMarker(vex, { subject });
  const asked = new Set(Array.isArray(plan) ? plan.map(foldId) : []);
  const wanted = (finding: Finding): boolean =>
    !isCleared(finding.vex) && (asked.size === 0 || coverageBy(asked, finding) !== "none");
  // Many entries mean the same package: repeats, and the binaries of one source.
  const judged = new Map<string, Judgement>();
  const upgrades = new Map<string, PlannedUpgrade>();

  const components = targets.map(({ component, name, version, query }): ScannedComponent => {
    const key =
      typeof query === "string"
        ? query
        : JSON.stringify([query.ecosystem.name, query.stream, query.distro, query.names]);
    const judgement = judged.get(key) ?? judgeQuery(catalogue, query);
    judged.set(key, judgement);
    const { selection, reason } = judgement;
    const findings =
      vex.length === 0
        ? judgement.findings
        : judgement.findings.map((finding) => ({ ...finding, vex: markOf(component, finding) }));
    const status = findings.length > 0 ? "affected" : reason === null ? "no_match" : "not_checked";
    const ecosystem = selection?.label ?? (typeof query === "string" ? null : query.ecosystem.name);
    const renamed = selection !== null && (selection.name !== name || selection.version !== version);
    const checkedAs = renamed ? { name: selection.name, version: selection.version } : undefined;
    const scanned = {
      purl: component.purl,
      name,
      version,
      ecosystem,
      checkedAs,
      status,
      reason: reason ?? undefined,
      findings,
    } as const;
    if (plan && !upgrades.has(`${name ?? ""} ${key}`)) {
      const { findings: _, ...about } = scanned;
      upgrades.set(`${name ?? ""} ${key}`, { ...about, ...planUpgrade(selection, findings, wanted) });
    }
    return scanned;
  });

  components.sort((a, b) => {
    const [[left], [right]] = [a.findings, b.findings];
    return left && right ? byUrgency(left, right) : STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status);
  });
  const count = (status: ScannedComponent["status"]): number =>
    components.filter((component) => component.status === status).length;
  return {
    generation: snapshot.generation,
    sample: snapshot.manifest.sample,
    date: at,
    basis: catalogue.basis,
    coverage: packageCoverage(
      view,
      ecosystems.map(({ name }) => name),
    ),
    summary: {
      components: components.length,
      affected: count("affected"),
      noMatch: count("no_match"),
      notChecked: count("not_checked"),
      findings: sum(components.map(({ findings }) => findings.length)),
    },
    components,
    plan: plan && [...upgrades.values()],
  };
}

export function scanSbom(
  view: View,
  { format, specVersion, components, subject }: Sbom,
  options: ScanOptions,
): SbomScan {
  return { format, specVersion, ...scanTargets(view, components.map(targetOf), options, subject) };
}
