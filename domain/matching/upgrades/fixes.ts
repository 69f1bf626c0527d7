// Finds the versions that a package can be upgraded to. No registry is asked, so the only versions known to exist are
// the fixes that advisories state.
import { minorReleaseOfBuild } from "../ecosystems/rpm.js";
import { match, noticesForMinorRelease } from "../matcher.js";
import { memoize } from "../memoize.js";
import { type Bound, parseBound, releaseKey } from "../ranges/bounds.js";
import { intervalsOf } from "../ranges/intervals.js";
import type { Candidate, Selection } from "../selection.js";
import { candidateJudge } from "../verdicts.js";
import { countSteps } from "../../common/work.js";
import { rpm } from "../versions/rpm.js";
import type { Scheme } from "../versions/scheme.js";

/** A Maven artifact that is published in several builds of each release names the build at the end of its version. */
const FLAVOUR = /[.-](jre\d*|android|jdk\d+\w*|java\d+|jakarta|native-mt|groovy-[\d.]+|hadoop\d+)$/i;

/** Gives a fix the installed version's flavour, so that `-jre` is not upgraded to `-android`. */
function inFlavourOf(installed: string, fix: string): string {
  const flavour = FLAVOUR.exec(installed)?.[0];
  if (flavour === undefined) return fix;
  // A build for an old runtime, such as `.jre7`, is seldom kept up on a later line.
  const lineOf = (version: string): string | undefined => /^\d+\.\d+/.exec(version)?.[0];
  const mayBeDropped = /\d/.test(flavour) && !FLAVOUR.test(fix) && lineOf(fix) !== lineOf(installed);
  return mayBeDropped ? fix : fix.replace(FLAVOUR, "") + flavour;
}

/** Returns those of the versions that are releases at or above `from`, lowest first. */
export function versionsFrom({ ecosystem: { scheme } }: Selection, versions: Iterable<string>, from: string): string[] {
  const start = scheme ? releaseKey(from, scheme) : null;
  if (!scheme || start === null) return [];
  return [...new Set(versions)]
    .map((text) => ({ text, key: releaseKey(text, scheme) }))
    .filter(({ key }) => key !== null && scheme.compare(key, start) >= 0)
    .sort((a, b) => scheme.compare(a.key, b.key))
    .map(({ text }) => text);
}

function fixesOf(candidates: Candidate[], scheme: Scheme | undefined): string[] {
  const intervals = candidates.flatMap(({ entries }) => entries.flatMap((entry) => intervalsOf(entry, scheme)));
  return intervals.flatMap(({ fixed }) => fixed?.text ?? []);
}

/** Returns the stated fixes at or above a version, lowest first. Those of other module streams are left out. */
export function statedFixesFrom(selection: Selection, from: string): string[] {
  const { ecosystem, candidates } = selection;
  countSteps(candidates.length);
  const judgeCandidate = candidateJudge(selection, from);
  const isAboutThisBuild = (candidate: Candidate): boolean =>
    candidate.version === undefined && (!ecosystem.filedUnder || judgeCandidate(candidate) !== null);
  const notices = noticesForMinorRelease(selection, minorReleaseOfBuild(from));
  const fixes = fixesOf([...candidates, ...notices].filter(isAboutThisBuild), ecosystem.scheme);
  return versionsFrom(selection, ecosystem.name === "Maven" ? fixes.map((fix) => inFlavourOf(from, fix)) : fixes, from);
}

/**
 * Returns the test of whether no advisory affects a version. An undecided advisory fails the test too, unless it is
 * undecided for every version.
 */
function clearanceTest(selection: Selection): (version: string) => boolean {
  if (selection.extendedSupport.length > 0) {
    return (version) => {
      const { hits, undecided } = match(selection, version);
      return hits.length === 0 && undecided.every(({ forEveryVersion }) => forEveryVersion);
    };
  }
  // The advisory that ruled out one version is likely to rule out the next, so it is asked first.
  let lastObstacle: Candidate | undefined;
  return (version) => {
    const judgeCandidate = candidateJudge(selection, version);
    const rulesOut = (candidate: Candidate): boolean => {
      const verdict = judgeCandidate(candidate);
      return verdict?.kind === "affected" || (verdict?.kind === "undecided" && !verdict.forEveryVersion);
    };
    if (lastObstacle && rulesOut(lastObstacle)) return false;
    countSteps(selection.candidates.length);
    lastObstacle = selection.candidates.find(rulesOut);
    return lastObstacle === undefined;
  };
}

/** Returns the lowest stated fix, at or above a version, that no known advisory affects, or null if there is none. */
export function lowestClearVersion(selection: Selection, from: string): string | null {
  return statedFixesFrom(selection, from).find(clearanceTest(selection)) ?? null;
}

/** Returns a `lowestClearVersion` for one package and many starting versions, which judges each version only once. */
export function clearVersionFinder(selection: Selection): (from: string | null) => string | null {
  const isClear = memoize(clearanceTest(selection));
  const find = memoize((from: string) => statedFixesFrom(selection, from).find(isClear) ?? null);
  return (from) => (from === null ? null : find(from));
}

/**
 * Returns every stated fix that no known advisory affects, lowest first. `firstFrom` then answers for any version without
 * the advisories. Returns null where the fixes that count depend on the installed build: in Maven, and for RPMs.
 */
export function clearFixes(selection: Selection): Bound[] | null {
  const { ecosystem, candidates } = selection;
  const { scheme } = ecosystem;
  if (!scheme) return [];
  if (scheme === rpm || ecosystem.name === "Maven") return null;
  const own = candidates.filter(({ version }) => version === undefined);
  const fixes = [...new Set(fixesOf(own, scheme))].map((text) => parseBound(text, scheme));
  const isClear = clearanceTest(selection);
  return fixes
    .filter(({ key }) => key !== null)
    .sort((a, b) => scheme.compare(a.key, b.key))
    .filter(({ text }) => isClear(text));
}

/** Returns the first of some sorted versions that is at or above another. */
export function firstFrom(sorted: readonly Bound[], from: string, scheme: Scheme | undefined): string | null {
  const start = scheme ? releaseKey(from, scheme) : null;
  if (!scheme || start === null) return null;
  return sorted.find(({ key }) => scheme.compare(key, start) >= 0)?.text ?? null;
}
