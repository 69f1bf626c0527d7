import { groupBy } from "../../domain/common/lists.js";
import { type ReadContext, wasLoaded } from "../status/coverage.js";
import { counting, SEVERITY_COUNTS, type SeverityCounts, STANDING } from "./statistics.js";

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
const countsOf = (conditions: Record<string, string>): string =>
  `{${Object.entries(conditions)
    .map(([name, condition]) => `'${name}': ${counting(condition)}`)
    .join(", ")}}`;

/** By the month of publication, as `YYYY-MM`. */
export async function monthlyAnalytics({ generation }: ReadContext) {
  const database = await generation.database();
  const published = `(SELECT *, strftime(published_at, '%Y-%m') AS month FROM cves WHERE ${STANDING} AND published_at IS NOT NULL)`;
  const ecosystems =
    "(SELECT DISTINCT unnest(list_append(aliases, id)) AS id, ecosystem FROM advisories JOIN (SELECT DISTINCT advisory_id AS id, ecosystem FROM advisory_packages) USING (id))";
  const bySource = {
    ...Object.fromEntries(
      ["cvelist", "nvd", "forge", "osv"].map((source) => [source, `list_contains(sources, '${source}')`]),
    ),
    pkgset_tracker: "tracked",
  };
  const months = await database.rows<Month>(
    `SELECT month, ${counting()} AS count, ${SEVERITY_COUNTS} AS bySeverity, ${countsOf(bySource)} AS bySource, ${countsOf(CVSS_RANGES)} AS byCvssRange,
       ${counting("tracked OR mapped")} AS pkgset, ${counting("NOT (tracked OR mapped OR packaged)")} AS unknown
     FROM (SELECT *, id IN (SELECT unnest(cves) FROM pkgset_issues WHERE NOT is_pull) AS tracked, id IN (SELECT cve_id FROM pkgset_mappings) AS mapped, id IN (SELECT id FROM ${ecosystems}) AS packaged FROM ${published})
     GROUP BY month ORDER BY month`,
  );
  const inEcosystems = groupBy(
    await database.rows<{ month: string; ecosystem: string; count: number }>(
      `SELECT month, ecosystem, ${counting()} AS count FROM ${published} JOIN ${ecosystems} USING (id) GROUP BY ALL ORDER BY ALL`,
    ),
    ({ month }) => month,
  );
  const updated = await database.rows<{ month: string; count: number }>(
    `SELECT strftime(updated_at, '%Y-%m') AS month, ${counting()} AS count FROM cves WHERE updated_at > published_at GROUP BY 1`,
  );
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
    return [
      month,
      {
        totals,
        trends: { newThisMonth: count, updatedThisMonth: updated.find((row) => row.month === month)?.count ?? 0 },
      },
    ] as const;
  });
  return { months: Object.fromEntries(entries) };
}
