// Scans an SBOM, or a list of packages, against the store.
import type { Known } from "../../domain/coverage/doubt.js";
import { VexApplier } from "../../domain/policy/vex/apply.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import type { Sbom } from "../../domain/sbom/component.js";
import { type JudgedTarget, judgeTargets } from "../../domain/scan/judge.js";
import { byConcern, planOf, scannedComponent, summaryOf } from "../../domain/scan/report.js";
import type { SbomScan, Scan } from "../../domain/scan/result.js";
import { type ScanTarget, targetOf, withSubjectListed } from "../../domain/scan/targets.js";
import { advisoryIndexAt, currentAdvisoryIndex } from "../packages/advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "../packages/coverage.js";
import { type ReadContext, requireLoaded } from "../status/coverage.js";

export interface ScanOptions {
  vex?: readonly VexStatement[];
  /** Scans as of this time. */
  at?: string;
  /** Adds an upgrade plan: for every finding, or for those with these ids. */
  plan?: true | readonly string[];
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
  requireLoaded(context, "osv");
  const { generation } = context;
  const queries = targets.flatMap(({ lookups }) => lookups.map(({ query }) => query));
  const ecosystems = [...new Set(queries.flatMap((query) => ("kind" in query ? [] : [query.ecosystem])))];
  const catalogue = at === undefined ? currentAdvisoryIndex(generation) : advisoryIndexAt(generation, at, ecosystems);
  const applier = vex.length > 0 ? new VexApplier(vex, inventory) : null;
  const marked = judgeTargets(catalogue, targets).map((one) => {
    if (!applier) return one;
    return {
      ...one,
      value: one.value.map((finding) => ({ ...finding, vex: applier.markOf(one.target.component, finding) })),
    };
  });
  const coverage = packageCoverage(
    context,
    ecosystems.map(({ name }) => name),
  );
  const doubts = doubtsOnEcosystems(generation, coverage);
  return { value: marked, doubts, basis: catalogue.basis, coverage, unappliedVex: applier?.unapplied() };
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
