// What a CVE affects and what fixes it, across its records.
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
  /** With its release. Null for a product that a CVE record names, which is in no package ecosystem. */
  ecosystem: string | null;
  name: string;
  vendor?: string;
  ranges: string[];
  /** Lowest first. */
  fixedVersions: string[];
  /** The fixed versions are only the exclusive ends of affected ranges. */
  fixInferred?: true;
  /** Set where the record limits the flaw to these. */
  platforms?: string[];
  /** It is a distribution's build, or another vendor's product that ships the flawed project. */
  downstream?: true;
  /** `cve_list_v5`, `nvd`, `adp`, or advisory ids. */
  statedBy: string[];
}

export interface FixEvidence {
  grade: "confirmed" | "single_source" | "inferred" | "contradicted";
  authors: string[];
}

/** What one author says about one package. */
interface Statement {
  author: string;
  about: AffectedPackage;
}

const MAX_PER_PACKAGE = 20;
/** Bitnami repackages other projects under their own version numbers, so it is no distribution to the matcher. */
const REPACKAGERS = ["Bitnami"];

const isLanguagePackage = ({ ecosystem, downstream }: AffectedPackage): boolean => ecosystem !== null && !downstream;

function nameOf(product: Product): string | null {
  const name = [product.product, product.packageName].find((candidate) => !isPlaceholder(candidate));
  if (!name) return null;
  return isRedistribution(product) && product.packageName ? `${name}: ${product.packageName}` : name;
}

/** The versions that a record's advice names for one of its products: in sentences that name no other. */
function advisedFor(name: string, allNames: readonly string[], solution: string | null): string[] {
  return upgradesInText(solution ?? "").flatMap(({ sentence, versions }) => {
    const named = allNames.filter((other) => sentence.toLowerCase().includes(`${other.toLowerCase()} `));
    return named.length === 0 || named.includes(name) ? versions : [];
  });
}

/** One statement for each product among an author's entries, but for those that it calls unaffected. */
function productStatements(
  products: readonly Product[],
  author: string,
  statedBy: string,
  solution: string | null,
): Statement[] {
  const groups = [...groupBy(products, (product) => `${product.vendor ?? ""} ${nameOf(product) ?? ""}`).values()];
  const allNames = products.flatMap((product) => nameOf(product) ?? []);
  const isCleared = ({ defaultStatus, versions }: Product): boolean =>
    defaultStatus === "unaffected" && !versions.some(({ status, changes }) => status === "affected" || changes);
  return groups.flatMap((entries) => {
    const [first] = entries;
    const name = first && nameOf(first);
    if (!first || !name || entries.every(isCleared)) return [];
    const ranges = readRanges(entries, advisedFor(name, allNames, solution));
    const fixes = ranges?.fixes ?? [];
    const about: AffectedPackage = {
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
    return [{ author, about }];
  });
}

/** The CNA's products. Where it names none of the project's own, NVD's stand in, or else adp's. */
function recordStatements({ cvelist, nvd }: Evidence): Statement[] {
  const solution = cvelist?.solution ?? null;
  const own = productStatements(cvelist?.affected ?? [], authorOfCna(cvelist?.assigner.shortName), "cvelist", solution);
  if (own.some(({ about }) => !about.downstream)) return own;
  const ofNvd = productStatements(nvd?.products ?? [], "nvd", "nvd", solution);
  return [
    ...own,
    ...(ofNvd.length > 0 ? ofNvd : productStatements(cvelist?.adpAffected ?? [], "adp", "adp", solution)),
  ];
}

/** GitHub as a CNA and GitHub's advisory database are one author. */
export function authorOfCna(shortName: string | null | undefined): string {
  return /^github/i.test(shortName ?? "") ? GITHUB : "cna";
}

function advisoryStatement(advisory: Advisory, { ecosystem, name, ranges, versions }: AffectedEntry): Statement[] {
  const { name: ecosystemName, scheme, filedUnder } = splitEcosystem(ecosystem).ecosystem;
  const all = intervalsOf({ ranges }, scheme);
  // Some distributions say "never affected" with a range that is fixed in version 0.
  const intervals = all.filter(({ fixed }) => fixed?.text !== "0");
  if (all.length > 0 && intervals.length === 0) return [];
  const written = ranges.flatMap(({ type, events }) =>
    events.flatMap(([kind, version]) => (kind === "fixed" && type !== "GIT" ? [version] : [])),
  );
  const provider = filedUnder ? ecosystemName : advisory.id.replace(/-.*/, "");
  const about: AffectedPackage = {
    ecosystem,
    name,
    ranges: intervals.length > 0 ? intervals.map(describeInterval) : versions.map((version) => `=${version}`),
    fixedVersions: intervals.length > 0 ? intervals.flatMap(({ fixed }) => fixed?.text ?? []) : written,
    downstream: (filedUnder ?? REPACKAGERS.includes(ecosystemName)) ? true : undefined,
    statedBy: [advisory.id],
  };
  return [{ author: advisory.provider === GITHUB ? GITHUB : provider, about }];
}

function advisoryStatements({ mentions }: Evidence): Statement[] {
  const standing = mentions.filter((mention) => mention.advisory.withdrawnAt === null && describesCve(mention));
  return standing.flatMap(({ advisory }) => advisory.affected.flatMap((entry) => advisoryStatement(advisory, entry)));
}

const authorsOf = (statements: Statement[]): string[] => sortedSet(statements.map(({ author }) => author));

/** The authors of a fixed version that more than one of them names. */
function agreeingAuthors(statements: Statement[]): string[] | undefined {
  const pairs = statements.flatMap((statement) =>
    statement.about.fixedVersions.map((version) => ({ version: version.replace(/^v/, ""), statement })),
  );
  return [...groupBy(pairs, ({ version }) => version).values()]
    .map((same) => authorsOf(same.map(({ statement }) => statement)))
    .find((authors) => authors.length > 1);
}

function gradeFixes(groups: Statement[][]): FixEvidence | null {
  const fixing = groups.map((group) => group.filter(({ about }) => about.fixedVersions.length > 0));
  const all = fixing.flat();
  if (all.length === 0) return null;
  // A distribution's tracker and its notices fix one package in several uploads, which is no disagreement.
  const isDisputed = (group: Statement[]): boolean =>
    authorsOf(group).length > 1 && group.every(({ about }) => isLanguagePackage(about)) && !agreeingAuthors(group);
  const disputed = fixing.find(isDisputed);
  if (disputed) return { grade: "contradicted", authors: authorsOf(disputed) };
  const confirming = agreeingAuthors(
    all.filter(({ about }) => !about.downstream || REPACKAGERS.includes(about.ecosystem ?? "")),
  );
  if (confirming) return { grade: "confirmed", authors: confirming };
  return { grade: all.every(({ about }) => about.fixInferred) ? "inferred" : "single_source", authors: authorsOf(all) };
}

function inVersionOrder(versions: string[], ecosystemName: string | null): string[] {
  const scheme = ecosystemName === null ? undefined : splitEcosystem(ecosystemName).ecosystem.scheme;
  return versions.sort((a, b) => {
    const keys = scheme ? [releaseKey(a, scheme), releaseKey(b, scheme)] : [null];
    return scheme && !keys.includes(null) ? scheme.compare(keys[0], keys[1]) : (compareBounds(a, b) ?? 0);
  });
}

function merged(group: Statement[]): AffectedPackage[] {
  const joined = (field: "ranges" | "fixedVersions" | "statedBy"): string[] => [
    ...new Set(group.flatMap(({ about }) => about[field])),
  ];
  return group.slice(0, 1).map(({ about }) => ({
    ...about,
    ranges: joined("ranges").slice(0, MAX_PER_PACKAGE),
    fixedVersions: inVersionOrder(joined("fixedVersions"), about.ecosystem).slice(-MAX_PER_PACKAGE),
    statedBy: joined("statedBy").slice(0, MAX_PER_PACKAGE),
  }));
}

/** Orders the project's own packages and products first. Of the builds of others, those of the project lead, newest release first. */
function upstreamFirst(packages: AffectedPackage[]): AffectedPackage[] {
  const own = packages.filter(({ downstream }) => !downstream);
  const ownNames = new Set(own.map(({ name }) => name.toLowerCase()));
  const isOfProject = ({ name }: AffectedPackage): number =>
    Number(ownNames.has(name.toLowerCase().replace(/.*: /, "")));
  const distributionOf = ({ ecosystem }: AffectedPackage): string => ecosystem?.replace(/:.*/, "") ?? "~";
  const builds = packages
    .filter(({ downstream }) => downstream)
    .sort(
      (a, b) =>
        isOfProject(b) - isOfProject(a) ||
        compareText(distributionOf(a), distributionOf(b)) ||
        (b.ecosystem ?? "").localeCompare(a.ecosystem ?? "", "en", { numeric: true }),
    );
  return [...own.filter(isLanguagePackage), ...own.filter((one) => !isLanguagePackage(one)), ...builds];
}

export function affectedBy(evidence: Evidence): { packages: AffectedPackage[]; fix: FixEvidence | null } {
  const statements = [...advisoryStatements(evidence), ...recordStatements(evidence)];
  const groups = [
    ...groupBy(statements, ({ about }) => `${about.ecosystem ?? ""} ${about.vendor ?? ""} ${about.name}`).values(),
  ];
  return { packages: upstreamFirst(groups.flatMap(merged)), fix: gradeFixes(groups) };
}

const MAX_FIXES = 25;

export function fixedVersionsOf(packages: readonly AffectedPackage[]): string[] {
  return [...new Set(packages.flatMap(({ fixedVersions }) => fixedVersions))].slice(0, MAX_FIXES);
}
