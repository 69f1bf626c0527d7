// Gathers what the sources say about one CVE.
import type { ClaimTypes } from "../../../domain/claims/kinds.js";
import { type Evidence, mentionsOf } from "../../../domain/cve/evidence.js";
import { sourcesClaiming } from "../../../sources/registry.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { addressKey, type RecordKind } from "../../../warehouse/ledger/address.js";
import { readClaim } from "../../../warehouse/ledger/claims.js";
import { type PresentVersion, readVersion } from "../../../warehouse/ledger/records.js";
import { isAdvisoryAddress, readBriefAdvisory } from "../../packages/stored/read.js";

/** The kinds of claim whose records are filed under the CVE's own id. */
const KINDS_FILED_BY_CVE = ["cveRecord", "cveAnalysis", "knownExploited"] as const;

const SOURCES_BY_KIND = new Map(KINDS_FILED_BY_CVE.map((kind) => [kind, sourcesClaiming(kind)]));

/** The sources that file their records under the CVE's own id. */
export const FILED_BY_CVE = [...SOURCES_BY_KIND.values()].flat().map(({ name }) => name);

export interface StoredEvidence extends Evidence {
  /** The version behind each claim, by address. */
  versions: Map<string, PresentVersion>;
  /** The sources whose newest record of this CVE could not be read. */
  quarantined: string[];
}

export interface EvidenceOptions {
  /** The number of an earlier generation, for what was known then. */
  generation?: number;
  /** The addresses of the records that name the CVE, if the caller has them or wants only some. */
  links?: string[];
}

export function gatherEvidence(generation: Generation, id: string, options: EvidenceOptions = {}): StoredEvidence {
  const versions = new Map<string, PresentVersion>();
  /** Returns the hash of the version at an address, and notes that version. */
  const findHash = (address: string): string | undefined => {
    const version = readVersion(generation, address, options.generation);
    if (version) versions.set(address, version);
    return version?.hash;
  };
  const has = (source: string, kind: RecordKind): boolean => findHash(addressKey({ source, kind, id })) !== undefined;
  /** Returns the claim of the first source that has one of a kind. */
  const findClaim = <Kind extends (typeof KINDS_FILED_BY_CVE)[number]>(kind: Kind): ClaimTypes[Kind] | null => {
    for (const source of SOURCES_BY_KIND.get(kind) ?? []) {
      const hash = findHash(addressKey({ source: source.name, kind: "record", id }));
      if (hash !== undefined) return readClaim(generation, { source, kind, hash });
    }
    return null;
  };

  const links = options.links ?? readLinks(generation, "cve", id);
  const advisories = links.filter(isAdvisoryAddress).flatMap((address) => {
    const hash = findHash(address);
    return hash === undefined ? [] : [readBriefAdvisory(generation, address, hash)];
  });
  const quarantined = FILED_BY_CVE.filter((source) => has(source, "quarantined"));
  const authorities = SOURCES_BY_KIND.get("cveRecord") ?? [];
  const announced = authorities.some(({ name }) => quarantined.includes(name) || has(name, "announced"));
  return {
    id,
    cvelist: findClaim("cveRecord"),
    nvd: findClaim("cveAnalysis"),
    kev: findClaim("knownExploited"),
    mentions: mentionsOf(id, advisories),
    announced,
    versions,
    quarantined,
  };
}
