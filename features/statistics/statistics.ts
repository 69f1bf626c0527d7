// Counts CVEs, advisories and packages. A count is null while its source has not been loaded.
import type { Severity } from "../../domain/claims/severity.js";
import { sum } from "../../domain/common/lists.js";
import { qualityOf } from "../../domain/cve/quality.js";
import { AVAILABILITIES } from "../../domain/cve/reconcile.js";
import { ISSUE_STATES } from "../../domain/nixpkgs/issues.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { collectionName } from "../../warehouse/ledger/address.js";
import type { Row } from "../../warehouse/sql/database.js";
import { loadedParts } from "../packages/advisory-index.js";
import { type ReadContext, wasLoaded } from "../status/coverage.js";
import { countByValue, countWhere, IS_VALID_CVE, SEVERITY_COUNTS } from "./sql.js";

export type SeverityCounts = Record<Severity, number>;

async function rowsIfLoaded<T = Row>({ generation }: ReadContext, source: string, query: string): Promise<T[] | null> {
  return wasLoaded(generation.manifest, source) ? generation.query<T>(query) : null;
}

async function rowIfLoaded<T = Row>(context: ReadContext, source: string, query: string): Promise<T | null> {
  const rows = await rowsIfLoaded<T>(context, source, query);
  return rows?.[0] ?? null;
}

const percent = (part: string): string => `round(100 * ${countWhere(part)} / nullif(count(*), 0), 1)`;

export async function totals(context: ReadContext) {
  return {
    cves: await rowIfLoaded<{ total: number; bySeverity: SeverityCounts }>(
      context,
      "cvelist",
      `SELECT ${countWhere()} AS total, ${countByValue("availability", AVAILABILITIES)} AS byAvailability,
       ${SEVERITY_COUNTS} AS bySeverity FROM cves`,
    ),
    advisories: await rowIfLoaded<{ total: number }>(
      context,
      "osv",
      `SELECT ${countWhere()} AS total, ${countByValue("source", ["forge", "osv"])} AS bySource,
       ${SEVERITY_COUNTS} AS bySeverity FROM advisories WHERE withdrawn_at IS NULL`,
    ),
    packages: await rowIfLoaded(
      context,
      "osv",
      `SELECT count(DISTINCT (ecosystem, package))::DOUBLE AS total, count(DISTINCT ecosystem)::DOUBLE AS ecosystems
       FROM advisory_packages`,
    ),
    kev: await rowIfLoaded<{ total: number }>(
      context,
      "kev",
      `SELECT ${countWhere()} AS total, ${countWhere("ransomware = 'Known'")} AS ransomware FROM kev`,
    ),
    epss: await rowIfLoaded(
      context,
      "epss",
      `SELECT ${countWhere()} AS scored, ${countWhere("epss > 0.5")} AS highRisk, max(score_date)::VARCHAR AS date
       FROM epss_latest`,
    ),
    exploits: await rowIfLoaded(
      context,
      "exploits",
      `SELECT ${countWhere()} AS total, count(DISTINCT cve_id)::DOUBLE AS cves FROM exploits`,
    ),
    trackerIssues: await rowIfLoaded(
      context,
      "tracker",
      `SELECT ${countWhere()} AS total, ${countByValue("state", ISSUE_STATES)} AS byState
       FROM pkgset_issues WHERE NOT is_pull`,
    ),
  };
}

/** One row for each advisory in each ecosystem. It has a fix there only if all its packages do. */
const BY_ECOSYSTEM = `(SELECT ecosystem, advisory_id, bool_and(has_fix) AS has_fix, bool_or(malicious) AS malicious
       FROM advisory_packages GROUP BY ALL)
       JOIN advisories ON id = advisory_id`;

export async function ecosystemStats(context: ReadContext) {
  const rows = await rowsIfLoaded<{
    ecosystem: string;
    advisories: number;
    packages: number;
    withFix: number;
    malicious: number;
    severityCounts: SeverityCounts;
  }>(
    context,
    "osv",
    `SELECT ecosystem, ${countWhere()} AS advisories, any_value(packages) AS packages,
       ${countWhere("has_fix")} AS withFix, ${countWhere("malicious")} AS malicious,
       ${SEVERITY_COUNTS} AS severityCounts
     FROM ${BY_ECOSYSTEM}
       JOIN (SELECT ecosystem, count(DISTINCT package)::DOUBLE AS packages FROM advisory_packages GROUP BY ALL)
       USING (ecosystem)
     GROUP BY ecosystem ORDER BY advisories DESC, ecosystem`,
  );
  // An ecosystem that is not loaded is left out. The few records that name it in other ecosystems' archives would
  // give a count that looks complete.
  return { ecosystems: rows?.filter(({ ecosystem }) => loadedParts(context.generation).has(ecosystem)) ?? null };
}

export async function severityBreakdown(context: ReadContext) {
  const counts = async (source: string, from: string) => {
    const row = await rowIfLoaded<{ counts: SeverityCounts }>(
      context,
      source,
      `SELECT ${SEVERITY_COUNTS} AS counts FROM ${from}`,
    );
    return row?.counts ?? null;
  };
  return {
    cves: await counts("cvelist", `cves WHERE ${IS_VALID_CVE}`),
    advisories: await counts("osv", "advisories WHERE withdrawn_at IS NULL"),
    kev: await counts("kev", "cves JOIN kev ON cve_id = id"),
    byYear: await rowsIfLoaded<{ year: number; severityCounts: SeverityCounts }>(
      context,
      "cvelist",
      `SELECT year(published_at)::DOUBLE AS year, ${SEVERITY_COUNTS} AS severityCounts
       FROM cves WHERE ${IS_VALID_CVE} AND published_at IS NOT NULL GROUP BY 1 ORDER BY 1`,
    ),
  };
}

/** Returns the share of advisories that have a fix. Malicious packages are left out: they are removed, not fixed. */
export async function fixRate(context: ReadContext) {
  const figures = `${countWhere()} AS total, ${countWhere("has_fix")} AS withFix, ${percent("has_fix")} AS fixRate`;
  // Each query groups the packages once, because millions of advisories leave no memory for a second grouping.
  const fixedBy = (columns: string): string =>
    `(SELECT ${columns}, bool_and(has_fix) AS has_fix FROM advisory_packages WHERE NOT malicious GROUP BY ALL)`;
  return {
    overall: await rowIfLoaded(context, "osv", `SELECT ${figures} FROM ${fixedBy("advisory_id")}`),
    byEcosystem: await rowsIfLoaded(
      context,
      "osv",
      `SELECT ecosystem, ${figures} FROM ${fixedBy("ecosystem, advisory_id")} GROUP BY 1 ORDER BY total DESC, 1`,
    ),
    bySeverity: await rowsIfLoaded(
      context,
      "osv",
      `SELECT severity, ${figures}
       FROM ${fixedBy("advisory_id")} JOIN advisories ON id = advisory_id GROUP BY 1 ORDER BY 1`,
    ),
  };
}

/** The number of CVEs that lack the same fields, and so have the same quality score. */
interface QualityGroup {
  missing: Parameters<typeof qualityOf>[0];
  count: number;
}

function averageScore(groups: QualityGroup[], total: number): number {
  const points = sum(groups.map(({ missing, count }) => qualityOf(missing).score * count));
  return Math.round((10 * points) / total) / 10;
}

function countByGrade(groups: QualityGroup[]): Record<string, number> {
  const counts = ["A", "B", "C", "D", "F"].map((grade) => {
    const withGrade = groups.filter(({ missing }) => qualityOf(missing).grade === grade);
    return [grade, sum(withGrade.map(({ count }) => count))] as const;
  });
  return Object.fromEntries(counts);
}

export async function dataQuality(context: ReadContext) {
  const published = "FROM cves WHERE availability = 'published'";
  const tally = async (source: string, what: string) => {
    const rows = await rowsIfLoaded<{ name: string; count: number }>(
      context,
      source,
      `SELECT name, ${countWhere()} AS count FROM (SELECT ${what} AS name ${published}) GROUP BY 1 ORDER BY 1`,
    );
    return rows && Object.fromEntries(rows.map(({ name, count }) => [name, count]));
  };
  const groups = await rowsIfLoaded<QualityGroup>(
    context,
    "cvelist",
    `SELECT missing_fields AS missing, ${countWhere()} AS count ${published} GROUP BY 1`,
  );
  const total = groups && sum(groups.map(({ count }) => count));
  const { counts } = context.generation.manifest;
  return {
    total,
    averageScore: groups && total ? averageScore(groups, total) : null,
    grades: groups && countByGrade(groups),
    missingFields: await tally("cvelist", "unnest(missing_fields)"),
    conflicts: await tally("cvelist", "unnest(conflicts)"),
    nvdStatus: await tally("nvd", "coalesce(nvd_status, 'No record')"),
    quarantined: Object.fromEntries(
      SOURCE_NAMES.filter((name) => wasLoaded(context.generation.manifest, name)).map((name) => [
        name,
        counts[collectionName(name, "quarantined")] ?? 0,
      ]),
    ),
  };
}
