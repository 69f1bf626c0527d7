// The range judge decides whether one version is affected by what one advisory says about a package. Its verdict is
// "affected", "clear" or "undecided", because a version that cannot be compared with a range may still lie inside it.
//
// The steps, in order. The first one that gives a verdict ends the work.
//   1. Turn the events of each range into intervals (intervals.ts).
//   2. Test whether each interval contains the version (containment.ts). If any does: affected. A version at or past
//      all of a range's `limit` events is outside that range. Ranges of git commits are skipped.
//   3. Look for the version in the advisory's lists of versions (version-lists.ts). If it is there: affected.
//   4. If part of the advisory is malformed, or any test of step 2 could not tell: undecided.
//   5. If the version was tested against a range, it lies outside all of them: clear.
//   6. Otherwise the advisory has no range of versions. If it consists only of lists, a version that they lack is
//      clear, and a text that is no version, such as `latest`, is undecided. If it has a range of git commits, or
//      states no versions at all: undecided.
//
// For example, step 1 turns the events `introduced 1.0.0, fixed 1.4.2, introduced 2.0.0, last_affected 2.1.0` into
// the intervals `>=1.0.0, <1.4.2` and `>=2.0.0, <=2.1.0`. Then:
//   1.4.1   is affected, because the first interval contains it (step 2). Its fix is 1.4.2.
//   latest  is undecided, because it is no version and cannot be tested (step 4).
//   1.4.2   is clear, because it lies outside both intervals (step 5).
import { shorten } from "../../common/text.js";
import type { PackageEntry } from "../package-advisory.js";
import type { Scheme } from "../versions/scheme.js";
import { type Installed, releaseKey } from "./bounds.js";
import { isPastEveryLimit, testContainment } from "./containment.js";
import { type Interval, type ParsedRange, parsedRangesOf } from "./intervals.js";
import { isListed } from "./version-lists.js";

export interface Affected {
  kind: "affected";
  /** The interval that contains the version, or null when only a list of versions names it. */
  interval: Interval | null;
  /** The entries that call the version affected. */
  entries: PackageEntry[];
}

export interface Undecided {
  kind: "undecided";
  reason: string;
  /** True when the cause lies in the advisory and not in this version, so that an upgrade would not settle it. */
  forEveryVersion: boolean;
}

export interface Clear {
  kind: "clear";
  /** The entry in which the vendor says that the package never had the flaw. */
  notAffected?: PackageEntry;
}

export type Verdict = Affected | Undecided | Clear;

const CLEAR: Verdict = { kind: "clear" };

/** Returns the verdict that this version cannot be judged, though another one might be. */
export function undecidedForThisVersion(reason: string): Undecided {
  return { kind: "undecided", reason, forEveryVersion: false };
}

function undecidedForEveryVersion(reason: string): Undecided {
  return { kind: "undecided", reason, forEveryVersion: true };
}

/** Judges one version by an advisory's entries for one package, in the steps that the top of this file lists. */
export function judgeVersion(
  entries: readonly PackageEntry[],
  installed: Installed,
  scheme: Scheme | undefined,
): Verdict {
  // Steps 1 and 2.
  const verdicts = judgeRanges(entries, installed, scheme);
  const affected = verdicts.filter((verdict) => verdict.kind === "affected");
  if (affected.length > 0) return mergeAffected(affected, scheme);

  // Step 3. Where a range has already excluded the version, a list could only contradict that range, which is rare.
  // So the quicker search is used there, although it misses a listed version in a very different spelling.
  const isOutsideSomeRange = verdicts.includes(CLEAR);
  const search = isOutsideSomeRange ? "quick" : "thorough";
  const listing = entries.filter((entry) => isListed(entry, installed, scheme, search));
  if (listing.length > 0) return { kind: "affected", interval: null, entries: listing };

  // Step 4.
  if (entries.some(({ malformed }) => malformed)) {
    return undecidedForEveryVersion("part of its ranges or versions is malformed");
  }
  const undecided = verdicts.find((verdict) => verdict.kind === "undecided");
  if (undecided) return undecided;

  // Steps 5 and 6.
  return isOutsideSomeRange ? CLEAR : judgeWithoutVersionRange(entries, installed, scheme);
}

/** Returns the verdicts of all the ranges of all the entries, in their written order. */
function judgeRanges(entries: readonly PackageEntry[], installed: Installed, scheme: Scheme | undefined): Verdict[] {
  const verdicts: Verdict[] = [];
  for (const entry of entries) {
    for (const range of parsedRangesOf(entry, scheme)) verdicts.push(...judgeRange(range, entry, installed));
  }
  return verdicts;
}

/**
 * Returns a verdict for each of a range's intervals, or a single one where the intervals need no test. A range of git
 * commits says nothing about versions, and so gives no verdict.
 */
function judgeRange(range: ParsedRange, entry: PackageEntry, installed: Installed): Verdict[] {
  if (range.kind === "commits") return [];
  if (range.kind === "every_version") return [{ kind: "affected", interval: { introduced: null }, entries: [entry] }];
  if (range.kind === "unreadable") return [undecidedForEveryVersion(range.reason)];

  const { scheme, intervals, limits } = range;
  if (installed.keyIn(scheme) === null)
    return [undecidedForThisVersion(`the version is not a valid ${scheme.name} version`)];
  if (isPastEveryLimit(limits, installed, scheme)) return [CLEAR];
  return intervals.map((interval) => judgeInterval(interval, entry, installed, scheme));
}

function judgeInterval(interval: Interval, entry: PackageEntry, installed: Installed, scheme: Scheme): Verdict {
  const containment = testContainment(interval, installed, scheme);
  if (containment === "inside") return { kind: "affected", interval, entries: [entry] };
  if (containment === "outside") return CLEAR;
  const bound = JSON.stringify(shorten(containment.unorderedBound.text, 60));
  return undecidedForThisVersion(`its bound ${bound} cannot be ordered against the version`);
}

/**
 * Merges one or more "affected" verdicts into one. It keeps the interval with the highest fix, because a lower fix
 * would still lie inside that interval. A fix is kept even if another interval has no end: that one is usually for
 * another stream, and `firstUnaffectedFix` in matcher.ts looks for a later fix where it is not.
 */
function mergeAffected(verdicts: Affected[], scheme: Scheme | undefined): Affected {
  const highest = verdicts.reduce((best, verdict) => (hasHigherFix(verdict, best, scheme) ? verdict : best));
  if (verdicts.length === 1) return highest;
  return { ...highest, entries: [...new Set(verdicts.flatMap(({ entries }) => entries))] };
}

/** Tells whether one verdict's fix is known to be higher than another's. Any fix counts as higher than none. */
function hasHigherFix(verdict: Affected, other: Affected, scheme: Scheme | undefined): boolean {
  const fix = verdict.interval?.fixed;
  const otherFix = other.interval?.fixed;
  if (!fix) return false;
  if (!otherFix) return true;
  if (!scheme) return false;
  const key = releaseKey(fix.text, scheme);
  const otherKey = releaseKey(otherFix.text, scheme);
  return key !== null && otherKey !== null && scheme.compare(key, otherKey) > 0;
}

/** Judges a version that an advisory does not list, where the advisory has no range of versions (step 6). */
function judgeWithoutVersionRange(
  entries: readonly PackageEntry[],
  installed: Installed,
  scheme: Scheme | undefined,
): Verdict {
  // A range of any other kind would have given a verdict in step 2.
  const hasCommitRange = entries.some(({ ranges }) => ranges.length > 0);
  if (hasCommitRange) return undecidedForEveryVersion("its range is made only of git commits");
  if (entries.every(({ versions }) => versions === "")) return undecidedForEveryVersion("it states no versions");
  const isVersion = scheme ? installed.keyIn(scheme) !== null : /\d/.test(installed.text);
  return isVersion ? CLEAR : undecidedForThisVersion("the version cannot be compared with its list");
}
