// Counts. One whose source has not been loaded is null.
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { sum } from "../../domain/common/lists.js";
import { qualityOf } from "../../domain/cve/quality.js";
import { AVAILABILITIES } from "../../domain/cve/reconcile.js";
import { ISSUE_STATES } from "../../domain/nixpkgs/issues.js";
import { SOURCE_NAMES } from "../../sources/registry.js";
import { collectionName } from "../../warehouse/ledger/address.js";
import type { Row } from "../../warehouse/sql/database.js";
import { loadedParts } from "../packages/advisory-index.js";
import { type ReadContext, wasLoaded } from "../status/coverage.js";

export type SeverityCounts = Record<Severity, number>;

export const counting = (condition = "true"): string => `(count(*) FILTER (${condition}))::DOUBLE`;
export const SEVERITY_COUNTS = `{${SEVERITIES.map((severity) => `'${severity}': ${counting(`severity = '${severity}'`)}`).join(", ")}}`;
export const STANDING = "availability IN ('published', 'partial')";

async function rowsIf<T = Row>({ generation }: ReadContext, source: string, query: string): Promise<T[] | null> {
  return wasLoaded(generation.manifest, source) ? generation.query<T>(query) : null;
}

async function rowIf<T = Row>(context: ReadContext, source: string, query: string): Promise<T | null> {
  return (await rowsIf<T>(context, source, query))?.[0] ?? null;
}

const percent = (part: string): string => `round(100 * ${counting(part)} / nullif(count(*), 0), 1)`;

export async function totals(context: ReadContext) {
  const by = (column: string, values: readonly string[]): string =>
    `{${values.map((value) => `'${value}': ${counting(`${column} = '${value}'`)}`).join(", ")}}`;
  return {
    cves: await rowIf<{ total: number; bySeverity: SeverityCounts }>(
      context,
      "cvelist",
      `SELECT ${counting()} AS total, ${by("availability", AVAILABILITIES)} AS byAvailability, ${SEVERITY_COUNTS} AS bySeverity FROM cves`,
    ),
    advisories: await rowIf<{ total: number }>(
      context,
      "osv",
      `SELECT ${counting()} AS total, ${by("source", ["forge", "osv"])} AS bySource, ${SEVERITY_COUNTS} AS bySeverity FROM advisories WHERE withdrawn_at IS NULL`,
    ),
    packages: await rowIf(
      context,
      "osv",
      "SELECT count(DISTINCT (ecosystem, package))::DOUBLE AS total, count(DISTINCT ecosystem)::DOUBLE AS ecosystems FROM advisory_packages",
    ),
    kev: await rowIf<{ total: number }>(
      context,
      "kev",
      `SELECT ${counting()} AS total, ${counting("ransomware = 'Known'")} AS ransomware FROM kev`,
    ),
    epss: await rowIf(
      context,
      "epss",
      `SELECT ${counting()} AS scored, ${counting("epss > 0.5")} AS highRisk, max(score_date)::VARCHAR AS date FROM epss_latest`,
    ),
    exploits: await rowIf(
      context,
      "exploits",
      `SELECT ${counting()} AS total, count(DISTINCT cve_id)::DOUBLE AS cves FROM exploits`,
    ),
    trackerIssues: await rowIf(
      context,
      "tracker",
      `SELECT ${counting()} AS total, ${by("state", ISSUE_STATES)} AS byState FROM pkgset_issues WHERE NOT is_pull`,
    ),
  };
}

/** An advisory counts once in each ecosystem, and has a fix there only if all its packages do. */
const BY_ECOSYSTEM = `(SELECT ecosystem, advisory_id, bool_and(has_fix) AS has_fix, bool_or(malicious) AS malicious FROM advisory_packages GROUP BY ALL) JOIN advisories ON id = advisory_id`;

export async function ecosystemStats(context: ReadContext) {
  const rows = await rowsIf<{
    ecosystem: string;
    advisories: number;
    packages: number;
    withFix: number;
    malicious: number;
    severityCounts: SeverityCounts;
  }>(
    context,
    "osv",
    `SELECT ecosystem, ${counting()} AS advisories, any_value(packages) AS packages, ${counting("has_fix")} AS withFix, ${counting("malicious")} AS malicious, ${SEVERITY_COUNTS} AS severityCounts
     FROM ${BY_ECOSYSTEM} JOIN (SELECT ecosystem, count(DISTINCT package)::DOUBLE AS packages FROM advisory_packages GROUP BY ALL) USING (ecosystem)
     GROUP BY ecosystem ORDER BY advisories DESC, ecosystem`,
  );
  // A record from another ecosystem's zip would give a count that looks whole.
  return { ecosystems: rows?.filter(({ ecosystem }) => loadedParts(context.generation).has(ecosystem)) ?? null };
}

export async function severityBreakdown(context: ReadContext) {
  const counts = async (source: string, from: string) =>
    (await rowIf<{ counts: SeverityCounts }>(context, source, `SELECT ${SEVERITY_COUNTS} AS counts FROM ${from}`))
      ?.counts ?? null;
  return {
    cves: await counts("cvelist", `cves WHERE ${STANDING}`),
    advisories: await counts("osv", "advisories WHERE withdrawn_at IS NULL"),
    kev: await counts("kev", "cves JOIN kev ON cve_id = id"),
    byYear: await rowsIf<{ year: number; severityCounts: SeverityCounts }>(
      context,
      "cvelist",
      `SELECT year(published_at)::DOUBLE AS year, ${SEVERITY_COUNTS} AS severityCounts FROM cves WHERE ${STANDING} AND published_at IS NOT NULL GROUP BY 1 ORDER BY 1`,
    ),
  };
}

/** Malicious packages are left out, since they are removed and not fixed. */
export async function fixRate(context: ReadContext) {
  const figures = `${counting()} AS total, ${counting("has_fix")} AS withFix, ${percent("has_fix")} AS fixRate`;
  const from = `FROM ${BY_ECOSYSTEM} WHERE NOT malicious`;
  return {
    overall: await rowIf(
      context,
      "osv",
      `SELECT ${figures} FROM (SELECT bool_and(has_fix) AS has_fix ${from} GROUP BY id)`,
    ),
    byEcosystem: await rowsIf(context, "osv", `SELECT ecosystem, ${figures} ${from} GROUP BY 1 ORDER BY total DESC, 1`),
    bySeverity: await rowsIf(
      context,
      "osv",
      `SELECT severity, ${figures} FROM (SELECT severity, bool_and(has_fix) AS has_fix ${from} GROUP BY id, severity) GROUP BY 1 ORDER BY 1`,
    ),
  };
}

export async function dataQuality(context: ReadContext) {
  const published = "FROM cves WHERE availability = 'published'";
  const tally = async (source: string, what: string) => {
    const rows = await rowsIf<{ name: string; count: number }>(
      context,
      source,
      `SELECT name, ${counting()} AS count FROM (SELECT ${what} AS name ${published}) GROUP BY 1 ORDER BY 1`,
    );
    return rows && Object.fromEntries(rows.map(({ name, count }) => [name, count]));
  };
  const sets = await rowsIf<{ missing: Parameters<typeof qualityOf>[0]; count: number }>(
    context,
    "cvelist",
    `SELECT missing_fields AS missing, ${counting()} AS count ${published} GROUP BY 1`,
  );
  const total = sets && sum(sets.map(({ count }) => count));
  const grades = ["A", "B", "C", "D", "F"].map(
    (grade) =>
      [
        grade,
        sum((sets ?? []).filter(({ missing }) => qualityOf(missing).grade === grade).map(({ count }) => count)),
      ] as const,
  );
  const { counts } = context.generation.manifest;
  return {
    total,
    averageScore:
      sets && total
        ? Math.round((10 * sum(sets.map(({ missing, count }) => qualityOf(missing).score * count))) / total) / 10
        : null,
    grades: sets && Object.fromEntries(grades),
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
