// Scans an SBOM, or a list of packages, against the store.
import { sum } from "../../domain/common/lists.js";
import type { Known } from "../../domain/coverage/doubt.js";
import { VexApplier } from "../../domain/policy/vex/apply.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import type { Sbom } from "../../domain/sbom/component.js";
import { type JudgedTarget, judgeTargets } from "../../domain/scan/judge.js";
import { byConcern, planOf, scannedComponent, summaryOf } from "../../domain/scan/report.js";
import type { SbomScan, Scan } from "../../domain/scan/result.js";
import { type ScanTarget, targetOf, withSubjectListed } from "../../domain/scan/targets.js";
import type { Dataset } from "../../warehouse/datasets/dataset.js";
import { LINKS } from "../../warehouse/datasets/links.js";
import { RECORDS, TIMELINES } from "../../warehouse/ledger/datasets.js";
import { HISTORY } from "../cves/stored/datasets.js";
import { EPSS_INDEX } from "../exploitation/datasets.js";
import { advisoryIndexAt, currentAdvisoryIndex } from "../packages/advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "../packages/coverage.js";
import { PACKAGES } from "../packages/stored/datasets.js";
import { type ReadContext, requireAdvisories } from "../status/coverage.js";

export interface ScanOptions {
  vex?: readonly VexStatement[];
  /** Scans as of this time. */
  at?: string;
  /** Adds an upgrade plan: for every finding, or for those with these ids. */
  plan?: true | readonly string[];
}

/** Returns the datasets that a scan reads. The records are most of a store, and only a scan of the past needs them. */
export function datasetsToScan({ at }: Pick<ScanOptions, "at">): Dataset[] {
  return [PACKAGES, LINKS, HISTORY, TIMELINES, EPSS_INDEX, ...(at === undefined ? [] : [RECORDS])];
}

type Inventory = Omit<Sbom, "format" | "specVersion">;

/** Every package's judgement with its VEX marks, and the doubts on the scan as a whole. */
interface Judged extends Known<JudgedTarget[]>, Pick<Scan, "basis" | "coverage" | "unappliedVex"> {}

function judge(
  context: ReadContext,
  targets: readonly ScanTarget[],
  inventory: Inventory,
  { vex = [], at }: ScanOptions,
): Judged {
  requireAdvisories(context);
  const { generation } = context;
  const queries = targets.flatMap(({ lookups }) => lookups.map(({ query }) => query));
  const ecosystems = [...new Set(queries.flatMap((query) => ("kind" in query ? [] : [query.ecosystem])))];
  const index = at === undefined ? currentAdvisoryIndex(generation) : advisoryIndexAt(generation, at, ecosystems);
  const applier = vex.length > 0 ? new VexApplier(vex, inventory) : null;
  const marked = judgeTargets(index, targets).map((one) =>
    applier ? { ...one, value: applier.mark(one.target.component, one.value) } : one,
  );
  const coverage = packageCoverage(
    context,
    ecosystems.map(({ name }) => name),
  );
  const doubts = doubtsOnEcosystems(generation, coverage);
  return { value: marked, doubts, basis: index.basis, coverage, unappliedVex: applier?.unapplied() };
}

function scan(context: ReadContext, targets: readonly ScanTarget[], inventory: Inventory, options: ScanOptions): Scan {
  const { value: judged, doubts, basis, coverage, unappliedVex } = judge(context, targets, inventory, options);
  const subjects = new Set<unknown>(inventory.subject);
  const components = judged.map((one) => scannedComponent(one, subjects.has(one.target.component))).sort(byConcern);
  const notPackages = inventory.components.flatMap(({ purl, name, version, notPackage: kind }) =>
    kind ? [{ purl, name, version, kind }] : [],
  );
  return {
    generation: context.generation.number,
    sample: context.generation.manifest.sample,
    date: options.at,
    basis,
    coverage,
    doubts,
    summary: summaryOf(components, notPackages.length),
    components,
    notPackages,
    unappliedVex,
    plan: options.plan && planOf(judged, options.plan === true ? [] : options.plan),
  };
}

const packagesOf = ({ components }: Sbom): ScanTarget[] =>
  components.filter(({ notPackage }) => !notPackage).map(targetOf);

/** Scans packages that come from no document. */
export function scanTargets(context: ReadContext, targets: readonly ScanTarget[], options: ScanOptions = {}): Scan {
  return scan(context, targets, { components: targets.map(({ component }) => component), subject: [] }, options);
}

/** Accounts for every entry of an SBOM. */
export function scanSbom(context: ReadContext, document: Sbom, options: ScanOptions): SbomScan {
  const sbom = withSubjectListed(document);
  return { format: sbom.format, specVersion: sbom.specVersion, ...scan(context, packagesOf(sbom), sbom, options) };
}

/** The judgements behind `scanSbom`, for a question about one flaw. */
export function judgeSbom(context: ReadContext, document: Sbom, options: ScanOptions): Known<JudgedTarget[]> {
  const sbom = withSubjectListed(document);
  return judge(context, packagesOf(sbom), sbom, options);
}

/** Returns the upgrade plan of a scan that was made with one, and a summary of it. */
export function upgradePlanOf({ generation, sample, coverage, doubts, plan: upgrades = [] }: Scan) {
  const summary = {
    packages: upgrades.length,
    upgrades: upgrades.filter(({ target }) => target !== null).length,
    major: upgrades.filter(({ crossesMajor }) => crossesMajor).length,
    unfixable: sum(upgrades.map(({ unfixable }) => unfixable.length)),
    notChecked: upgrades.filter(({ status }) => status === "not_checked").length,
  };
  return { generation, sample, coverage, doubts, summary, packages: upgrades };
}
