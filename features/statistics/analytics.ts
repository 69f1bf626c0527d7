// Counts CVEs by the month of their publication.
import { groupBy } from "../../domain/common/lists.js";
import { type ReadContext, requireLoaded, wasLoaded } from "../status/coverage.js";
import { countEach, countWhere, IS_VALID_CVE, SEVERITY_COUNTS } from "./sql.js";
import type { SeverityCounts } from "./statistics.js";

interface Month {
  month: string;
  count: number;
  bySeverity: SeverityCounts;
  bySource: Record<string, number | null>;
  byCvssRange: object;
  pkgset: number;
  unknown: number;
}

const CVSS_RANGES = {
  "9-10": "cvss_score >= 9",
  "7-8.9": "cvss_score >= 7 AND cvss_score < 9",
  "4-6.9": "cvss_score >= 4 AND cvss_score < 7",
  "0.1-3.9": "cvss_score > 0 AND cvss_score < 4",
  none: "coalesce(cvss_score, 0) = 0",
};

const SOURCE_CONDITIONS = {
  cvelist: "list_contains(sources, 'cvelist')",
  nvd: "list_contains(sources, 'nvd')",
  forge: "list_contains(sources, 'forge')",
  osv: "list_contains(sources, 'osv')",
  pkgset_tracker: "tracked",
};

const PUBLISHED_CVES = `(SELECT *, strftime(published_at, '%Y-%m') AS month
  FROM cves WHERE ${IS_VALID_CVE} AND published_at IS NOT NULL)`;

/** Each id and alias of an advisory that may be a CVE's, with each ecosystem in which that advisory names a package. */
const ECOSYSTEMS_BY_ID = `(SELECT DISTINCT unnest(list_append(aliases, id)) AS id, ecosystem
  FROM (SELECT id, aliases FROM advisories WHERE id LIKE 'CVE-%' OR len(aliases) > 0)
  JOIN (SELECT advisory_id AS id, ecosystem FROM advisory_packages) USING (id))`;

const TOTALS_BY_MONTH = `
  SELECT month, ${countWhere()} AS count, ${SEVERITY_COUNTS} AS bySeverity,
    ${countEach(SOURCE_CONDITIONS)} AS bySource, ${countEach(CVSS_RANGES)} AS byCvssRange,
    ${countWhere("tracked OR mapped")} AS pkgset, ${countWhere("NOT (tracked OR mapped OR packaged)")} AS unknown
  FROM (
    SELECT *,
      id IN (SELECT unnest(cves) FROM pkgset_issues WHERE NOT is_pull) AS tracked,
      id IN (SELECT cve_id FROM pkgset_mappings) AS mapped,
      id IN (SELECT id FROM ${ECOSYSTEMS_BY_ID}) AS packaged
    FROM ${PUBLISHED_CVES})
  GROUP BY month ORDER BY month`;

const ECOSYSTEMS_BY_MONTH = `
  SELECT month, ecosystem, ${countWhere()} AS count
  FROM ${PUBLISHED_CVES} JOIN ${ECOSYSTEMS_BY_ID} USING (id) GROUP BY ALL ORDER BY ALL`;

const UPDATES_BY_MONTH = `
  SELECT strftime(updated_at, '%Y-%m') AS month, ${countWhere()} AS count
  FROM cves WHERE updated_at > published_at GROUP BY 1`;

/** Returns the counts of each month, under its name as `YYYY-MM`. A count is null while its source is not loaded. */
export async function monthlyAnalytics({ generation }: ReadContext) {
  const database = await generation.database();
  const months = await database.rows<Month>(TOTALS_BY_MONTH);
  const ecosystems = await database.rows<{ month: string; ecosystem: string; count: number }>(ECOSYSTEMS_BY_MONTH);
  const inEcosystems = groupBy(ecosystems, ({ month }) => month);
  const updated = await database.rows<{ month: string; count: number }>(UPDATES_BY_MONTH);
  const isLoaded = (key: string): boolean =>
    wasLoaded(generation.manifest, { forge: "osv", pkgset_tracker: "tracker" }[key] ?? key);
  const entries = months.map(({ month, count, bySeverity, bySource: sources, byCvssRange, pkgset, unknown }) => {
    const byEcosystem = {
      ...Object.fromEntries((inEcosystems.get(month) ?? []).map((row) => [row.ecosystem, row.count])),
      pkgset: isLoaded("pkgset") || isLoaded("tracker") ? pkgset : null,
      unknown,
    };
    const totals = {
      count,
      bySeverity,
      bySource: Object.fromEntries(Object.entries(sources).map(([key, value]) => [key, isLoaded(key) ? value : null])),
      byEcosystem,
      byCvssRange,
    };
    const updatedThisMonth = updated.find((row) => row.month === month)?.count ?? 0;
    return [month, { totals, trends: { newThisMonth: count, updatedThisMonth } }] as const;
  });
  return { months: Object.fromEntries(entries) };
}

/** Counts the CVEs that the figures by month and year are made of, and those that they leave out. */
export async function countedCves(context: ReadContext) {
  requireLoaded(context, "cvelist");
  const [counts = { dated: 0, undated: 0, noFlaw: 0 }] = await context.generation.query<
    Record<"dated" | "undated" | "noFlaw", number>
  >(
    `SELECT ${countWhere(`${IS_VALID_CVE} AND published_at IS NOT NULL`)} AS dated,
       ${countWhere(`${IS_VALID_CVE} AND published_at IS NULL`)} AS undated,
       ${countWhere(`NOT ${IS_VALID_CVE}`)} AS noFlaw FROM cves`,
  );
  return counts;
}
