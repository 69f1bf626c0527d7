// What one CVE shows about a package holds for the other CVEs that name the same vendor and product, or the same
// repository. Most records are too sparse to show it themselves.
import type { NixPackage } from "../packages.js";
import { identify, namesakesOf } from "./identity.js";
import { nameKey, plainName } from "./names.js";
import { domainName, placeKey } from "./places.js";
import type { Profile } from "./profile.js";
import { keysOfSubject, type Subject } from "./subject.js";

/** Says that the product or repository with this key is that attribute. */
export type Precedent = [key: string, attribute: string];

/** Whether two packages have had the same detailed version in one channel, as a product and its open-source base do. */
function areReleasedTogether(a: NixPackage, b: NixPackage): boolean {
  const isDetailed = (version: string): boolean => /^\d+(\.\d+){3}$/.test(version);
  return a.channels.some(
    ({ channel, version }) =>
      isDetailed(version) && b.channels.some((other) => other.channel === channel && other.version === version),
  );
}

/** The packages that are named after a site which the CVE references, and that are released together with one of its own. */
function twinsOf(profile: Profile, subject: Subject, nearby: (keys: string[]) => Iterable<Profile>): Profile[] {
  if (!areReleasedTogether(profile.nix, profile.nix)) return [];
  const sites = subject.places.filter(({ site }) => site !== null);
  return [...nearby(sites.map((place) => nameKey(domainName(place))))].filter(
    (other) =>
      other.nix.attr !== profile.nix.attr &&
      other.homes.some(
        (home) => sites.some(({ site }) => site === home.site) && other.names.includes(plainName(domainName(home))),
      ) &&
      areReleasedTogether(profile.nix, other.nix),
  );
}

/** The precedents that one CVE sets by its own evidence. `nearby` gives the packages that have one of some keys. */
export function precedentsSetBy(subject: Subject, nearby: (keys: string[]) => Iterable<Profile>): Precedent[] {
  return [...nearby(keysOfSubject(subject))].flatMap((profile) => {
    const match = identify(profile, subject);
    if (match === null || match === "name_only") return [];
    const products = subject.products.filter(({ product }) => match.products.includes(product));
    // A tracker issue may list a package that only bundles the product, which says nothing of its other CVEs.
    const named = match.identity === "tracker_issue" ? namesakesOf(profile, subject) : products;
    const productKeys = named.flatMap(({ key, product }) => (key === null || product.listedLater ? [] : [key]));
    const ownRepositories = subject.places.filter(
      ({ project, words }) =>
        project !== null && !profile.inLanguageSet && profile.names.includes(plainName(words.at(-1) ?? "")),
    );
    // Of several repositories with its name, some are forks or proofs of concept.
    const repositoryKeys = [...new Set(ownRepositories.map(placeKey))];
    const keys = [...productKeys, ...(repositoryKeys.length === 1 ? repositoryKeys : [])];
    return [
      ...keys.map((key): Precedent => [key, profile.nix.attr]),
      ...twinsOf(profile, subject, nearby).flatMap((twin) => productKeys.map((key): Precedent => [key, twin.nix.attr])),
    ];
  });
}
