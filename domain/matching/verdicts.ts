// Applies the range judge to one advisory, with the rules that particular ecosystems add to it.
import { epochOf, withoutEpoch } from "./ecosystems/distributions.js";
import { isSameModuleStream } from "./ecosystems/rpm.js";
import { getOrCompute } from "./memoize.js";
import { Installed } from "./ranges/bounds.js";
import { intervalsOf } from "./ranges/intervals.js";
import { judgeVersion, undecidedForThisVersion, type Verdict } from "./ranges/judge.js";
import type { Candidate, Selection } from "./selection.js";
import { rpm } from "./versions/rpm.js";
import { mayAffect } from "./package-advisory.js";

/**
 * Judges one advisory at a fixed version. It returns null for an advisory that is about other builds of the package,
 * and so says nothing about this one.
 */
type CandidateJudge = (candidate: Candidate) => Verdict | null;

const GO_PSEUDO_VERSION = /[-.](\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)-[\da-f]{12}/;

/** Returns the commit time in a Go version `v0.0.0-DATE-COMMIT`, or null for any other version. */
function commitTimeOf(version: string): string | null {
  const fields = /^v?0\.0\.0-/.test(version) ? GO_PSEUDO_VERSION.exec(version) : null;
  return fields && `${fields.slice(1, 4).join("-")}T${fields.slice(4).join(":")}`;
}

/**
 * Returns the judge for a Go module. A version `v0.0.0-DATE-COMMIT` sorts below every release, but tools also write it
 * for any untagged build. If the commit is newer than the advisory, it may well contain the fix.
 */
function judgeGoModule({ name, ecosystem }: Selection, installed: Installed): CandidateJudge {
  const committedAt = commitTimeOf(installed.text);
  // A module whose path ends in /v2 or higher has no version 0, so there the number is only a placeholder.
  const isPlaceholder = /^v?0\.0\.0(-|$)/.test(installed.text) && /\/v([2-9]|\d\d)$/.test(name);
  return ({ advisory, entries }) => {
    const verdict = judgeVersion(entries, installed, ecosystem.scheme);
    const isAfterAdvisory = committedAt !== null && advisory.published !== null && committedAt > advisory.published;
    const end = verdict.kind === "affected" ? verdict.interval?.fixed : undefined;
    if (isAfterAdvisory && end && !GO_PSEUDO_VERSION.test(end.text))
      return undecidedForThisVersion(
        `the commit is newer than the advisory, and cannot be ordered against its fix ${end.text}`,
      );
    if (isPlaceholder && !isAfterAdvisory && verdict.kind === "clear")
      return undecidedForThisVersion("version 0 is a placeholder for a module whose path names a later major version");
    return verdict;
  };
}

/**
 * Returns the judge for an RPM. It uses only the entries of the build's own module stream, and gives "undecided" where
 * the verdict depends on a module stream or an epoch that is not known.
 */
function judgeRpm(selection: Selection, installed: Installed): CandidateJudge {
  const { candidates, module, highestEpoch } = selection;
  const knownModules = new Set(candidates.flatMap(({ entries }) => entries.flatMap(({ modules = [] }) => modules)));
  const build = { version: installed.text, module, knownModules };
  // A version that stated no epoch was given the lowest that the records use. The highest must give the same verdict.
  const hasAssumedEpoch = highestEpoch !== undefined && installed.text === selection.version;
  const withHighestEpoch = hasAssumedEpoch ? new Installed(`${highestEpoch}:${withoutEpoch(installed.text)}`) : null;
  return ({ entries }) => {
    const fitting = entries.filter((entry) => isSameModuleStream(entry, build) === true);
    // What a vendor says of the build's own module outweighs what it says of the plain package.
    const isAboutOwnModule = fitting.some(({ modules }) => modules) && fitting.some(({ fixState }) => fixState);
    const sameStream = isAboutOwnModule ? fitting.filter(({ modules }) => modules) : fitting;
    if (sameStream.length === 0) {
      const unknownStream = entries.filter((entry) => mayAffect(entry) && isSameModuleStream(entry, build) === null);
      if (unknownStream.length === 0 || judgeVersion(unknownStream, installed, rpm).kind === "clear") return null;
      return undecidedForThisVersion("it is for one module stream, and the package's own is not given");
    }
    if (sameStream.every(({ fixState }) => fixState === "not_affected"))
      return { kind: "clear", notAffected: sameStream[0] };
    const verdict = judgeVersion(sameStream.filter(mayAffect), installed, rpm);
    if (!withHighestEpoch || judgeVersion(sameStream.filter(mayAffect), withHighestEpoch, rpm).kind === verdict.kind)
      return verdict;
    const epochs = `${epochOf(installed.text) ?? "0"} to ${highestEpoch ?? ""}`;
    return undecidedForThisVersion(`the version has no epoch, and records use ${epochs}`);
  };
}

/**
 * Returns the judge for an Ubuntu package. A build from Ubuntu Pro is judged by Pro's entries where a record has some,
 * since the main stream never gets that fix.
 */
function judgeUbuntuPackage({ ecosystem }: Selection, installed: Installed): CandidateJudge {
  const isProBuild = /[+~]esm\d/.test(installed.text);
  return ({ entries }) => {
    const ofPro = isProBuild ? entries.filter(({ stream }) => stream?.startsWith("Pro:")) : [];
    return judgeVersion(ofPro.length > 0 ? ofPro : entries, installed, ecosystem.scheme);
  };
}

/** This is higher than any number in a real version. */
const LAST_OF_SERIES = "999999999";

/**
 * Returns the judge for a GitHub action. A tag such as `v4` or `v4.1` moves along its series, and a workflow does not
 * say where it points now. So it has a verdict only where the whole series has the same one.
 */
function judgeAction({ ecosystem: { scheme } }: Selection, installed: Installed): CandidateJudge {
  const series = /^v?(\d+(?:\.\d+)?)$/.exec(installed.text)?.[1];
  if (series === undefined) return ({ entries }) => judgeVersion(entries, installed, scheme);
  const newest = new Installed(`${series}.${LAST_OF_SERIES}`);
  const isInSeries = (version: string): boolean => version.replace(/^v/, "").startsWith(`${series}.`);
  return ({ entries }) => {
    const verdict = judgeVersion(entries, newest, scheme);
    const isSameThroughout = judgeVersion(entries, installed, scheme).kind === verdict.kind;
    const starts = entries
      .flatMap((entry) => intervalsOf(entry, scheme))
      .map(({ introduced }) => introduced?.text ?? "");
    const listed = entries.flatMap(({ versions }) => versions.split("\n"));
    const hasFlawWithin = verdict.kind === "clear" && [...starts, ...listed].some(isInSeries);
    if (isSameThroughout && !hasFlawWithin) return verdict;
    return undecidedForThisVersion(`the tag ${installed.text} moves, and only some of its releases are affected`);
  };
}

function judgeAtVersion(version: string, selection: Selection): CandidateJudge {
  const { name, scheme } = selection.ecosystem;
  const installed = new Installed(version);
  if (scheme === rpm) return judgeRpm(selection, installed);
  if (name === "Go") return judgeGoModule(selection, installed);
  if (name === "GitHub Actions") return judgeAction(selection, installed);
  if (name === "Ubuntu") return judgeUbuntuPackage(selection, installed);
  return ({ entries }) => judgeVersion(entries, installed, scheme);
}

/**
 * Returns the function that judges each of a selection's advisories at one version. A candidate that has a version of
 * its own is judged at that one instead.
 */
export function candidateJudge(selection: Selection, version: string): CandidateJudge {
  const atMainVersion = judgeAtVersion(version, selection);
  const atOtherVersions = new Map<string, CandidateJudge>();
  return (candidate) => {
    if (candidate.version === undefined) return atMainVersion(candidate);
    const atOwnVersion = getOrCompute(atOtherVersions, candidate.version ?? "", judgeAtVersion, selection);
    return atOwnVersion(candidate);
  };
}
