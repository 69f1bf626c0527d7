import { sum } from "../../domain/common/lists.js";
import { iso, latest } from "../../domain/common/time.js";
import { literal } from "../../warehouse/sql/database.js";
import type { ReadContext } from "../status/coverage.js";
import { counting } from "./statistics.js";

const WINDOW_MINUTES = 30;
const FEWEST_FOR_PERCENTILES = 5;

/** From a record's publication to its first storage, this month. A first load and a backfill measure only when the store was set up. */
export async function freshness({ generation, now }: ReadContext) {
  const sampleMonth = iso(now).slice(0, 7);
  const afterFirstLoad = ["cvelist", "nvd", "osv"].map((source) => {
    const loaded = latest(
      Object.values(generation.manifest.sources[source]?.parts ?? {}).map(({ firstLoadedAt }) => firstLoadedAt),
    );
    return loaded === null
      ? "false"
      : `(source = '${source}' AND seen > TIMESTAMP ${literal(loaded)} AND coalesce(published > TIMESTAMP ${literal(loaded)}, true))`;
  });
  const minutes = (from: string, to: string): string => `date_diff('second', ${from}, ${to}) / 60`;
  const percentile = (value: string, share: number): string =>
    `if(count(${value}) < ${FEWEST_FOR_PERCENTILES}, NULL, round(quantile_cont(${value}, ${share}), 1))`;
  const rows = await generation.query<{
    name: string;
    count: number;
    unmeasurable: number;
    early: number;
    upstreamP50Minutes: number | null;
  }>(
    `WITH first AS (SELECT source, id, min(observed_at) AS seen, arg_min_null(revision, generation)::TIMESTAMP AS stamped FROM observations
       WHERE kind = 'record' AND source IN ('cvelist', 'nvd', 'osv') GROUP BY ALL HAVING NOT arg_min(backfilled, generation) AND strftime(seen, '%Y-%m') = $1),
     dated AS (SELECT first.*, coalesce(advisories.source, first.source) AS name, coalesce(advisories.published_at, cves.published_at) AS published FROM first
       LEFT JOIN advisories ON advisories.id = if(first.source = 'osv', first.id, NULL) LEFT JOIN cves ON cves.id = if(first.source = 'osv', NULL, first.id)),
     timed AS (SELECT *, if(seen >= published, ${minutes("published", "seen")}, NULL) AS delay, if(stamped BETWEEN published AND seen, ${minutes("published", "stamped")}, NULL) AS upstream FROM dated WHERE ${afterFirstLoad.join(" OR ")})
     SELECT name, count(delay)::DOUBLE AS count, ${percentile("delay", 0.5)} AS p50Minutes, ${percentile("delay", 0.9)} AS p90Minutes, ${percentile("delay", 0.99)} AS p99Minutes, ${percentile("delay", 1)} AS maxMinutes,
       ${counting(`delay <= ${WINDOW_MINUTES}`)} AS withinThirtyMinutes, round(100 * withinThirtyMinutes / nullif(count(delay), 0), 1) AS withinThirtyMinutesPct,
       ${percentile("upstream", 0.5)} AS upstreamP50Minutes, ${percentile("delay - upstream", 0.5)} AS ourP50Minutes, count(upstream)::DOUBLE AS decomposed,
       ${counting("published IS NULL")} AS unmeasurable, ${counting("seen < published")} AS early
     FROM timed GROUP BY name ORDER BY name`,
    [sampleMonth],
  );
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

/** The backfill's chunks are NVD's yearly feeds. */
export async function nvdProgress({ generation }: ReadContext) {
  const parts = generation.manifest.sources.nvd?.parts ?? {};
  const years = Object.entries(parts)
    .filter(([name]) => /^\d{4}$/.test(name))
    .sort();
  const done = years.filter(([, { loadedAt }]) => loadedAt !== null);
  const [current] = years.find(([, { loadedAt }]) => loadedAt === null) ?? years.at(-1) ?? [];
  const lastSync = parts.modified?.checkedAt;
  const [last] = await generation.query<{ stored: number; updated: number }>(
    `SELECT ${counting("version = 1")} AS stored, ${counting("version > 1")} AS updated
     FROM (SELECT part, observed_at, row_number() OVER (PARTITION BY id ORDER BY generation) AS version FROM observations WHERE source = 'nvd' AND kind = 'record')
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
