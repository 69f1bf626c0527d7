// Finds which of a package's advisories affect a version. Every route and command matches through this file.
import { isDismissiveRating, worstRating } from "../claims/severity.js";
import { sortedSet } from "../common/lists.js";
import { counted, shorten } from "../common/text.js";
import { doubt, type Doubt } from "../coverage/doubt.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import { minorReleaseOfBuild, minorReleaseOfEntry } from "./ecosystems/rpm.js";
import { mayAffect, type PackageAdvisory, type PackageEntry } from "./package-advisory.js";
import { Installed } from "./ranges/bounds.js";
import { describeInterval, intervalsOf } from "./ranges/intervals.js";
import { type Affected, judgeVersion, type Undecided } from "./ranges/judge.js";
import type { Candidate, Selection } from "./selection.js";
import { candidateJudge } from "./verdicts.js";
import type { Scheme } from "./versions/scheme.js";
import { countSteps } from "../common/work.js";

/** An advisory that affects the version. */
export interface Hit {
  advisory: PackageAdvisory;
  /** Those of the advisory's CVEs that concern this build. */
  cves: string[];
  fixedIn: string | null;
  range: string;
  /** The distribution's own rating. */
  rating?: string;
  /** Set when the hit comes from the extended-support stream that the build belongs to. */
  fromOwnStream?: true;
  /** The vendor's word on a flaw that has no fix. */
  fixState?: PackageEntry["fixState"];
  /** For a hit whose state is `not_affected`: why. */
  justification?: string;
}

export interface Matches {
  hits: Hit[];
  /** The vendor's statements that the package is not affected by a CVE which one of `hits` names. */
  overruling: Hit[];
  /** The advisories that could not be judged. */
  undecided: (Undecided & { advisory: PackageAdvisory })[];
}

/** Returns the CVEs of a candidate, narrowed to its entries where each of them says which are its own. */
function cvesOfCandidate({ advisory, entries }: Candidate): string[] {
  return entries.every(({ cves }) => cves) ? sortedSet(entries.flatMap(({ cves = [] }) => cves)) : advisory.cves;
}

/** Returns the distribution's rating of some entries. It dismisses the flaw only if all of them do. */
function ratingOfEntries(entries: Candidate["entries"]): string | undefined {
  const ratings = entries.flatMap(({ rating }) => rating ?? []);
  const rating = ratings.length > 1 ? worstRating(ratings) : ratings[0];
  return isDismissiveRating(rating) && ratings.length < entries.length ? undefined : rating;
}

/** Returns the most hopeful of the states of some entries without a fix. */
function fixStateOf(entries: Candidate["entries"]): Hit["fixState"] {
  const states = ["not_fixed", "deferred", "wont_fix", "under_investigation"] as const;
  return states.find((state) => entries.some(({ fixState }) => fixState === state));
}

const MAX_AMENDMENTS = 20;

/**
 * Returns the first fix, from `fix` on, that the advisory itself does not call affected. A record that was amended may
 * start a new range at its own earlier fix. Where that range has no fix, the earlier one is returned.
 */
function firstUnaffectedFix(entries: Candidate["entries"], fix: string, scheme: Scheme | undefined, steps = 0): string {
  if (entries.flatMap((entry) => intervalsOf(entry, scheme)).length < 2) return fix;
  const verdict = judgeVersion(entries, new Installed(fix), scheme);
  const next = verdict.kind === "affected" ? verdict.interval?.fixed?.text : undefined;
  return next === undefined || steps === MAX_AMENDMENTS ? fix : firstUnaffectedFix(entries, next, scheme, steps + 1);
}

function hitOf(candidate: Candidate, { interval, entries }: Affected, version: string, ecosystem: Ecosystem): Hit {
  const { advisory } = candidate;
  const fix = interval?.fixed?.text ?? null;
  return {
    advisory,
    cves: cvesOfCandidate({ advisory, entries }),
    // A distribution's other entries are for other streams, whose fixes this build cannot take.
    fixedIn: fix === null || ecosystem.filedUnder ? fix : firstUnaffectedFix(candidate.entries, fix, ecosystem.scheme),
    range: interval ? describeInterval(interval) : `=${version}`,
    rating: ratingOfEntries(entries),
    fixState: fix === null ? fixStateOf(entries) : undefined,
  };
}

function judgeCandidates(
  selection: Selection,
  candidates: Candidate[],
  version: string,
): Matches & { clear: Candidate[] } {
  countSteps(candidates.length);
  const judgeCandidate = candidateJudge(selection, version);
  const result: Matches & { clear: Candidate[] } = { hits: [], overruling: [], undecided: [], clear: [] };
  for (const candidate of candidates) {
    const { advisory } = candidate;
    const verdict = judgeCandidate(candidate);
    if (verdict?.kind === "affected") result.hits.push(hitOf(candidate, verdict, version, selection.ecosystem));
    if (verdict?.kind === "undecided") result.undecided.push({ ...verdict, advisory });
    if (verdict?.kind !== "clear") continue;
    result.clear.push(candidate);
    const { fixState, justification } = verdict.notAffected ?? {};
    if (fixState)
      result.overruling.push({ advisory, cves: advisory.cves, fixedIn: null, range: "", fixState, justification });
  }
  return result;
}

/** Returns the extended-support notices for one minor release. */
export function noticesForMinorRelease({ extendedSupport }: Selection, minorRelease: string | undefined): Candidate[] {
  return extendedSupport.flatMap((candidate) => {
    const entries = candidate.entries.filter((entry) => minorReleaseOfEntry(entry) === minorRelease);
    return minorRelease !== undefined && entries.length > 0 ? [{ ...candidate, entries }] : [];
  });
}

/**
 * Corrects the main stream's matches for a build of an extended-support stream. That stream's fix clears the build of a
 * CVE. Where the stream has no fix, the main stream's notice still applies.
 */
function withExtendedSupport(main: Matches, selection: Selection, version: string): Matches {
  const builtFor = minorReleaseOfBuild(version);
  const own = judgeCandidates(selection, noticesForMinorRelease(selection, builtFor), version);
  const fixedCves = new Set(own.clear.flatMap(cvesOfCandidate));
  for (const cve of own.hits.flatMap(({ cves }) => cves)) fixedCves.delete(cve);
  const fixedNotices = new Set(own.clear.map(({ advisory }) => advisory.id));
  const unfixed = main.hits.flatMap((hit) => {
    const cves = hit.cves.filter((cve) => !fixedCves.has(cve));
    const isFixed = fixedNotices.has(hit.advisory.id) || (cves.length === 0 && hit.cves.length > 0);
    return isFixed ? [] : [{ ...hit, cves }];
  });
  // A system that has moved on to a later minor release gets its fixes from the main stream.
  const installedOn = /\d+\.\d+/.exec(selection.distro ?? "")?.[0] ?? builtFor;
  const ownHits = installedOn === builtFor ? own.hits.map((hit): Hit => ({ ...hit, fromOwnStream: true })) : [];
  const isOwn = ({ advisory }: Hit): boolean => ownHits.some((hit) => hit.advisory.id === advisory.id);
  return {
    hits: [...ownHits, ...unfixed.filter((hit) => !isOwn(hit))],
    overruling: main.overruling,
    undecided: main.undecided,
  };
}

/**
 * Judges a version by every advisory of a package. Without a version, only the advisories that cover every version are
 * hits.
 */
export function match(selection: Selection, version: string | null): Matches {
  const main = judgeCandidates(selection, selection.candidates, version ?? "");
  const hasOwnStream = selection.extendedSupport.length > 0 && version !== null;
  const { hits, overruling, undecided } = hasOwnStream ? withExtendedSupport(main, selection, version) : main;
  const named = new Set(overruling.length > 0 ? hits.flatMap(({ cves }) => cves) : []);
  // What the vendor says of the build's own stream is no other source's word.
  const isOverruled = ({ advisory, cves }: Hit): boolean =>
    cves.some((cve) => named.has(cve)) && !hits.some((hit) => hit.advisory === advisory);
  return { hits, overruling: overruling.filter(isOverruled), undecided };
}

/**
 * Returns every advisory of a package as a hit, with all of its ranges and its last fix. This answers a question that
 * names no version.
 */
export function everyHit({ candidates, ecosystem }: Selection): Hit[] {
  countSteps(candidates.length);
  const affecting = candidates.filter(({ entries }) => entries.some(mayAffect));
  return affecting.map((candidate) => {
    const { advisory, entries } = candidate;
    const intervals = entries.flatMap((entry) => intervalsOf(entry, ecosystem.scheme));
    return {
      advisory,
      cves: cvesOfCandidate(candidate),
      range: [...new Set(intervals.map(describeInterval))].join(" || ") || "listed versions or commits",
      fixedIn: intervals.findLast(({ fixed }) => fixed)?.fixed?.text ?? null,
      rating: ratingOfEntries(entries),
      fixState: fixStateOf(entries),
    };
  });
}

/** Returns the reasons why there may be more hits than a match of the selection's own version found. */
export function doubtsOfMatch({ ecosystem: { scheme }, version }: Selection, { undecided }: Matches): Doubt[] {
  if (version === null) return [doubt("no_version", "no version is given")];
  // With no advisory filed, a version that cannot be ordered makes no difference, but is still not a version.
  if (scheme && new Installed(version).keyIn(scheme) === null)
    return [doubt("invalid_version", `${JSON.stringify(shorten(version, 60))} is not a valid ${scheme.name} version`)];
  const [example] = undecided;
  if (!example) return [];
  const opening = undecided.length > 1 ? `${counted(undecided.length, "record")} could not be judged, such as ` : "";
  return [doubt("undecided", `${opening}${example.advisory.id}: ${example.reason}`)];
}
