// Turns an OSV range's events into intervals of versions (https://ossf.github.io/osv-schema/#evaluation).
import type { AffectedRange } from "../../claims/claims.js";
import type { Scheme } from "../versions/scheme.js";
import { semver } from "../versions/semver.js";
import { type Bound, readBound } from "./bounds.js";

/** A missing bound is open. At most one of the three ends is set. */
export interface Interval {
  introduced: Bound | null;
  /** The first version that is not affected, which the advisory names as the fix. */
  fixed?: Bound;
  /** The last version that is affected. */
  lastAffected?: Bound;
  /** The first version that is not affected, which is not known to exist. */
  below?: Bound;
}

export type ReadRange =
  | { kind: "intervals"; scheme: Scheme; intervals: Interval[]; limits: Bound[] }
  | { kind: "every_version" }
  | { kind: "commits" }
  | { kind: "unreadable"; reason: string };

interface Event {
  kind: string;
  /** Null for `introduced: "0"`, which comes before every version. */
  bound: Bound | null;
}

/** The order that a range's versions follow. The schemes that extend SemVer know their own spellings of it. */
function schemeOfRange(type: string, ofEcosystem: Scheme | undefined): Scheme | undefined {
  if (type === "SEMVER") return ofEcosystem?.extendsSemver ? ofEcosystem : semver;
  return type === "ECOSYSTEM" ? ofEcosystem : undefined;
}

/** Groups the events by version, lowest first. With an irregular bound, the written order is the best there is. */
function inVersionOrder(events: Event[], scheme: Scheme): Event[][] {
  if (events.some(({ bound }) => bound?.key === null)) return events.map((event) => [event]);
  const compare = ({ bound: a }: Event, { bound: b }: Event): number =>
    a && b ? scheme.compare(a.key, b.key) : Number(a !== null) - Number(b !== null);
  const groups: Event[][] = [];
  for (const event of events.toSorted(compare)) {
    const last = groups.at(-1);
    if (last?.[0] && compare(last[0], event) === 0) last.push(event);
    else groups.push([event]);
  }
  return groups;
}

/** Pairs each start with the next end. */
function pairEvents(groups: Event[][]): Interval[] {
  const intervals: Interval[] = [];
  let open: Interval | null = null;
  for (const group of groups) {
    const starts = group.filter(({ kind }) => kind === "introduced");
    const ends = group.filter(({ kind }) => kind !== "introduced");
    // At one version, an interval that is open ends before the next begins. Otherwise one begins and ends there.
    const ordered: Event[] = open ? [...ends, ...starts] : [...starts, ...ends];
    for (const { kind, bound } of ordered) {
      if (kind === "introduced" && !open) {
        open = { introduced: bound };
        intervals.push(open);
      } else if (kind !== "introduced" && open && bound) {
        open[kind === "fixed" ? "fixed" : "lastAffected"] = bound;
        open = null;
      }
    }
  }
  return intervals;
}

/** Ends an interval that has no end at GitHub's last known affected version, such as `< 0.19.5`. */
function closeAtLastKnown(interval: Interval, lastKnown: string | undefined, scheme: Scheme): Interval {
  const [, operator, version] = /^\s*(<=?)\s*(\S+)\s*$/.exec(lastKnown ?? "") ?? [];
  if (version === undefined || (interval.fixed ?? interval.lastAffected)) return interval;
  const end = readBound(version, scheme);
  const start = interval.introduced?.key ?? null;
  // An end below the start belongs to another of the entry's intervals.
  if (start !== null && end.key !== null && scheme.compare(end.key, start) < 0) return interval;
  return operator === "<" ? { ...interval, below: end } : { ...interval, lastAffected: end };
}

function readRange({ type, events, lastKnownAffected }: AffectedRange, ofEcosystem: Scheme | undefined): ReadRange {
  if (type === "GIT") return { kind: "commits" };
  const isStartOfAll = ([kind, text]: [string, string]): boolean => kind === "introduced" && text === "0";
  if (events.length > 0 && events.every(isStartOfAll) && lastKnownAffected === undefined)
    return { kind: "every_version" };
  const scheme = schemeOfRange(type, ofEcosystem);
  if (!scheme) return { kind: "unreadable", reason: `no version order is known for its ${type} range` };
  if (!events.some(([kind]) => kind === "introduced")) return { kind: "unreadable", reason: "its range has no start" };

  const bounds = events
    .filter(([kind]) => kind !== "limit")
    .map((event) => ({ kind: event[0], bound: isStartOfAll(event) ? null : readBound(event[1], scheme) }));
  const intervals = pairEvents(inVersionOrder(bounds, scheme));
  const limits = events.filter(([kind]) => kind === "limit").map(([, text]) => text);
  return {
    kind: "intervals",
    scheme,
    intervals: intervals.map((interval) => closeAtLastKnown(interval, lastKnownAffected, scheme)),
    limits: limits.includes("*") ? [] : limits.map((text) => readBound(text, scheme)),
  };
}

// Reading a range parses its bounds, which is most of the work of matching.
const alreadyRead = new WeakMap<AffectedRange[], ReadRange[]>();

export function rangesOf({ ranges }: { ranges: AffectedRange[] }, scheme: Scheme | undefined): ReadRange[] {
  let read = alreadyRead.get(ranges);
  if (!read) {
    read = ranges.map((range) => readRange(range, scheme));
    alreadyRead.set(ranges, read);
  }
  return read;
}

export function intervalsOf(entry: { ranges: AffectedRange[] }, scheme: Scheme | undefined): Interval[] {
  return rangesOf(entry, scheme).flatMap((range) => {
    if (range.kind === "every_version") return [{ introduced: null }];
    return range.kind === "intervals" ? range.intervals : [];
  });
}

export function describeInterval({ introduced, fixed, lastAffected, below }: Interval): string {
  const excluded = fixed ?? below;
  const ends = [
    introduced && `>=${introduced.text}`,
    excluded && `<${excluded.text}`,
    lastAffected && `<=${lastAffected.text}`,
  ];
  return ends.filter(Boolean).join(", ") || "*";
}
