// Maps one CVE to the Nixpkgs attributes that are its project, with a verdict for each channel.
import type { Product } from "../claims/claims.js";
import { compareText, sortedSet } from "../common/lists.js";
import type { Evidence } from "../cve/evidence.js";
import type { IdentityMatch, Precedents } from "./identity/identity-rule.js";
import { advisedEntriesOf, identify, namesakesOf } from "./identity/identity.js";
import { type Profile, profileOf } from "./identity/profile.js";
import { keysOfSubject, type Subject, subjectOf } from "./identity/subject.js";
import {
  byConcern,
  type CandidateRow,
  IDENTITIES,
  type Mapping,
  type NixPackage,
  type NixpkgsCandidate,
  type Override,
  type RangeVerdict,
} from "./packages.js";
import { productsByAuthor, rangeJudge } from "./verdict.js";

/** Looks up the packages of the channels. */
export interface PackageFinder {
  /** Returns the packages that have one of the keys, or a precedent for one. */
  nearby(keys: string[]): Iterable<Profile>;
  precedentsOf(attribute: string): Precedents;
}

export interface MappedCve extends Mapping {
  /** The attributes that share only a name with the CVE's product, each judged as if it were that product. */
  nameOnly: CandidateRow[];
}

type VersionJudge = (version: string) => RangeVerdict;

/** Returns a function that gives the judge for some of a CVE's products. It caches, as most attributes share one. */
function judgeCache(
  evidence: Evidence,
  subject: Subject,
): (products: readonly Product[], advised: Product[]) => VersionJudge {
  const all = [...subject.products, ...subject.registryPackages].map(({ product }) => product);
  const judges = new Map<string, VersionJudge>();
  return (products, advised) => {
    const key = [...products, ...advised].map((product) => all.indexOf(product)).join();
    const judge = judges.get(key) ?? rangeJudge(productsByAuthor(evidence, products), advised);
    judges.set(key, judge);
    return judge;
  };
}

function overrideFor(overrides: readonly Override[], attribute: string, channel: string): Override | undefined {
  return overrides.find((override) => override.attribute === attribute && (override.channel ?? channel) === channel);
}

/** Returns a package's rows for the channels in which the operator has not dismissed it. */
function rowsOf({ attr, channels }: NixPackage, judge: VersionJudge, overrides: readonly Override[]): CandidateRow[] {
  return channels.flatMap(({ channel, version, knownVulnerabilities }) => {
    const override = overrideFor(overrides, attr, channel);
    if (override?.status === "dismissed") return [];
    return {
      channel,
      attr,
      version,
      verdict: judge(version),
      override: override && { status: override.status, reason: override.reason },
      knownVulnerabilities: knownVulnerabilities ?? undefined,
    };
  });
}

/** Groups the rows by the evidence for their identity, strongest first. */
function groupIntoCandidates(identified: { match: IdentityMatch; rows: CandidateRow[] }[]): NixpkgsCandidate[] {
  const byEvidence = new Map<string, NixpkgsCandidate>();
  for (const { match, rows } of identified) {
    if (rows.length === 0) continue;
    const { identity, derivedFrom } = match;
    const key = `${identity} ${derivedFrom}`;
    const candidate = byEvidence.get(key) ?? { identity, derivedFrom, attributes: [], channels: [] };
    candidate.channels.push(...rows);
    byEvidence.set(key, candidate);
  }
  const candidates = [...byEvidence.values()].map((candidate) => ({
    ...candidate,
    attributes: sortedSet(candidate.channels.map(({ attr }) => attr)).sort((a, b) => a.length - b.length),
    channels: candidate.channels.sort(byConcern),
  }));
  return candidates.sort(
    (a, b) =>
      IDENTITIES.indexOf(a.identity) - IDENTITIES.indexOf(b.identity) || compareText(a.derivedFrom, b.derivedFrom),
  );
}

export function mapCve(
  evidence: Evidence,
  finder: PackageFinder,
  overrides: readonly Override[],
  trackedAttributes: string[] = [],
): MappedCve {
  const subject = subjectOf(evidence, trackedAttributes);
  const judgeFor = judgeCache(evidence, subject);
  const identified: { match: IdentityMatch; rows: CandidateRow[] }[] = [];
  const nameOnly: CandidateRow[] = [];
  const dismissed = new Set<Override>();
  const profiles = evidence.cvelist?.state === "REJECTED" ? [] : finder.nearby(keysOfSubject(subject));
  for (const profile of profiles) {
    const { nix } = profile;
    const match = identify(profile, subject, finder.precedentsOf(nix.attr));
    if (match === "name_only") {
      const namesakes = namesakesOf(profile, subject).map(({ product }) => product);
      nameOnly.push(...rowsOf(nix, judgeFor(namesakes, []), overrides));
    } else if (match) {
      const judge = judgeFor(match.products, advisedEntriesOf(profile, subject));
      identified.push({ match, rows: rowsOf(nix, judge, overrides) });
      const applied = nix.channels.flatMap(({ channel }) => overrideFor(overrides, nix.attr, channel) ?? []);
      for (const override of applied) if (override.status === "dismissed") dismissed.add(override);
    }
  }
  const candidates = groupIntoCandidates(identified);
  const listed = new Set(candidates.flatMap(({ attributes }) => attributes));
  return {
    candidates,
    nameOnly,
    nameOnlySkipped: new Set(nameOnly.map(({ attr }) => attr).filter((attr) => !listed.has(attr))).size,
    dismissed: [...dismissed].map(({ attribute, channel, reason }) => ({ attribute, channel, reason })),
  };
}

/** Returns a function that judges any version of a package, or null if it is not shown to be the CVE's project. */
export function judgeOfPackage(
  evidence: Evidence,
  nix: NixPackage,
  precedents: Precedents,
  trackedAttributes: string[],
): VersionJudge | null {
  const profile = profileOf(nix);
  const subject = subjectOf(evidence, trackedAttributes);
  const match = identify(profile, subject, precedents);
  if (match === null || match === "name_only") return null;
  return rangeJudge(productsByAuthor(evidence, match.products), advisedEntriesOf(profile, subject));
}
