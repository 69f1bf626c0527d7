// What a CVE affects and what fixes it, across its records.
import { groupBy, sortedSet } from "../lists.js";
import { splitEcosystem } from "../packages/ecosystems.js";
import { describeInterval, intervalsOf } from "../packages/intervals.js";
import { isUpstreamVersion } from "../versions/upstream.js";
import { recordKey } from "../wire-names.js";
import { describesCve, type Evidence } from "./evidence.js";
import { describeSpan, isPlaceholder, isRedistribution, spansOf } from "./spans.js";

export interface AffectedPackage {
  /** With its release. Null for a product that a CVE record names, which is in no package ecosystem. */
  ecosystem: string | null;
  name: string;
  vendor?: string;
  ranges: string[];
  fixedVersions: string[];
  /** The fixed versions are only the exclusive ends of affected ranges. */
  fixInferred?: true;
  /** `cve_list_v5`, or advisory ids. */
  statedBy: string[];
}

export interface FixEvidence {
  grade: "confirmed" | "single_source" | "inferred" | "contradicted";
  authors: string[];
}

interface Statement {
  author: string;
  /** 0 for a language package, 1 for a product, 2 for a distribution's build. */
  rank: number;
  about: AffectedPackage;
}

const MAX_PER_PACKAGE = 20;

function productStatements({ cvelist }: Evidence): Statement[] {
  return (cvelist?.affected ?? []).flatMap((product) => {
    const name = [product.product, product.packageName].find((candidate) => !isPlaceholder(candidate));
    const spans = spansOf(product).filter(({ unreadable }) => !unreadable);
    const affected = spans.filter(({ status }) => status === "affected");
    const cleared =
      product.defaultStatus === "unaffected" && !product.versions.some(({ status }) => status === "affected");
    if (!name || cleared) return [];
    const stated = spans.flatMap(({ status, from }) => (status === "unaffected" && from !== undefined ? [from] : []));
    const bounds = affected.flatMap(({ to, toIncluded }) =>
      to !== undefined && !toIncluded && isUpstreamVersion(to) ? [to] : [],
    );
    const about: AffectedPackage = {
      ecosystem: null,
      name: isRedistribution(product) && product.packageName ? `${name}: ${product.packageName}` : name,
      vendor: isPlaceholder(product.vendor) ? undefined : (product.vendor ?? undefined),
      ranges: product.defaultStatus === "affected" ? ["all but the fixed versions"] : affected.map(describeSpan),
      fixedVersions: stated.length > 0 ? stated : bounds,
      fixInferred: stated.length === 0 && bounds.length > 0 ? true : undefined,
      statedBy: [recordKey("cvelist")],
    };
    return [{ author: authorOfCna(cvelist?.assigner.shortName), rank: isRedistribution(product) ? 2 : 1, about }];
  });
}

/** GitHub as a CNA and GitHub's advisory database are one author. */
export function authorOfCna(shortName: string | null | undefined): string {
  return /^github/i.test(shortName ?? "") ? "forge" : recordKey("cna");
}

function advisoryStatements({ mentions }: Evidence): Statement[] {
  const standing = mentions.filter((mention) => mention.advisory.withdrawnAt === null && describesCve(mention));
  return standing.flatMap(({ advisory }) =>
    advisory.affected.map(({ ecosystem, name, ranges, versions }) => {
      const { scheme, filedUnder } = splitEcosystem(ecosystem).ecosystem;
      const intervals = intervalsOf({ ranges }, scheme);
      const fixedVersions = ranges.flatMap(({ type, events }) =>
        type === "GIT" ? [] : events.flatMap(([kind, version]) => (kind === "fixed" ? [version] : [])),
      );
      return {
        author:
          advisory.source === "forge"
            ? "forge"
            : filedUnder
              ? ecosystem.replace(/:.*/, "")
              : advisory.id.replace(/-.*/, ""),
        rank: filedUnder ? 2 : 0,
        about: {
          ecosystem,
          name,
          ranges: intervals.length > 0 ? intervals.map(describeInterval) : versions.map((version) => `=${version}`),
          fixedVersions,
          statedBy: [advisory.id],
        },
      };
    }),
  );
}

function gradeFixes(groups: Statement[][]): FixEvidence | null {
  const fixing = groups.map((group) => group.filter(({ about }) => about.fixedVersions.length > 0));
  const all = fixing.flat();
  if (all.length === 0) return null;
  const authorsOf = (statements: Statement[]): string[] => sortedSet(statements.map(({ author }) => author));
  const agreeing = (statements: Statement[]): string[] | undefined => {
    const pairs = statements.flatMap((statement) =>
      statement.about.fixedVersions.map((version) => ({ version: version.replace(/^v/, ""), statement })),
    );
    return [...groupBy(pairs, ({ version }) => version).values()]
      .map((same) => authorsOf(same.map(({ statement }) => statement)))
      .find((authors) => authors.length > 1);
  };
  // A distribution's tracker and its notices fix one package in several uploads, which is no disagreement.
  const disputed = fixing.find((group) => authorsOf(group).length > 1 && group[0]?.rank === 0 && !agreeing(group));
  if (disputed) return { grade: "contradicted", authors: authorsOf(disputed) };
  const upstream = all.filter(({ rank }) => rank < 2);
  const confirming = authorsOf(upstream).length > 1 ? agreeing(upstream) : undefined;
  if (confirming) return { grade: "confirmed", authors: confirming };
  return { grade: all.every(({ about }) => about.fixInferred) ? "inferred" : "single_source", authors: authorsOf(all) };
}

/** Language packages come first, then the record's products, then the distributions. */
export function affectedBy(evidence: Evidence): { packages: AffectedPackage[]; fix: FixEvidence | null } {
  const statements = [...advisoryStatements(evidence), ...productStatements(evidence)].sort((a, b) => a.rank - b.rank);
  const groups = [
    ...groupBy(statements, ({ about }) => `${about.ecosystem ?? ""} ${about.vendor ?? ""} ${about.name}`).values(),
  ];
  const packages = groups.flatMap((group) => {
    const joined = (field: "ranges" | "fixedVersions" | "statedBy"): string[] =>
      [...new Set(group.flatMap(({ about }) => about[field]))].slice(0, MAX_PER_PACKAGE);
    return group.slice(0, 1).map(({ about }) => ({
      ...about,
      ranges: joined("ranges"),
      fixedVersions: joined("fixedVersions"),
      statedBy: joined("statedBy"),
    }));
  });
  return { packages, fix: gradeFixes(groups) };
}

const MAX_FIXES = 25;

export function fixedVersionsOf(packages: readonly AffectedPackage[]): string[] {
  return [...new Set(packages.flatMap(({ fixedVersions }) => fixedVersions))].slice(0, MAX_FIXES);
}
