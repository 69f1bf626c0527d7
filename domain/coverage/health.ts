// How far a source's data can be trusted. Worked out per request, because it changes while the data does not.
import { counted } from "../common/text.js";
import { describeDuration, HOUR, latest } from "../common/time.js";

export interface Failure {
  message: string;
  at: string;
  since: string;
}

export interface PartHealth {
  /** When the upstream last answered in full. */
  checkedAt: string | null;
  /** When a full copy was last accepted. Deltas alone do not make a part loaded. */
  loadedAt: string | null;
  /** The newest of the upstream's own stamps. Polls can succeed for weeks while this stands still. */
  newestAt: string | null;
  records: number;
  failure: Failure | null;
}

export interface Tolerance {
  /** How long the source may go unchecked. */
  staleAfter: number;
  /** How old its newest record may be. */
  silentAfter: number;
  /** The same for one part of it, where the part is busy enough for silence to mean a fault. */
  partSilentAfter?: (records: number) => number;
}

export const STATES = ["ok", "stale", "failing", "not_loaded"] as const;

export interface Condition {
  state: (typeof STATES)[number];
  loaded: boolean;
  stale: boolean;
  dataAsOf: string | null;
  ageHours: number | null;
  reason: string | null;
}

function age(at: string | null, now: number): number {
  return at === null ? 0 : Math.max(0, now - Date.parse(at));
}

function condition(
  loaded: boolean,
  dataAsOf: string | null,
  failure: string | null,
  staleness: string | null,
  now: number,
): Condition {
  return {
    state: failure !== null ? "failing" : !loaded ? "not_loaded" : staleness !== null ? "stale" : "ok",
    loaded,
    stale: loaded && staleness !== null,
    dataAsOf,
    ageHours: dataAsOf === null ? null : Math.floor(age(dataAsOf, now) / HOUR),
    reason: failure ?? (loaded ? staleness : "never loaded"),
  };
}

function silence(newestAt: string | null, limit: number, now: number): string | null {
  return age(newestAt, now) > limit ? `the newest record is ${describeDuration(age(newestAt, now))} old` : null;
}

function neglect({ checkedAt }: PartHealth, limit: number, now: number): string | null {
  return age(checkedAt, now) > limit ? `not checked for ${describeDuration(age(checkedAt, now))}` : null;
}

/** With more of its records unreadable than this, a feed's silence proves nothing. */
const MAX_UNREADABLE_SHARE = 0.1;

/** Why a part is unusable, or null. `records` counts those that could be read. */
export function unusableReason(records: number, unreadable: number): string | null {
  const all = records + unreadable;
  return unreadable > all * MAX_UNREADABLE_SHARE
    ? `${unreadable} of its ${counted(all, "record")} cannot be read`
    : null;
}

export interface SourceCondition extends Condition {
  parts: Record<string, Condition>;
}

export function assessSource(
  source: { parts: Record<string, PartHealth>; failure: Failure | null },
  tolerance: Tolerance,
  now: number,
  unreadableIn: (part: string) => number = () => 0,
): SourceCondition {
  const all = Object.entries(source.parts);
  const loaded = all.some(([, part]) => part.loadedAt !== null);
  const newestAt = latest(all.map(([, part]) => part.newestAt));
  const silent = silence(newestAt, tolerance.silentAfter, now);
  const parts = all.map(([name, part]): [string, Condition] => {
    const partSilent = silence(part.newestAt, tolerance.partSilentAfter?.(part.records) ?? Infinity, now);
    const staleness = partSilent ?? silent ?? neglect(part, tolerance.staleAfter, now);
    const unusable = part.loadedAt === null ? null : unusableReason(part.records, unreadableIn(name));
    return [name, condition(part.checkedAt !== null, part.newestAt, part.failure?.message ?? unusable, staleness, now)];
  });
  const first = (test: (part: Condition) => boolean): string | null => {
    const [name, part] = parts.find(([, candidate]) => test(candidate)) ?? [];
    return name !== undefined && part?.reason ? `${name}: ${part.reason}` : null;
  };
  const failure = source.failure?.message ?? first(({ state }) => state === "failing");
  const whole = condition(loaded, newestAt, failure, silent ?? first(({ stale }) => stale), now);
  return { ...whole, parts: Object.fromEntries(parts) };
}
