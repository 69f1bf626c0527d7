import type { Severity } from "../../domain/claims/severity.js";
import { IS_VALID_CVE } from "../statistics/sql.js";
import type { ReadContext } from "../status/coverage.js";

const WITH_WEAKNESS = `FROM cves WHERE list_contains(cwes, $1) AND ${IS_VALID_CVE}`;

/** Returns one page of the CVEs that have a weakness: those in KEV first, and then the newest. */
export async function cvesWithWeakness({ generation }: ReadContext, cwe: string, limit: number, offset: number) {
  const database = await generation.database();
  const [counts] = await database.rows<{ total: number }>(`SELECT count(*)::DOUBLE AS total ${WITH_WEAKNESS}`, [cwe]);
  const cves = await database.rows<{ id: string; severity: Severity; kev: boolean; title: string | null }>(
    `SELECT id, severity, id IN (SELECT cve_id FROM kev) AS kev, coalesce(title, description[:200]) AS title
     ${WITH_WEAKNESS} ORDER BY kev DESC, published_at DESC, id LIMIT $2 OFFSET $3`,
    [cwe, limit, offset],
  );
  return { total: counts?.total ?? 0, cves };
}
