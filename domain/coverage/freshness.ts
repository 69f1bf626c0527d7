// Works out how old one ecosystem's data is. A small ecosystem can go months without an advisory while its feed is
// current, so the age of its newest record is not enough.
import { DAY, latest } from "../common/time.js";

/** A silence is ordinary up to this many average gaps between an ecosystem's records. Advisories come in bursts. */
const ORDINARY_GAPS = 10;
/** Records that all came at once show no pace, so they count as spread over this long. */
const SHORTEST_HISTORY = 30 * DAY;

export interface EcosystemActivity {
  records: number;
  oldestAt: string | null;
  newestAt: string | null;
  /** When its feed was last read or found unchanged. */
  checkedAt: string | null;
}

/** Tells whether an ecosystem has gone without a record, up to `until`, for longer than its usual pace explains. */
export function isUnusuallySilent({ records, oldestAt, newestAt }: EcosystemActivity, until: string | null): boolean {
  if (newestAt === null || until === null) return false;
  const history = Math.max(SHORTEST_HISTORY, Date.parse(newestAt) - Date.parse(oldestAt ?? newestAt));
  const averageGap = history / Math.max(1, records);
  return Date.parse(until) - Date.parse(newestAt) > Math.max(DAY, ORDINARY_GAPS * averageGap);
}

/**
 * Returns the time up to which an ecosystem's data is complete. That is the time of the source's newest record or, if
 * the ecosystem is unusually silent, of its own newest record. It is never later than the last check.
 */
export function ecosystemDataAsOf(activity: EcosystemActivity, sourceNewestAt: string | null): string | null {
  const { newestAt, checkedAt } = activity;
  const newest = isUnusuallySilent(activity, sourceNewestAt) ? newestAt : latest([newestAt, sourceNewestAt]);
  if (newest === null || checkedAt === null) return newest ?? checkedAt;
  return newest < checkedAt ? newest : checkedAt;
}
