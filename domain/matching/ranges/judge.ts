// The range judge: whether one version is affected by what an advisory says about a package.
// It has three results, because a version that cannot be held against a range is not thereby outside it.
import { shorten } from "../../common/text.js";
import type { PackageEntry } from "../package-advisory.js";
import type { Scheme } from "../versions/scheme.js";
import { type Bound, compareToBound, type Installed, releaseKey } from "./bounds.js";
import { type Interval, rangesOf, type ReadRange } from "./intervals.js";

export interface Affected {
  kind: "affected";
  /** The interval that holds the version. Null when only a list of versions names it. */
  interval: Interval | null;
  /** The entries that call it affected. */
  entries: PackageEntry[];
}

export interface Undecided {
  kind: "undecided";
  reason: string;
  /** No version at all could be judged, so an upgrade would not settle it. */
  forEveryVersion: boolean;
}

export type Verdict = Affected | Undecided | { kind: "clear" };

const CLEAR: Verdict = { kind: "clear" };

function undecided(reason: string, forEveryVersion = false): Undecided {
  return { kind: "undecided", reason, forEveryVersion };
}

/** Whether an interval holds the version, or else the bound that cannot be ordered against it. */
function holds(interval: Interval, installed: Installed, scheme: Scheme): boolean | Bound {
  const { introduced, lastAffected } = interval;
  const end = interval.fixed ?? interval.below ?? lastAffected;
  const againstStart = introduced ? compareToBound(installed, introduced, scheme) : 1;
  if (againstStart !== null && againstStart < 0) return false;
  const againstEnd = end ? compareToBound(installed, end, scheme) : -1;
  if (againstEnd !== null && (againstEnd > 0 || (againstEnd === 0 && !lastAffected))) return false;
  if (introduced && againstStart === null) return introduced;
  return end && againstEnd === null ? end : true;
}

/** What one range says. A range of commits says nothing, which gives no verdict. */
function judgeRange(range: ReadRange, entry: PackageEntry, installed: Installed): Verdict[] {
  const affected = (interval: Interval): Affected => ({ kind: "affected", interval, entries: [entry] });
  if (range.kind === "commits") return [];
  if (range.kind === "every_version") return [affected({ introduced: null })];
  if (range.kind === "unreadable") return [undecided(range.reason, true)];

  const { scheme, intervals, limits } = range;
  if (installed.keyIn(scheme) === null) return [undecided(`the version is not a ${scheme.name} version`)];
  const isPast = (limit: Bound): boolean => (compareToBound(installed, limit, scheme) ?? -1) >= 0;
  if (limits.length > 0 && limits.every(isPast)) return [CLEAR];
  return intervals.map((interval) => {
    const result = holds(interval, installed, scheme);
    if (typeof result === "boolean") return result ? affected(interval) : CLEAR;
    return undecided(`its bound ${JSON.stringify(shorten(result.text, 60))} cannot be ordered against the version`);
  });
}

/** Whether an entry's list of versions names this one. `byValue` also finds `1.0` for `1.0.0`, and costs more. */
function isListed(
  { versions }: PackageEntry,
  installed: Installed,
  scheme: Scheme | undefined,
  byValue: boolean,
): boolean {
  if (versions === "" || installed.text === "") return false;
  const bare = installed.text.replace(/^v(?=\d)/, "");
  // Any other spelling of the version shares this much with it, so most lists need not be split.
  const stem = bare.replace(/(\.0+)*(\+.*)?$/, "");
  if (!byValue && !versions.includes(stem)) return false;
  const key = scheme ? installed.keyIn(scheme) : null;
  const isEqual = (listed: string): boolean => {
    const other = scheme && key !== null ? releaseKey(listed, scheme) : null;
    return other !== null && (scheme?.compareToBound?.(key, other) ?? scheme?.compare(key, other)) === 0;
  };
  return versions.split("\n").some((listed) => {
    if (listed === bare || listed === `v${bare}`) return true;
    return (byValue || (listed.includes(stem) && /^v?[\d.]+$/.test(listed))) && isEqual(listed);
  });
}

/** Of several intervals that hold the version, takes the one with the last fix. An earlier fix is still in another. */
function withLastFix(hits: [Affected, ...Affected[]], scheme: Scheme | undefined): Affected {
  if (hits.length === 1) return hits[0];
  const hasLaterFix = (a: Affected, b: Affected): boolean => {
    const fix = a.interval?.fixed;
    const other = b.interval?.fixed;
    if (!fix || !other) return fix !== undefined;
    const keys = scheme ? [releaseKey(fix.text, scheme), releaseKey(other.text, scheme)] : [null];
    return !keys.includes(null) && (scheme?.compare(keys[0], keys[1]) ?? 0) > 0;
  };
  const last = hits.reduce((best, hit) => (hasLaterFix(hit, best) ? hit : best));
  return { ...last, entries: [...new Set(hits.flatMap(({ entries }) => entries))] };
}

/** What an advisory without a range of versions says about a version that it does not list. */
function judgeWithoutRange(
  entries: readonly PackageEntry[],
  installed: Installed,
  scheme: Scheme | undefined,
): Verdict {
  if (entries.some(({ ranges }) => ranges.length > 0)) return undecided("its range is made only of git commits", true);
  if (entries.every(({ versions }) => versions === "")) return undecided("it states no versions", true);
  const isVersion = installed.text !== "" && (!scheme || installed.keyIn(scheme) !== null);
  return isVersion ? CLEAR : undecided("the version cannot be compared with its list");
}

/**
 * Judges one version by an advisory's entries for one package. It is affected if any range holds it or any list names
 * it. It is clear only if every range could be read and none holds it.
 */
export function judgeVersion(
  entries: readonly PackageEntry[],
  installed: Installed,
  scheme: Scheme | undefined,
): Verdict {
  const verdicts: Verdict[] = [];
  for (const entry of entries) {
    for (const range of rangesOf(entry, scheme)) verdicts.push(...judgeRange(range, entry, installed));
  }
  const [hit, ...otherHits] = verdicts.filter((verdict) => verdict.kind === "affected");
  if (hit) return withLastFix([hit, ...otherHits], scheme);

  const isOutsideARange = verdicts.includes(CLEAR);
  const listing = entries.filter((entry) => isListed(entry, installed, scheme, !isOutsideARange));
  if (listing.length > 0) return { kind: "affected", interval: null, entries: listing };

  if (entries.some(({ malformed }) => malformed)) return undecided("part of its ranges or versions is malformed", true);
  const open = verdicts.find((verdict) => verdict.kind === "undecided");
  return open ?? (isOutsideARange ? CLEAR : judgeWithoutRange(entries, installed, scheme));
}
