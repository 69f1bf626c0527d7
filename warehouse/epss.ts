import { epssDays } from "./datasets.js";
import { EPSS_INDEX } from "./packs.js";
import { perSnapshot, type Snapshot } from "./snapshot.js";

export interface EpssScore {
  epss: number;
  percentile: number | null;
  date: string;
}

/** Scores by the last two digits of the id. The rest of the id is the block's key. */
type Block = Record<string, [epss: number, percentile: number | null] | undefined>;

const blocksOf = perSnapshot((snapshot) => ({
  date: epssDays(snapshot.manifest).at(-1)?.label ?? "",
  parsed: new Map<string, Block>(),
}));

export function newestEpssDay(snapshot: Snapshot): string {
  return blocksOf(snapshot).date;
}

/** The newest day's score. Blocks stay in memory once read, so a server soon holds the whole day. */
export function epssOf(snapshot: Snapshot, id: string): EpssScore | null {
  const { date, parsed } = blocksOf(snapshot);
  const key = id.slice(0, -2);
  const block = parsed.get(key) ?? (snapshot.pack(EPSS_INDEX).json(key) as Block | null);
  if (!block) return null;
  parsed.set(key, block);
  const score = block[id.slice(-2)];
  return score ? { epss: score[0], percentile: score[1], date } : null;
}

/** Gives the blocks of a day's table, as `key` and `block`. */
export function epssBlocksQuery(day: string): string {
  // An ordered aggregate would keep a sort buffer per block. The file is in order already.
  return `SELECT cve_id[:-3] AS key, json_group_object(cve_id[-2:], [epss, percentile])::VARCHAR AS block
    FROM ${day} GROUP BY key ORDER BY key`;
}
