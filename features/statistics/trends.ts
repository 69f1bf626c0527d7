// Finds the CVEs whose risk has recently risen. Each window of time ends at its source's newest data and not today, so
// that a mirror of any age has something to show.
import { compareText } from "../../domain/common/lists.js";
import { DAY, isoDate } from "../../domain/common/time.js";
import { EPSS_JUMP } from "../../domain/ingest/changes.js";
import { filesByLabel, type LabelledSegment } from "../../warehouse/datasets/files.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readTimeline } from "../../warehouse/ledger/records.js";
import { parquet } from "../../warehouse/sql/database.js";
import { EPSS } from "../exploitation/datasets.js";
import type { ReadContext } from "../status/coverage.js";

const THRESHOLD = 0.5;
const EPSS_WINDOW_DAYS = 7;
const WINDOW_DAYS = 30;
const MAX_TRENDING = 25;
const TITLE = "coalesce(title, description[:200]) AS title";

/** Returns the EPSS days of the newest week. The last day before that week comes first, as their baseline. */
function recentEpssDays({ manifest }: Generation): LabelledSegment[] {
  const days = filesByLabel(manifest, EPSS);
  const start = isoDate(Date.parse(days.at(-1)?.label ?? "1970-01-01") - EPSS_WINDOW_DAYS * DAY);
  const baseline = days.findLastIndex(({ label }) => label <= start);
  return days.slice(Math.max(0, baseline));
}

/** Lists the CVEs whose EPSS score has risen above the threshold in the newest week, latest first. */
export async function thresholdCrossings({ generation }: ReadContext) {
  const days = recentEpssDays(generation);
  const about = { threshold: THRESHOLD, since: days[0]?.label ?? null };
  if (days.length < 2) return { ...about, items: null, note: "A rise can be told only once two EPSS days are stored." };
  // `dates` are the days on which a CVE was above the threshold. One that was above it on all of them did not cross.
  const rows = await generation.query<{ cve: string; epss: number; dates: string[]; title: string | null }>(
    `SELECT cve_id AS cve, epss, dates, ${TITLE} FROM epss_latest
     JOIN (SELECT cve_id, list(score_date::VARCHAR) AS dates FROM ${parquet(days.map(generation.pathOf))}
       WHERE epss > ${THRESHOLD} GROUP BY 1 HAVING count(*) < ${days.length}) USING (cve_id)
     LEFT JOIN cves ON id = cve_id
       WHERE epss > ${THRESHOLD} AND coalesce(availability, '') <> 'rejected' ORDER BY epss DESC, cve`,
  );
  const items = rows.map(({ dates, ...row }) => {
    const lastDayBelow = days.findLastIndex(({ label }) => !dates.includes(label));
    const scoreDate = days[lastDayBelow + 1]?.label ?? "";
    const [firstVersion] = readTimeline(generation, addressKey({ source: "epss", kind: "record", id: scoreDate }));
    return { ...row, scoreDate, seenAt: firstVersion?.timestamp ?? scoreDate };
  });
  return { ...about, items: items.sort((a, b) => compareText(b.scoreDate, a.scoreDate)) };
}

/** Ranks CVEs by a recent KEV listing, a jump in their EPSS score, and new exploits. */
export async function trending({ generation }: ReadContext) {
  const [baseline] = recentEpssDays(generation);
  const recent = (column: string, table: string): string =>
    `${column} > (SELECT max(${column}) FROM ${table}) - ${WINDOW_DAYS}`;
  const earlier = baseline ? parquet([generation.pathOf(baseline)]) : "epss_latest";
  const items = await generation.query(
    `WITH signals AS (
       FROM (SELECT cve_id, date_added FROM kev WHERE ${recent("date_added", "kev")})
       FULL JOIN (SELECT cve_id, round(new.epss - coalesce(old.epss, 0), 5) AS rise
       FROM epss_latest new LEFT JOIN ${earlier} old USING (cve_id) WHERE rise >= ${EPSS_JUMP}) USING (cve_id)
       FULL JOIN (SELECT cve_id, count(*)::DOUBLE AS new_exploits
       FROM exploits WHERE ${recent("dated", "exploits")} GROUP BY 1) USING (cve_id))
     SELECT cve_id AS cve, ${TITLE}, coalesce(severity, 'unknown') AS severity,
       date_added::VARCHAR AS kevAdded, rise AS epssRise, new_exploits AS newExploits,
       round(if(date_added IS NULL, 0, 50) + 50 * coalesce(rise, 0) + 10 * log2(1 + coalesce(new_exploits, 0)), 1)
         AS score
     FROM signals LEFT JOIN cves ON id = cve_id WHERE coalesce(availability, '') <> 'rejected'
       ORDER BY score DESC, date_added DESC NULLS LAST, cve DESC LIMIT ${MAX_TRENDING}`,
  );
  return { windowDays: WINDOW_DAYS, epssSince: baseline?.label ?? null, items };
}
