import type { Manifest } from "../buckets/manifest.js";
import { epssDays } from "./datasets.js";
import { EPSS_INDEX } from "./packs.js";
import { perSnapshot, type Snapshot } from "./snapshot.js";

export interface EpssScore {
  epss: number;
  percentile: number | null;
  date: string;
}

/** Older days are read through SQL. */
const INDEXED_DAYS = 45;

/** The days that the index covers, oldest first. */
export function indexedEpssDays(manifest: Manifest): ReturnType<typeof epssDays> {
  return epssDays(manifest).slice(-INDEXED_DAYS);
}

// A block is keyed by its day and by an id without its last two digits. It has a line for each id: those digits, score, percentile.
const daysOf = perSnapshot((snapshot) => ({
  dates: indexedEpssDays(snapshot.manifest).map(({ label }) => label),
  newestBlocks: new Map<string, string>(),
}));

function scoreIn(block: string | null, id: string, date: string): EpssScore | null {
  const start = block?.indexOf(`\n${id.slice(-2)},`) ?? -1;
  if (block === null || start < 0) return null;
  const [epss, percentile] = block.slice(start + 4, block.indexOf("\n", start + 1)).split(",");
  return { epss: Number(epss), percentile: percentile ? Number(percentile) : null, date };
}

export function newestEpssDay(snapshot: Snapshot): string {
  return daysOf(snapshot).dates.at(-1) ?? "";
}

/** The newest day's score. Blocks stay in memory once read, so a server soon holds the whole day. */
export function epssOf(snapshot: Snapshot, id: string): EpssScore | null {
  const [date, { newestBlocks }, key] = [newestEpssDay(snapshot), daysOf(snapshot), id.slice(0, -2)];
  const block = newestBlocks.get(key) ?? snapshot.pack(EPSS_INDEX).text(`${date} ${key}`);
  if (block !== null) newestBlocks.set(key, block);
  return scoreIn(block, id, date);
}

export function epssSeries(snapshot: Snapshot, id: string): EpssScore[] {
  return daysOf(snapshot).dates.flatMap(
    (date) => scoreIn(snapshot.pack(EPSS_INDEX).text(`${date} ${id.slice(0, -2)}`), id, date) ?? [],
  );
}

/** Gives the blocks of a day's table, as `key` and `block`. */
export function epssBlocksQuery(day: string): string {
  // An ordered aggregate would keep a sort buffer per block. The file is in order already.
  return `SELECT score_date || ' ' || cve_id[:-3] AS key, chr(10) || string_agg(concat(cve_id[-2:], ',', epss, ',', percentile, chr(10)), '') AS block
    FROM ${day} GROUP BY key ORDER BY key`;
}
