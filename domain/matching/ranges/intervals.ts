// Step 1 of the range judge (judge.ts): turns a range's events into intervals of versions. It pairs each
// `introduced` with the next `fixed` or `last_affected`, after sorting the events by version unless they are written
// in pairs already. It then closes an interval that is left open at the last known affected version, if the range
// states one. The events are those of the OSV schema (https://ossf.github.io/osv-schema/#evaluation).
import type { AffectedRange } from "../../claims/claims.js";
import { getOrCompute } from "../memoize.js";
import type { Scheme } from "../versions/scheme.js";
import { semver } from "../versions/semver.js";
import { type Bound, parseBound } from "./bounds.js";

/** A run of affected versions. It is unbounded where a bound is missing. At most one of the three ends is set. */
export interface Interval {
  /** The first version that is affected. */
  introduced: Bound | null;
  /** The first version that is not affected, which the advisory names as the fix. */
  fixed?: Bound;
  /** The last version that is affected. */
  lastAffected?: Bound;
  /** The first version that is not affected, where no release of that number is known to exist. */
  below?: Bound;
}

/** A range in the form that the judge tests. Each of the `limits` comes from a `limit` event. */
export type ParsedRange =
  | { kind: "intervals"; scheme: Scheme; intervals: Interval[]; limits: Bound[] }
  | { kind: "every_version" }
  | { kind: "commits" }
  | { kind: "unreadable"; reason: string };

interface Event {
  kind: string;
  /** The event's version. It is null for `introduced: "0"`, which comes before every version. */
  bound: Bound | null;
}

/**
 * Returns the scheme that orders a range of this type, if one is known. An ecosystem's scheme that extends SemVer is
 * used for SEMVER ranges too, because it knows the ecosystem's own spellings.
 */
function schemeOfRange(type: string, ofEcosystem: Scheme | undefined): Scheme | undefined {
  if (type === "SEMVER") return ofEcosystem?.extendsSemver ? ofEcosystem : semver;
  return type === "ECOSYSTEM" ? ofEcosystem : undefined;
}

/** Compares two parsed bounds. Null, the start of all versions, is below every other. */
function compareBounds(a: Bound | null, b: Bound | null, scheme: Scheme): number {
  if (a && b) return scheme.compare(a.key, b.key);
  return Number(a !== null) - Number(b !== null);
}

/**
 * Groups the events that have the same version, and returns the groups lowest first. If any version cannot be parsed,
 * the events cannot be sorted, so each is a group of its own, in the written order.
 */
function groupEventsByVersion(events: Event[], scheme: Scheme): Event[][] {
  if (events.some(({ bound }) => bound?.key === null)) return events.map((event) => [event]);
  const groups: Event[][] = [];
  for (const event of events.toSorted((a, b) => compareBounds(a.bound, b.bound, scheme))) {
    const last = groups.at(-1);
    if (last?.[0] && compareBounds(last[0].bound, event.bound, scheme) === 0) last.push(event);
    else groups.push([event]);
  }
  return groups;
}

const isStart = ({ kind }: Event): boolean => kind === "introduced";

/**
 * Orders the events of one version. If an interval is open, it ends there before the next one starts. Otherwise an
 * interval starts and ends at that version.
 */
function orderWithinVersion(group: Event[], isIntervalOpen: boolean): Event[] {
  const starts = group.filter(isStart);
  const ends = group.filter((event) => !isStart(event));
  return isIntervalOpen ? [...ends, ...starts] : [...starts, ...ends];
}

/** Pairs each start with the next end. A start inside an interval is ignored, and so is an end outside one. */
function pairEvents(groups: Event[][]): Interval[] {
  const intervals: Interval[] = [];
  let open: Interval | null = null;
  for (const group of groups) {
    for (const event of orderWithinVersion(group, open !== null)) {
      if (isStart(event)) {
        open ??= { introduced: event.bound };
      } else if (open && event.bound) {
        open[event.kind === "fixed" ? "fixed" : "lastAffected"] = event.bound;
        intervals.push(open);
        open = null;
      }
    }
  }
  if (open) intervals.push(open);
  return intervals;
}

/**
 * Tells whether the events are written as whole intervals: a start, then an end that is not below it, and so on. They
 * then need no sorting, which would cut short any two that overlap.
 */
function isWrittenInPairs(events: Event[], scheme: Scheme): boolean {
  if (events.length % 2 !== 0 || events.some(({ bound }) => bound?.key === null)) return false;
  return events.every((event, at) => {
    if (at % 2 === 0) return isStart(event);
    const start = events[at - 1];
    return !isStart(event) && start !== undefined && compareBounds(start.bound, event.bound, scheme) <= 0;
  });
}

/** Returns a range's intervals, lowest first where they can be ordered. */
function intervalsOfEvents(events: Event[], scheme: Scheme): Interval[] {
  if (!isWrittenInPairs(events, scheme)) return pairEvents(groupEventsByVersion(events, scheme));
  const asWritten = pairEvents(events.map((event) => [event]));
  return asWritten.sort((a, b) => compareBounds(a.introduced, b.introduced, scheme));
}

/** Ends an interval that has no end at GitHub's last known affected version, such as `< 0.19.5`. */
function closeAtLastKnown(interval: Interval, lastKnown: string | undefined, scheme: Scheme): Interval {
  const [, operator, version] = /^\s*(<=?)\s*(\S+)\s*$/.exec(lastKnown ?? "") ?? [];
  if (version === undefined || (interval.fixed ?? interval.lastAffected)) return interval;
  const end = parseBound(version, scheme);
  const start = interval.introduced?.key ?? null;
  // An end below the start belongs to another of the entry's intervals.
  if (start !== null && end.key !== null && scheme.compare(end.key, start) < 0) return interval;
  return operator === "<" ? { ...interval, below: end } : { ...interval, lastAffected: end };
}

const isStartOfAllVersions = ([kind, text]: [string, string]): boolean => kind === "introduced" && text === "0";

/** Parses the events that start or end an interval. */
function parseEvents({ events }: AffectedRange, scheme: Scheme): Event[] {
  return events
    .filter(([kind]) => kind !== "limit")
    .map((event) => ({ kind: event[0], bound: isStartOfAllVersions(event) ? null : parseBound(event[1], scheme) }));
}

/** Parses the `limit` events. A limit of `*` is infinite, so a range that has it is not limited at all. */
function parseLimits({ events }: AffectedRange, scheme: Scheme): Bound[] {
  const limits = events.filter(([kind]) => kind === "limit").map(([, text]) => text);
  return limits.includes("*") ? [] : limits.map((text) => parseBound(text, scheme));
}

function parseRange(range: AffectedRange, ofEcosystem: Scheme | undefined): ParsedRange {
  const { type, events, lastKnownAffected } = range;
  if (type === "GIT") return { kind: "commits" };
  // A range of all versions needs no order, so it can be judged even without a scheme.
  const isUnbounded = events.length > 0 && events.every(isStartOfAllVersions) && lastKnownAffected === undefined;
  if (isUnbounded) return { kind: "every_version" };
  const scheme = schemeOfRange(type, ofEcosystem);
  if (!scheme) return { kind: "unreadable", reason: `no version order is known for its ${type} range` };
  if (!events.some(([kind]) => kind === "introduced")) return { kind: "unreadable", reason: "its range has no start" };

  const paired = intervalsOfEvents(parseEvents(range, scheme), scheme);
  const intervals = paired.map((interval) => closeAtLastKnown(interval, lastKnownAffected, scheme));
  return { kind: "intervals", scheme, intervals, limits: parseLimits(range, scheme) };
}

function parseRanges(ranges: AffectedRange[], scheme: Scheme | undefined): ParsedRange[] {
  return ranges.map((range) => parseRange(range, scheme));
}

// Parsing the bounds is most of the work of matching, so the results are kept.
const parsedRanges = new WeakMap<AffectedRange[], ParsedRange[]>();

/** Returns an entry's parsed ranges. The first call's result is kept, so every call must give the same scheme. */
export function parsedRangesOf({ ranges }: { ranges: AffectedRange[] }, scheme: Scheme | undefined): ParsedRange[] {
  return getOrCompute(parsedRanges, ranges, parseRanges, scheme);
}

/** Returns the intervals of all of an entry's ranges. Ranges of commits and unreadable ranges have none. */
export function intervalsOf(entry: { ranges: AffectedRange[] }, scheme: Scheme | undefined): Interval[] {
  return parsedRangesOf(entry, scheme).flatMap((range) => {
    if (range.kind === "every_version") return [{ introduced: null }];
    return range.kind === "intervals" ? range.intervals : [];
  });
}

/** Writes an interval as text, such as `>=1.0.0, <1.4.2`. An interval without bounds is `*`. */
export function describeInterval({ introduced, fixed, lastAffected, below }: Interval): string {
  const excluded = fixed ?? below;
  const ends = [
    introduced && `>=${introduced.text}`,
    excluded && `<${excluded.text}`,
    lastAffected && `<=${lastAffected.text}`,
  ];
  return ends.filter(Boolean).join(", ") || "*";
}
