// Assesses how far a source's data can be trusted. This is done for each request, because unchanged data grows stale.
import { counted } from "../common/text.js";
import { describeDuration, HOUR, latest } from "../common/time.js";
import { sum } from "../common/lists.js";

export interface Failure {
  message: string;
  at: string;
  since: string;
}

/** Why the last ingest did not read a part: the operator has left it out, or it waits for its turn in a first load. */
export type Skipped = "left_out" | "waiting";

export interface PartHealth {
  /** When the upstream last answered in full. */
  checkedAt: string | null;
  /** When a full copy was last accepted. Deltas alone do not make a part loaded. */
  loadedAt: string | null;
  /** The newest of the upstream's own timestamps. Polls can succeed for weeks while this does not change. */
  newestAt: string | null;
  records: number;
  failure: Failure | null;
  skipped?: Skipped;
}

export interface Tolerance {
  /** How long the source may go unchecked. */
  staleAfter: number;
  /** How old its newest record may be. */
  silentAfter: number;
  /** How old the newest record of one part may be, for parts that are busy enough for silence to mean a fault. */
  partSilentAfter?: (records: number) => number;
}

/** A source is `partial` when what it has is current, and some of its parts are left out or still on their way. */
export const STATES = ["ok", "stale", "failing", "not_loaded", "partial"] as const;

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

/** What a condition is made from. `failure`, `staleness` and `gap` are reasons, or null if there is none. */
interface Findings {
  loaded: boolean;
  dataAsOf: string | null;
  failure: string | null;
  staleness: string | null;
  /** Why all or some of it has not been read. */
  gap: string | null;
}

function stateOf({ loaded, failure, staleness, gap }: Findings): Condition["state"] {
  if (failure !== null) return "failing";
  if (!loaded) return "not_loaded";
  if (staleness !== null) return "stale";
  return gap === null ? "ok" : "partial";
}

function toCondition(findings: Findings, now: number): Condition {
  const { loaded, dataAsOf, failure, staleness, gap } = findings;
  return {
    state: stateOf(findings),
    loaded,
    stale: loaded && staleness !== null,
    dataAsOf,
    ageHours: dataAsOf === null ? null : Math.floor(age(dataAsOf, now) / HOUR),
    reason: failure ?? (loaded ? (staleness ?? gap) : (gap ?? "never loaded")),
  };
}

function silentReason(newestAt: string | null, limit: number, now: number): string | null {
  return age(newestAt, now) > limit ? `the newest record is ${describeDuration(age(newestAt, now))} old` : null;
}

function uncheckedReason({ checkedAt }: PartHealth, limit: number, now: number): string | null {
  return age(checkedAt, now) > limit ? `not checked for ${describeDuration(age(checkedAt, now))}` : null;
}

/** If a larger share of a feed's records is unreadable, finding nothing in it proves nothing. */
const MAX_UNREADABLE_SHARE = 0.1;

/** Says why a part is unusable, or returns null if it is usable. `records` counts those that could be read. */
export function unusableReason(records: number, unreadable: number): string | null {
  const all = records + unreadable;
  return unreadable > all * MAX_UNREADABLE_SHARE
    ? `${unreadable} of its ${counted(all, "record")} cannot be read`
    : null;
}

export interface SourceCondition extends Condition {
  parts: Record<string, Condition>;
}

/** Returns the reason of the first part that passes a test, with the part's name before it. */
function firstPartReason(parts: [string, Condition][], test: (part: Condition) => boolean): string | null {
  const [name, part] = parts.find(([, candidate]) => test(candidate)) ?? [];
  return name !== undefined && part?.reason ? `${name}: ${part.reason}` : null;
}

export const SKIPPED_REASONS: Record<Skipped, string> = {
  left_out: "left out by the operator",
  waiting: "still being loaded",
};

const SKIPPED_PARTS_NAMED = 5;
/** Parts that have this many records between them get new ones every day. */
const BUSY_RECORDS = 10_000;

/** Names the parts that were skipped, with why. Returns null if there are none. */
function describeSkipped(parts: [string, PartHealth][]): string | null {
  const clauses = Object.entries(SKIPPED_REASONS).flatMap(([why, reason]) => {
    const names = parts.filter(([, { skipped }]) => skipped === why).map(([name]) => name);
    if (names.length === 0) return [];
    if (names.length === parts.length) return [reason];
    const more = names.length > SKIPPED_PARTS_NAMED ? ` and ${names.length - SKIPPED_PARTS_NAMED} more` : "";
    return [`${reason}: ${names.slice(0, SKIPPED_PARTS_NAMED).join(", ")}${more}`];
  });
  return clauses.length > 0 ? clauses.join("; ") : null;
}

/**
 * Assesses a source and each of its parts. One failing or stale part makes the whole source so, unless that part is
 * left out. A part that was loaded before it was left out keeps answering, and grows stale.
 */
export function assessSource(
  source: { parts: Record<string, PartHealth>; failure: Failure | null; leftOut?: true },
  tolerance: Tolerance,
  now: number,
  unreadableIn: (part: string) => number = () => 0,
): SourceCondition {
  const all = Object.entries(source.parts);
  const newestAt = latest(all.map(([, part]) => part.newestAt));
  // The limit on silence is for the whole upstream. A few small parts of it can be quiet for much longer.
  const isSmallSelection =
    all.some(([, { skipped }]) => skipped) && sum(all.map(([, { records }]) => records)) < BUSY_RECORDS;
  const sourceSilent = isSmallSelection ? null : silentReason(newestAt, tolerance.silentAfter, now);

  const parts = all.map(([name, part]): [string, Condition] => {
    const partSilent = silentReason(part.newestAt, tolerance.partSilentAfter?.(part.records) ?? Infinity, now);
    const unusable = part.loadedAt === null ? null : unusableReason(part.records, unreadableIn(name));
    const findings = {
      loaded: part.checkedAt !== null,
      dataAsOf: part.newestAt,
      failure: part.failure?.message ?? unusable,
      staleness: partSilent ?? sourceSilent ?? uncheckedReason(part, tolerance.staleAfter, now),
      gap: part.skipped && part.checkedAt === null ? SKIPPED_REASONS[part.skipped] : null,
    };
    return [name, toCondition(findings, now)];
  });

  const followed = parts.filter(([name]) => source.parts[name]?.skipped !== "left_out");
  const loaded = all.some(([, part]) => part.loadedAt !== null);
  const findings = {
    loaded,
    dataAsOf: newestAt,
    failure: source.failure?.message ?? firstPartReason(followed, ({ state }) => state === "failing"),
    staleness: sourceSilent ?? firstPartReason(followed, ({ stale }) => stale),
    gap: source.leftOut ? SKIPPED_REASONS.left_out : describeSkipped(all),
  };
  return { ...toCondition(findings, now), parts: Object.fromEntries(parts) };
}
