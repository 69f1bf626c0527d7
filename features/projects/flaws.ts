// Works out which packages a flaw, or a change to one, is about.
import { keyHash } from "../../buckets/pack/format.js";
import { cveId, foldId } from "../../domain/claims/ids.js";
import { knownEcosystem, splitPackageKey } from "../../domain/matching/ecosystems/ecosystems.js";
import { byPackage } from "../../domain/matching/package-advisory.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readTimeline } from "../../warehouse/ledger/records.js";
import { productKeysOfCve } from "../cves/products.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { readAttributePackages } from "../nixpkgs/mapping/attributes.js";
import { mapCursor, readMapping } from "../nixpkgs/mapping/state.js";
import { aliasGroup } from "../packages/advisories.js";
import { ADVISORY_SOURCES, isAdvisoryAddress, readBriefAdvisory } from "../packages/stored/read.js";
import { keyOfAnySource, keyOfNixName, keyOfPackage, keysOfVendorProduct } from "./stored/keys.js";

export interface Flaw {
  /** All of its ids, in upper case. */
  ids: Set<string>;
  /** The `packageKey` of each package that one of its advisories has ever named. */
  packages: Set<string>;
  /** The hashes of the keys of those packages, and of the products and Nix packages that its CVE names. */
  hashes: Set<number>;
}

/** Returns the packages that any version of some advisories has named. */
function packagesNamedAt(generation: Generation, addresses: Iterable<string>): Set<string> {
  const keys = new Set<string>();
  for (const address of addresses) {
    for (const hash of new Set(readTimeline(generation, address).map((version) => version.hash))) {
      if (hash !== null)
        for (const key of byPackage(readBriefAdvisory(generation, address, hash)).keys()) keys.add(key);
    }
  }
  return keys;
}

function productKeysOf(generation: Generation, cve: string): string[] {
  const named = productKeysOfCve(gatherEvidence(generation, cve, { links: [] }));
  const mapping = mapCursor(generation.manifest) ? readMapping(generation, cve) : null;
  const attributes = mapping?.candidates.flatMap((candidate) => candidate.attributes) ?? [];
  const pnames = attributes.flatMap((attribute) =>
    readAttributePackages(generation, attribute).map(({ pname }) => pname),
  );
  return [...named, ...[...attributes, ...pnames].map(keyOfNixName)];
}

/** Describes the flaw that has some ids. They are taken as they are written, and no aliases are looked for. */
export function flawWithIds(generation: Generation, ids: readonly string[]): Flaw {
  const cves = ids.flatMap((id) => cveId(id) ?? []);
  const addresses = [
    ...ids.flatMap((id) => ADVISORY_SOURCES.map((source) => addressKey({ source, kind: "record", id }))),
    ...cves.flatMap((cve) => readLinks(generation, "cve", cve)).filter(isAdvisoryAddress),
  ];
  const packages = packagesNamedAt(generation, new Set(addresses));
  const ecosystems = new Set([...packages].map((key) => splitPackageKey(key).ecosystem));
  const distributions = [...ecosystems].filter((name) => knownEcosystem(name)?.filedUnder);
  const keys = [
    ...[...packages].map(keyOfPackage),
    ...[...packages].map(splitPackageKey).flatMap(keysOfVendorProduct),
    ...distributions.map(keyOfAnySource),
    ...cves.flatMap((cve) => productKeysOf(generation, cve)),
  ];
  return { ids: new Set(ids.map(foldId)), packages, hashes: new Set(keys.map(keyHash)) };
}

/** Describes the flaw that somebody asks about by a CVE's id or an advisory's. */
export function flawCalled(generation: Generation, id: string): Flaw {
  const group = cveId(id) === null ? aliasGroup(generation, id) : null;
  return flawWithIds(generation, group ? [group.id, ...group.aliases] : [id]);
}
