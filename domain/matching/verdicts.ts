// Applies the range judge to one advisory, with the rules that particular ecosystems add to it.
import { epochOf, withoutEpoch } from "./ecosystems/distributions.js";
import { isSameModuleStream } from "./ecosystems/rpm.js";
import { Installed } from "./ranges/bounds.js";
import { judgeVersion, type Undecided, type Verdict } from "./ranges/judge.js";
import type { Candidate, Selection } from "./selection.js";
import { rpm } from "./versions/rpm.js";

/** Gives null for an advisory that is about other builds of the package, and so says nothing about this one. */
type CandidateJudge = (candidate: Candidate) => Verdict | null;

const undecided = (reason: string): Undecided => ({ kind: "undecided", reason, forEveryVersion: false });

const GO_PSEUDO_VERSION = /[-.](\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)-[\da-f]{12}/;

/**
 * A Go version `v0.0.0-DATE-COMMIT` sorts below every release, but tools also write it for any untagged build. If the
 * commit is newer than the advisory, it may well hold the fix.
 */
function judgeGoModule({ name, ecosystem }: Selection, installed: Installed): CandidateJudge {
  const [, ...stamp] = (/^v?0\.0\.0-/.test(installed.text) && GO_PSEUDO_VERSION.exec(installed.text)) || [];
  const committedAt = stamp.length > 0 ? `${stamp.slice(0, 3).join("-")}T${stamp.slice(3).join(":")}` : null;
  // A module whose path ends in /v2 or higher has no version 0, so there the number is only a placeholder.
  const isPlaceholder = /^v?0\.0\.0(-|$)/.test(installed.text) && /\/v([2-9]|\d\d)$/.test(name);
  return ({ advisory, entries }) => {
    const verdict = judgeVersion(entries, installed, ecosystem.scheme);
    const isAfterAdvisory = committedAt !== null && advisory.published !== null && committedAt > advisory.published;
    const end = verdict.kind === "affected" ? verdict.interval?.fixed : undefined;
    if (isAfterAdvisory && end && !GO_PSEUDO_VERSION.test(end.text))
      return undecided(`the commit is newer than the advisory, and cannot be ordered against its fix ${end.text}`);
    if (isPlaceholder && !isAfterAdvisory && verdict.kind === "clear")
      return undecided("version 0 is a placeholder for a module whose path names a later major version");
    return verdict;
  };
}

/** An RPM is held only against the entries of its own module stream, and under each epoch that it may have. */
function judgeRpm({ candidates, module, highestEpoch, version: own }: Selection, installed: Installed): CandidateJudge {
  const knownModules = new Set(candidates.flatMap(({ entries }) => entries.flatMap(({ modules = [] }) => modules)));
  const build = { version: installed.text, module, knownModules };
  const hasAssumedEpoch = highestEpoch !== undefined && installed.text === own;
  const withHighestEpoch = hasAssumedEpoch ? new Installed(`${highestEpoch}:${withoutEpoch(installed.text)}`) : null;
  return ({ entries }) => {
    const sameStream = entries.filter((entry) => isSameModuleStream(entry, build) === true);
    const unknownStream = entries.filter((entry) => isSameModuleStream(entry, build) === null);
    const verdict = sameStream.length > 0 ? judgeVersion(sameStream, installed, rpm) : null;
    if (verdict && withHighestEpoch && judgeVersion(sameStream, withHighestEpoch, rpm).kind !== verdict.kind)
      return undecided(
        `the version has no epoch, and records use ${epochOf(installed.text) ?? "0"} to ${highestEpoch ?? ""}`,
      );
    if (verdict ?? unknownStream.length === 0) return verdict;
    const isInRange = judgeVersion(unknownStream, installed, rpm).kind !== "clear";
    return isInRange ? undecided("it is for one module stream, and the package's own is not given") : null;
  };
}

/** A build from Ubuntu Pro is judged by Pro's entries where a record has some, since the main stream never gets that fix. */
function judgeUbuntuPackage({ ecosystem }: Selection, installed: Installed): CandidateJudge {
  const isProBuild = /[+~]esm\d/.test(installed.text);
  return ({ entries }) => {
    const ofPro = isProBuild ? entries.filter(({ stream }) => stream?.startsWith("Pro:")) : [];
    return judgeVersion(ofPro.length > 0 ? ofPro : entries, installed, ecosystem.scheme);
  };
}

function judgeOfEcosystem(selection: Selection, version: string): CandidateJudge {
  const { name, scheme } = selection.ecosystem;
  const installed = new Installed(version);
  if (scheme === rpm) return judgeRpm(selection, installed);
  if (name === "Go") return judgeGoModule(selection, installed);
  if (name === "Ubuntu") return judgeUbuntuPackage(selection, installed);
  return ({ entries }) => judgeVersion(entries, installed, scheme);
}

/** Gives the function that judges each of a selection's advisories at one version. */
export function candidateJudge(selection: Selection, version: string): CandidateJudge {
  const atMainVersion = judgeOfEcosystem(selection, version);
  const atOtherVersions = new Map<string, CandidateJudge>();
  return (candidate) => {
    if (candidate.version === undefined) return atMainVersion(candidate);
    const other = candidate.version ?? "";
    const judgeThere = atOtherVersions.get(other) ?? judgeOfEcosystem(selection, other);
    atOtherVersions.set(other, judgeThere);
    return judgeThere(candidate);
  };
}
