// Measures the ingest itself: how soon records arrive, and how far NVD has been loaded.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { sum } from "../../domain/common/lists.js";
import { iso, latest } from "../../domain/common/time.js";
import { literal } from "../../warehouse/sql/database.js";
import type { ReadContext } from "../status/coverage.js";
import { countWhere } from "./sql.js";

const WINDOW_MINUTES = 30;
const FEWEST_FOR_PERCENTILES = 5;

const minutesBetween = (from: string, to: string): string => `date_diff('second', ${from}, ${to}) / 60`;

const percentile = (value: string, share: number): string =>
  `if(count(${value}) < ${FEWEST_FOR_PERCENTILES}, NULL, round(quantile_cont(${value}, ${share}), 1))`;

/** Returns the SQL condition that holds where `condition` does, given the time of the row's source's first load. */
function byFirstLoad({ sources }: Manifest, condition: (loadedAt: string) => string): string {
  const ofSources = ["cvelist", "nvd", "osv"].map((source) => {
    const loaded = latest(Object.values(sources[source]?.parts ?? {}).map(({ firstLoadedAt }) => firstLoadedAt));
    return loaded === null ? "false" : `(source = '${source}' AND ${condition(`TIMESTAMP ${literal(loaded)}`)})`;
  });
  return `(${ofSources.join(" OR ")})`;
}

/**
 * Returns the query for the delays, by source, of the records that were first seen in the month $1. `delay` runs from
 * publication to first storage. `upstream` is the part of it before the source's own revision time.
 */
function delaysQuery(manifest: Manifest): string {
  const measurable = byFirstLoad(manifest, (time) => `seen > ${time} AND coalesce(published > ${time}, true)`);
  // Only the ids that were observed this month are grouped, because all of them would not fit in memory.
  const recentIds = `SELECT id FROM observations
    WHERE ${byFirstLoad(manifest, (time) => `observed_at > ${time}`)} AND strftime(observed_at, '%Y-%m') = $1`;
  return `
    WITH first AS (
      SELECT source, id, min(observed_at) AS seen, arg_min_null(revision, generation)::TIMESTAMP AS revised
      FROM observations WHERE kind = 'record' AND source IN ('cvelist', 'nvd', 'osv') AND id IN (${recentIds})
      GROUP BY ALL HAVING NOT arg_min(backfilled, generation) AND strftime(seen, '%Y-%m') = $1),
    dated AS (
      SELECT first.*, coalesce(advisories.source, first.source) AS name,
        coalesce(advisories.published_at, cves.published_at) AS published
      FROM first
      LEFT JOIN advisories ON advisories.id = if(first.source = 'osv', first.id, NULL)
      LEFT JOIN cves ON cves.id = if(first.source = 'osv', NULL, first.id)),
    timed AS (
      SELECT *, if(seen >= published, ${minutesBetween("published", "seen")}, NULL) AS delay,
        if(revised BETWEEN published AND seen, ${minutesBetween("published", "revised")}, NULL) AS upstream
      FROM dated WHERE ${measurable})
    SELECT name, count(delay)::DOUBLE AS count,
      ${percentile("delay", 0.5)} AS p50Minutes,
      ${percentile("delay", 0.9)} AS p90Minutes,
      ${percentile("delay", 0.99)} AS p99Minutes,
      ${percentile("delay", 1)} AS maxMinutes,
      ${countWhere(`delay <= ${WINDOW_MINUTES}`)} AS withinThirtyMinutes,
      round(100 * withinThirtyMinutes / nullif(count(delay), 0), 1) AS withinThirtyMinutesPct,
      ${percentile("upstream", 0.5)} AS upstreamP50Minutes,
      ${percentile("delay - upstream", 0.5)} AS ourP50Minutes,
      count(upstream)::DOUBLE AS decomposed,
      ${countWhere("published IS NULL")} AS unmeasurable,
      ${countWhere("seen < published")} AS early
    FROM timed GROUP BY name ORDER BY name`;
}

/**
 * Measures the time from a record's publication to its first storage, in the current month. First loads and backfills
 * are left out, because they would measure only when the store was set up.
 */
export async function freshness({ generation, now }: ReadContext) {
  const sampleMonth = iso(now).slice(0, 7);
  const rows = await generation.query<{
    name: string;
    count: number;
    unmeasurable: number;
    early: number;
    upstreamP50Minutes: number | null;
  }>(delaysQuery(generation.manifest), [sampleMonth]);
  return {
    sampleMonth,
    sampleSize: sum(rows.map(({ count }) => count)),
    windowMinutes: WINDOW_MINUTES,
    unmeasurable: sum(rows.map(({ unmeasurable }) => unmeasurable)),
    seenBeforePublished: sum(rows.map(({ early }) => early)),
    sources: Object.fromEntries(
      rows.map(({ name, unmeasurable: _, early, ...figures }) => [name, { ...figures, seenBeforePublished: early }]),
    ),
    note: "Latency from publication to first storage, not coverage. First loads, backfills and what was published before them are left out.",
  };
}

/** Reports how far NVD's backfill has come, with a chunk for each yearly feed, and what the last sync stored. */
export async function nvdProgress({ generation }: ReadContext) {
  const parts = generation.manifest.sources.nvd?.parts ?? {};
  const years = Object.entries(parts)
    .filter(([name]) => /^\d{4}$/.test(name))
    .sort();
  const done = years.filter(([, { loadedAt }]) => loadedAt !== null);
  const [current] = years.find(([, { loadedAt }]) => loadedAt === null) ?? years.at(-1) ?? [];
  const lastSync = parts.modified?.checkedAt;
  const [last] = await generation.query<{ stored: number; updated: number }>(
    `SELECT ${countWhere("version = 1")} AS stored, ${countWhere("version > 1")} AS updated
     FROM (SELECT part, observed_at, row_number() OVER (PARTITION BY id ORDER BY generation) AS version
       FROM observations WHERE source = 'nvd' AND kind = 'record')
     WHERE part = 'modified' AND observed_at >= $1::TIMESTAMP`,
    [lastSync ?? null],
  );
  const notStarted = { status: "not_started" };
  return {
    backfill:
      current === undefined
        ? notStarted
        : {
            currentChunk: { start: `${current}-01-01`, end: `${current}-12-31` },
            targetEndDate: `${years.at(-1)?.[0] ?? ""}-12-31`,
            chunkProgress: `${done.length}/${years.length}`,
            chunksCompleted: done.length,
            complete: done.length === years.length,
            totalProcessed: sum(done.map(([, { records }]) => records)),
            lastRun: latest(done.map(([, { loadedAt }]) => loadedAt)),
          },
    sync: lastSync && last ? { lastSync, lastResult: { processed: last.stored + last.updated, ...last } } : notStarted,
  };
}
