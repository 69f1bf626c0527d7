// Lists the packages and products that a CVE affects, with their ranges and fixes, from its records and advisories. It
// also grades how well their authors agree on a fix.
import type { Advisory, AffectedEntry, Product } from "../claims/claims.js";
import { GITHUB } from "../claims/providers.js";
import { compareText, groupBy, sortedSet } from "../common/lists.js";
import { splitEcosystem } from "../matching/ecosystems/ecosystems.js";
import { releaseKey } from "../matching/ranges/bounds.js";
import { describeInterval, intervalsOf } from "../matching/ranges/intervals.js";
import { describesCve, type Evidence } from "./evidence.js";
import { isPlaceholder, isRedistribution } from "./products.js";
import { describeRanges, readRanges } from "./ranges.js";
import { compareBounds } from "./spans.js";
import { upgradesInText } from "./version-text.js";

export interface AffectedPackage {
  /** The ecosystem with its release, or null for a product that a CVE record names. */
  ecosystem: string | null;
  name: string;
  vendor?: string;
  ranges: string[];
  /** Lowest first. */
  fixedVersions: string[];
  /** True when the fixed versions are only the exclusive ends of affected ranges. */
  fixInferred?: true;
  /** The platforms that the record limits the flaw to, if it does. */
  platforms?: string[];
  /** True for a distribution's build, and for another vendor's product that ships the flawed project. */
  downstream?: true;
  /** Where it is stated: `cvelist`, `nvd`, `adp`, or the ids of advisories. */
  statedBy: string[];
}

export interface FixEvidence {
  grade: "confirmed" | "single_source" | "inferred" | "contradicted";
  authors: string[];
}

/** What one author says about one package. */
interface Statement {
  author: string;
  pkg: AffectedPackage;
}

const MAX_PER_PACKAGE = 20;
/**
 * The ecosystems that repackage other projects under those projects' own version numbers. They are downstream, although
 * the matcher does not treat them as distributions.
 */
const REPACKAGERS = ["Bitnami"];

const isLanguagePackage = ({ ecosystem, downstream }: AffectedPackage): boolean => ecosystem !== null && !downstream;

function nameOf(product: Product): string | null {
  const name = [product.product, product.packageName].find((candidate) => !isPlaceholder(candidate));
  if (!name) return null;
  return isRedistribution(product) && product.packageName ? `${name}: ${product.packageName}` : name;
}

/** Returns the versions that a record's advice gives for one product, skipping sentences that name only others. */
function advisedVersions(name: string, allNames: readonly string[], solution: string | null): string[] {
  return upgradesInText(solution ?? "").flatMap(({ sentence, versions }) => {
    const named = allNames.filter((other) => sentence.toLowerCase().includes(`${other.toLowerCase()} `));
    return named.length === 0 || named.includes(name) ? versions : [];
  });
}

function isUnaffected({ defaultStatus, versions }: Product): boolean {
  return defaultStatus === "unaffected" && !versions.some(({ status, changes }) => status === "affected" || changes);
}

/** Merges the entries for one product. Returns null if it has no name, or if all of them call it unaffected. */
function describeProduct(
  entries: Product[],
  statedBy: string,
  advisedFor: (name: string) => string[],
): AffectedPackage | null {
  const [first] = entries;
  const name = first && nameOf(first);
  if (!first || !name || entries.every(isUnaffected)) return null;
  const ranges = readRanges(entries, advisedFor(name));
  const fixes = ranges?.fixes ?? [];
  return {
    ecosystem: null,
    name,
    vendor: isPlaceholder(first.vendor) ? undefined : (first.vendor ?? undefined),
    ranges: ranges ? describeRanges(ranges) : [],
    fixedVersions: fixes.map(({ version }) => version),
    fixInferred: fixes.length > 0 && !fixes.some(({ isStated }) => isStated) ? true : undefined,
    platforms: ranges?.platforms?.slice(0, MAX_PER_PACKAGE),
    downstream: entries.some(isRedistribution) || first.listedLater ? true : undefined,
    statedBy: [statedBy],
  };
}

/** Returns a statement for each affected product among one author's entries. `advice` is the record's solution. */
function productStatements(
  products: readonly Product[],
  author: string,
  statedBy: string,
  advice: string | null,
): Statement[] {
  const byProduct = groupBy(products, (product) => `${product.vendor ?? ""} ${nameOf(product) ?? ""}`);
  const allNames = products.flatMap((product) => nameOf(product) ?? []);
  return [...byProduct.values()].flatMap((entries) => {
    const pkg = describeProduct(entries, statedBy, (name) => advisedVersions(name, allNames, advice));
    return pkg ? [{ author, pkg }] : [];
  });
}

/** Returns the CNA's statements. If it names only downstream products, or none, NVD's are added, or else the ADP's. */
function recordStatements({ cvelist, nvd }: Evidence): Statement[] {
  const advice = cvelist?.solution ?? null;
  const cna = authorOfCna(cvelist?.assigner.shortName);
  const fromCna = productStatements(cvelist?.affected ?? [], cna, "cvelist", advice);
  if (fromCna.some(({ pkg }) => !pkg.downstream)) return fromCna;
  const fromNvd = productStatements(nvd?.products ?? [], "nvd", "nvd", advice);
  if (fromNvd.length > 0) return [...fromCna, ...fromNvd];
  return [...fromCna, ...productStatements(cvelist?.adpAffected ?? [], "adp", "adp", advice)];
}

/** Returns the author that a CNA counts as. GitHub as a CNA and GitHub's advisory database are one author. */
export function authorOfCna(shortName: string | null | undefined): string {
  return /^github/i.test(shortName ?? "") ? GITHUB : "cna";
}

/** Returns the versions of the `fixed` events as they are written, for ranges that give no intervals. */
function fixedEvents(ranges: AffectedEntry["ranges"]): string[] {
  const events = ranges.filter(({ type }) => type !== "GIT").flatMap((range) => range.events);
  return events.filter(([kind]) => kind === "fixed").map(([, version]) => version);
}

function advisoryStatement(advisory: Advisory, { ecosystem, name, ranges, versions }: AffectedEntry): Statement[] {
  const { name: ecosystemName, scheme, filedUnder } = splitEcosystem(ecosystem).ecosystem;
  const all = intervalsOf({ ranges }, scheme);
  // Some distributions say "never affected" with a range that is fixed in version 0.
  const intervals = all.filter(({ fixed }) => fixed?.text !== "0");
  if (all.length > 0 && intervals.length === 0) return [];
  const provider = filedUnder ? ecosystemName : advisory.id.replace(/-.*/, "");
  const pkg: AffectedPackage = {
    ecosystem,
    name,
    ranges: intervals.length > 0 ? intervals.map(describeInterval) : versions.map((version) => `=${version}`),
    fixedVersions: intervals.length > 0 ? intervals.flatMap(({ fixed }) => fixed?.text ?? []) : fixedEvents(ranges),
    downstream: (filedUnder ?? REPACKAGERS.includes(ecosystemName)) ? true : undefined,
    statedBy: [advisory.id],
  };
  return [{ author: advisory.provider === GITHUB ? GITHUB : provider, pkg }];
}

function advisoryStatements({ mentions }: Evidence): Statement[] {
  // Vendors' own advisories have a table of their own.
  const isStanding = ({ withdrawnAt, publisher }: Advisory): boolean => withdrawnAt === null && publisher === undefined;
  const active = mentions.filter((mention) => isStanding(mention.advisory) && describesCve(mention));
  return active.flatMap(({ advisory }) => advisory.affected.flatMap((entry) => advisoryStatement(advisory, entry)));
}

const authorsOf = (statements: Statement[]): string[] => sortedSet(statements.map(({ author }) => author));

/** Finds the first fixed version that several authors name, and returns those authors. */
function agreeingAuthors(statements: Statement[]): string[] | undefined {
  const pairs = statements.flatMap((statement) =>
    statement.pkg.fixedVersions.map((version) => ({ version: version.replace(/^v/, ""), statement })),
  );
  return [...groupBy(pairs, ({ version }) => version).values()]
    .map((same) => authorsOf(same.map(({ statement }) => statement)))
    .find((authors) => authors.length > 1);
}

/**
 * Tells whether several authors name fixes for one package, and no two agree. It holds only for language packages: a
 * distribution's tracker and its notices fix one package in several uploads, which is no disagreement.
 */
function isDisputed(statements: Statement[]): boolean {
  if (authorsOf(statements).length < 2) return false;
  return statements.every(({ pkg }) => isLanguagePackage(pkg)) && !agreeingAuthors(statements);
}

function usesUpstreamVersions({ pkg }: Statement): boolean {
  return !pkg.downstream || REPACKAGERS.includes(pkg.ecosystem ?? "");
}

/** Grades the evidence for a fix, from the statements about each package. Returns null if none names a fix. */
function gradeFixes(byPackage: Statement[][]): FixEvidence | null {
  const withFixes = byPackage.map((statements) => statements.filter(({ pkg }) => pkg.fixedVersions.length > 0));
  const all = withFixes.flat();
  if (all.length === 0) return null;
  const disputed = withFixes.find(isDisputed);
  if (disputed) return { grade: "contradicted", authors: authorsOf(disputed) };
  const confirming = agreeingAuthors(all.filter(usesUpstreamVersions));
  if (confirming) return { grade: "confirmed", authors: confirming };
  return { grade: all.every(({ pkg }) => pkg.fixInferred) ? "inferred" : "single_source", authors: authorsOf(all) };
}

/** Sorts versions by their ecosystem's scheme where it can read them, and otherwise as upstream versions. */
function inVersionOrder(versions: string[], ecosystemName: string | null): string[] {
  const scheme = ecosystemName === null ? undefined : splitEcosystem(ecosystemName).ecosystem.scheme;
  return versions.sort((a, b) => {
    const keyA = scheme ? releaseKey(a, scheme) : null;
    const keyB = scheme ? releaseKey(b, scheme) : null;
    return scheme && keyA !== null && keyB !== null ? scheme.compare(keyA, keyB) : (compareBounds(a, b) ?? 0);
  });
}

/** Merges the statements about one package. The first one gives all the fields that are not joined. */
function mergeStatements(group: Statement[]): AffectedPackage[] {
  const joined = (field: "ranges" | "fixedVersions" | "statedBy"): string[] => [
    ...new Set(group.flatMap(({ pkg }) => pkg[field])),
  ];
  return group.slice(0, 1).map(({ pkg }) => ({
    ...pkg,
    ranges: joined("ranges").slice(0, MAX_PER_PACKAGE),
    fixedVersions: inVersionOrder(joined("fixedVersions"), pkg.ecosystem).slice(-MAX_PER_PACKAGE),
    statedBy: joined("statedBy").slice(0, MAX_PER_PACKAGE),
  }));
}

const numericOrder = new Intl.Collator("en", { numeric: true });
const compareReleases = (a: string, b: string): number => (a === b ? 0 : numericOrder.compare(a, b));

/**
 * Puts the project's own language packages first, then its own products, then downstream builds. Among those, the ones
 * with the project's name come first, and then they are sorted by distribution, newest release first.
 */
function upstreamFirst(packages: AffectedPackage[]): AffectedPackage[] {
  const own = packages.filter(({ downstream }) => !downstream);
  const ownNames = new Set(own.map(({ name }) => name.toLowerCase()));
  const hasOwnName = ({ name }: AffectedPackage): number =>
    Number(ownNames.has(name.toLowerCase().replace(/.*: /, "")));
  const distributionOf = ({ ecosystem }: AffectedPackage): string => ecosystem?.replace(/:.*/, "") ?? "~";
  // A kernel's flaw has hundreds of builds, so what they are sorted by is worked out once for each.
  const builds = packages
    .filter(({ downstream }) => downstream)
    .map((pkg) => ({ pkg, ownName: hasOwnName(pkg), distribution: distributionOf(pkg), release: pkg.ecosystem ?? "" }))
    .sort(
      (a, b) =>
        b.ownName - a.ownName || compareText(a.distribution, b.distribution) || compareReleases(b.release, a.release),
    )
    .map(({ pkg }) => pkg);
  return [...own.filter(isLanguagePackage), ...own.filter((one) => !isLanguagePackage(one)), ...builds];
}

export function affectedBy(evidence: Evidence): { packages: AffectedPackage[]; fix: FixEvidence | null } {
  const statements = [...advisoryStatements(evidence), ...recordStatements(evidence)];
  const packageKey = ({ pkg }: Statement): string => `${pkg.ecosystem ?? ""} ${pkg.vendor ?? ""} ${pkg.name}`;
  const byPackage = [...groupBy(statements, packageKey).values()];
  return { packages: upstreamFirst(byPackage.flatMap(mergeStatements)), fix: gradeFixes(byPackage) };
}

const MAX_FIXES = 25;

export function fixedVersionsOf(packages: readonly AffectedPackage[]): string[] {
  return [...new Set(packages.flatMap(({ fixedVersions }) => fixedVersions))].slice(0, MAX_FIXES);
}
