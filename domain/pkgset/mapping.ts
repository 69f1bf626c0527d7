import type { Evidence } from "../cve/evidence.js";
import { compareText, sortedSet } from "../lists.js";
import { channelKey } from "../wire-names.js";
import { identifier, IDENTITIES, keysOfSubject, subjectOf } from "./identity.js";
import {
  byConcern,
  type Mapping,
  type NixPackage,
  type Override,
  type PkgsetCandidate,
  type RangeVerdict,
} from "./packages.js";
import { productsByAuthor, rangeJudge } from "./verdict.js";

export interface Known {
  nix: NixPackage;
  identify: ReturnType<typeof identifier>;
}

/** `nearby` gives the packages that share a key with the CVE. */
export function mapCve(
  evidence: Evidence,
  nearby: (keys: string[]) => Iterable<Known>,
  overrides: readonly Override[],
): Mapping {
  const subject = subjectOf(evidence);
  const candidates = new Map<string, PkgsetCandidate>();
  const skipped = new Set<string>();
  const dismissed = new Set<Override>();
  const judges = new Map<string, (version: string) => RangeVerdict>();
  for (const { nix, identify } of evidence.cvelist?.state === "REJECTED" ? [] : nearby(keysOfSubject(subject))) {
    const match = identify(subject);
    if (match === "name_only") skipped.add(nix.attr);
    if (match === null || match === "name_only") continue;
    const { identity, derivedFrom, products } = match;
    const which = subject.products.map(({ product }) => Number(products.includes(product))).join("");
    const judgeVersion = judges.get(which) ?? rangeJudge(productsByAuthor(evidence, products));
    judges.set(which, judgeVersion);
    for (const { channel, version, knownVulnerabilities } of nix.channels) {
      const override = overrides.find((one) => one.attribute === nix.attr && (one.channel ?? channel) === channel);
      if (override?.status === "dismissed") {
        dismissed.add(override);
        continue;
      }
      const key = `${identity} ${derivedFrom}`;
      const candidate = candidates.get(key) ?? { identity, derivedFrom, attributes: [], channels: [] };
      candidates.set(key, candidate);
      candidate.channels.push({
        channel: channelKey(channel),
        attr: nix.attr,
        version,
        verdict: judgeVersion(version),
        override: override && { status: override.status, reason: override.reason },
        knownVulnerabilities: knownVulnerabilities ?? undefined,
      });
    }
  }
  for (const candidate of candidates.values()) {
    candidate.attributes = sortedSet(candidate.channels.map(({ attr }) => attr)).sort((a, b) => a.length - b.length);
    candidate.channels.sort(byConcern);
    for (const attribute of candidate.attributes) skipped.delete(attribute);
  }
  return {
    candidates: [...candidates.values()].sort(
      (a, b) =>
        IDENTITIES.indexOf(a.identity) - IDENTITIES.indexOf(b.identity) || compareText(a.derivedFrom, b.derivedFrom),
    ),
    nameOnlySkipped: skipped.size,
    dismissed: [...dismissed].map(({ attribute, channel, reason }) => ({
      attribute,
      channel: channel && channelKey(channel),
      reason,
    })),
  };
}

/** Judges any version of a package. Null when the package is not shown to be the CVE's project. */
export function judgeOfPackage(evidence: Evidence, nix: NixPackage): ((version: string) => RangeVerdict) | null {
  const match = identifier(nix)(subjectOf(evidence));
  return match === null || match === "name_only" ? null : rangeJudge(productsByAuthor(evidence, match.products));
}
