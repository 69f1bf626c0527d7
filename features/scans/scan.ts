// Scans SBOMs, lock files or a list of packages against the store.
import { sum } from "../../domain/common/lists.js";
import { distinctDoubts, doubt, type Doubt, type Known } from "../../domain/coverage/doubt.js";
import type { Query } from "../../domain/matching/ecosystems/identity.js";
import { type UnappliedStatement, VexApplier } from "../../domain/policy/vex/apply.js";
import type { VexStatement } from "../../domain/policy/vex/statement.js";
import type { Component, Inventory, Sbom } from "../../domain/sbom/component.js";
import { placementsIn } from "../../domain/sbom/sbom-placement.js";
import { type JudgedTarget, judgeTargets } from "../../domain/scan/judge.js";
import { byConcern, planOf, scannedComponent, summaryOf } from "../../domain/scan/report.js";
import type { FilesScan, SbomScan, Scan } from "../../domain/scan/result.js";
import { type ScanTarget, targetOf, withSubjectListed } from "../../domain/scan/targets.js";
import type { Dataset } from "../../warehouse/datasets/dataset.js";
import { LINKS } from "../../warehouse/datasets/links.js";
import { RECORDS, TIMELINES } from "../../warehouse/ledger/datasets.js";
import { HISTORY } from "../cves/stored/datasets.js";
import { EPSS_INDEX } from "../exploitation/datasets.js";
import { ATTRIBUTES, MAPPING_INDEX, PRECEDENTS } from "../nixpkgs/datasets.js";
import { advisoryIndexAt } from "../history/advisory-index.js";
import { UPSTREAM_PACKS } from "../history/datasets.js";
import { loadScoresAt, type ScoresOfDay } from "../history/epss.js";
import { currentAdvisoryIndex } from "../packages/advisory-index.js";
import { doubtsOnEcosystems, packageCoverage } from "../packages/coverage.js";
import { PACKAGES } from "../packages/stored/datasets.js";
import { describeCoverage, type ReadContext, requireAdvisories, wasLoaded } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import type { Inputs } from "./inputs/read.js";
import { productJudge, sourcesFor } from "./products/judge.js";
import { iso } from "../../domain/common/time.js";
import { releaseOfBranch } from "../../domain/scan/releases-in-use.js";
import { doubtOnRelease, SUPPORT, withEndOfLife } from "./end-of-life.js";

export interface ScanOptions {
  vex?: readonly VexStatement[];
  /** Scans as of this time. */
  at?: string;
  /** The EPSS scores of that time. */
  scores?: ScoresOfDay | null;
  /** Adds an upgrade plan: for every finding, or for those with these ids. */
  plan?: true | readonly string[];
  /** Leaves out the packages that only development needs. */
  omitDev?: boolean;
  /** Judges a CPE or a Nix package by these CVEs alone. */
  onlyCves?: ReadonlySet<string>;
}

/** Returns the options with the EPSS scores of their time, which a scan of the past must load beforehand. */
export async function withScoresOfTheDay<Options extends ScanOptions>(
  { generation }: ReadContext,
  options: Options,
): Promise<Options> {
  return options.at === undefined ? options : { ...options, scores: await loadScoresAt(generation, options.at) };
}

/** An inventory, with what to look up for each of its packages. VEX statements apply within one inventory. */
interface Part {
  inventory: Inventory;
  targets: readonly ScanTarget[];
}

function partOf(inventory: Inventory, { omitDev }: ScanOptions): Part {
  const packages = inventory.components.filter(({ notPackage, dev }) => !notPackage && !(omitDev && dev));
  return { inventory, targets: packages.map(targetOf) };
}

/**
 * Returns the datasets that a scan reads. The records are most of a store, so they are fetched only for a scan of the
 * past, of a CPE or of Nix.
 */
export function datasetsToScan(inventories: readonly Inventory[], { at }: Pick<ScanOptions, "at">): Dataset[] {
  const components = inventories.flatMap((inventory) => inventory.components);
  const mayBeProducts = components.filter(({ purl, cpes }) => cpes ?? /^pkg:nix\//i.test(purl ?? ""));
  const products = mayBeProducts.flatMap((component) => targetOf(component).product ?? []);
  const forNix = products.some((query) => "nix" in query) ? [ATTRIBUTES, PRECEDENTS, MAPPING_INDEX] : [];
  const records = at !== undefined || products.length > 0 ? [RECORDS] : [];
  return [
    PACKAGES,
    LINKS,
    HISTORY,
    TIMELINES,
    EPSS_INDEX,
    SUPPORT,
    ...records,
    ...forNix,
    ...(at === undefined ? [] : UPSTREAM_PACKS),
  ];
}

const PRODUCTS_AS_TODAY = doubt(
  "no_history",
  "CPEs and Nix packages are judged by today's CVE records and their publication dates",
);

/** Red Hat files a flaw without a fix under its source package, so an SBOM that names no source package misses some. */
function doubtOnBareBinaries({ generation }: ReadContext, queries: readonly (Query | Doubt)[]): Doubt[] {
  const ofRedHat = queries.flatMap((query) => ("kind" in query || query.ecosystem.name !== "Red Hat" ? [] : [query]));
  const lacksSources = ofRedHat.length > 0 && ofRedHat.every(({ naming }) => naming === "binary");
  if (!lacksSources || !wasLoaded(generation.manifest, "redhat")) return [];
  return [
    doubt(
      "partial_coverage",
      "Red Hat files its unfixed flaws by source package, and none is given, so some may be missed",
    ),
  ];
}

/** Every package's judgement with its VEX marks, and the doubts on the scan as a whole. */
interface Judged extends Known<JudgedTarget[]>, Pick<Scan, "basis" | "basisBySource" | "coverage" | "unappliedVex"> {}

function judge(context: ReadContext, parts: readonly Part[], { vex = [], at, scores, onlyCves }: ScanOptions): Judged {
  const { generation } = context;
  const targets = parts.flatMap((part) => part.targets);
  const productSources = new Set(targets.flatMap(({ product }) => (product ? sourcesFor(product) : [])));
  if (productSources.size === 0) requireAdvisories(context);
  const queries = targets.flatMap(({ lookups }) => lookups.map(({ query }) => query));
  const ecosystems = [...new Set(queries.flatMap((query) => ("kind" in query ? [] : [query.ecosystem])))];
  const past = at === undefined ? undefined : advisoryIndexAt(generation, at, ecosystems, scores);
  const index = past ?? currentAdvisoryIndex(generation);

  const unapplied: UnappliedStatement[][] = [];
  const ofReleases: Doubt[] = [];
  const marked = parts.flatMap(({ inventory, targets: own }) => {
    const byAdvisories = judgeTargets(index, own, productJudge(context, inventory, { facts: index, at, onlyCves }));
    const { value: judged, doubts } = withEndOfLife(generation, inventory, byAdvisories, at ?? iso(context.now));
    ofReleases.push(...doubts);
    if (vex.length === 0) return judged;
    const applier = new VexApplier(vex, inventory);
    const withMarks = judged.map((one) => ({ ...one, value: applier.mark(one.target.component, one.value) }));
    unapplied.push(applier.unapplied());
    return withMarks;
  });
  const ofPackages = packageCoverage(
    context,
    ecosystems.map(({ name }) => name),
  );
  const sources = {
    ...ofPackages.sources,
    ...describeCoverage(context, [
      ...productSources,
      ...(wasLoaded(generation.manifest, "endoflife") ? ["endoflife"] : []),
    ]),
  };
  const coverage = { ...ofPackages, sources };
  const { basis, basisBySource, doubts = [] } = past?.describe() ?? {};
  // CVE records are judged as they are today, and left out by their publication dates.
  const byPublication = past && productSources.size > 0 ? [...productSources].map(wireName) : [];
  return {
    value: marked,
    doubts: [
      ...doubtsOnEcosystems(generation, coverage),
      ...doubts,
      ...distinctDoubts(ofReleases),
      ...doubtOnBareBinaries(context, queries),
      ...(byPublication.length > 0 ? [PRODUCTS_AS_TODAY] : []),
    ],
    basis: byPublication.length > 0 && basis === "observed" ? "published_dates" : basis,
    basisBySource: basisBySource && {
      ...basisBySource,
      ...Object.fromEntries(byPublication.map((name) => [name, "published_dates"])),
    },
    coverage,
    unappliedVex: vex.length > 0 ? unapplied.flat() : undefined,
  };
}

function scan(context: ReadContext, parts: readonly Part[], options: ScanOptions): Scan {
  const { value: judged, doubts, basis, basisBySource, coverage, unappliedVex } = judge(context, parts, options);
  const subjects = new Set<unknown>(parts.flatMap(({ inventory }) => inventory.subject));
  const placements = new Map(
    parts.flatMap(({ inventory, targets }) => {
      const placementOf = placementsIn(inventory);
      return targets.map(({ component }) => [component, placementOf(component)]);
    }),
  );
  const components = judged.map((one) => {
    const { component } = one.target;
    return scannedComponent(one, subjects.has(component), placements.get(component));
  });
  const entries = parts.flatMap(({ inventory }) => inventory.components);
  const notPackages = entries.flatMap(({ purl, name, version, notPackage: kind }) =>
    kind ? [{ purl, name, version, kind }] : [],
  );
  const omitted = options.omitDev ? entries.filter(({ dev, notPackage }) => dev && !notPackage).length : undefined;
  return {
    generation: context.generation.number,
    sample: context.generation.manifest.sample,
    date: options.at,
    basis,
    basisBySource,
    epssDate: options.scores?.date,
    coverage,
    doubts,
    summary: { ...summaryOf(components, notPackages.length), omitted },
    components: components.sort(byConcern),
    notPackages,
    unappliedVex,
    plan: options.plan && planOf(judged, options.plan === true ? [] : options.plan),
  };
}

/** Scans packages that come from no document. `beside` are further components that they are found together with. */
export function scanTargets(
  context: ReadContext,
  targets: readonly ScanTarget[],
  options: ScanOptions = {},
  beside: Inventory["components"] = [],
): Scan {
  const components = [...targets.map(({ component }) => component), ...beside];
  return scan(context, [{ inventory: { components, subject: [] }, targets }], options);
}

/** Accounts for every entry of an SBOM. */
export function scanSbom(context: ReadContext, document: Sbom, options: ScanOptions): SbomScan {
  const sbom = withSubjectListed(document);
  return { format: sbom.format, specVersion: sbom.specVersion, ...scan(context, [partOf(sbom, options)], options) };
}

/** Accounts for every file of a scan, and for every entry in them. */
export function scanInputs(context: ReadContext, inputs: Inputs, options: ScanOptions): FilesScan {
  const { format, specVersion, inventories, files } = inputs;
  const parts = inventories.map((inventory) => partOf(inventory, options));
  const scanned = scan(context, parts, { ...options, vex: [...inputs.vex, ...(options.vex ?? [])] });
  const pins = files.flatMap((file) => file.pins ?? []);
  const time = options.at ?? iso(context.now);
  const ofPins = pins.flatMap(
    ({ release }) => doubtOnRelease(context.generation, releaseOfBranch(release), time) ?? [],
  );
  return {
    format,
    specVersion,
    files,
    ...scanned,
    doubts: [...inputs.doubts, ...scanned.doubts, ...distinctDoubts(ofPins)],
  };
}

/** The judgements behind `scanSbom`, for a question about one flaw. */
export function judgeSbom(context: ReadContext, document: Sbom, options: ScanOptions): Known<JudgedTarget[]> {
  return judge(context, [partOf(withSubjectListed(document), options)], options);
}

/** Judges only some entries of some inventories, for a question about one flaw. */
export function judgeForFlaw(
  context: ReadContext,
  inventories: readonly Inventory[],
  isWanted: (component: Component) => boolean,
  options: ScanOptions,
): JudgedTarget[] {
  const parts = inventories.map((inventory) => ({
    inventory,
    targets: inventory.components.filter(isWanted).map(targetOf),
  }));
  return judge(context, parts, options).value;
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
