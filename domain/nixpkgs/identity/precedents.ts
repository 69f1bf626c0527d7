// Learns precedents. When one CVE shows that a vendor's product or a repository is a certain package, that holds for
// the other CVEs that name it too. Most records are too sparse to show it themselves.
import type { NixPackage } from "../packages.js";
import type { IdentityMatch } from "./identity-rule.js";
import { identify, namesakesOf } from "./identity.js";
import { nameKey, plainName } from "./names.js";
import { domainName, type Place, placeKey, repositoryName } from "./places.js";
import type { Profile } from "./profile.js";
import { keysOfSubject, type Subject } from "./subject.js";

/** Says that the product or repository with this key is that attribute. */
export type Precedent = [key: string, attribute: string];

/** Returns the profiles of the packages that have one of some keys. */
type ProfileFinder = (keys: string[]) => Iterable<Profile>;

const hasFourParts = (version: string): boolean => /^\d+(\.\d+){3}$/.test(version);

/** Tells whether two packages share a four-part version in a channel, as a product and its open-source base do. */
function areReleasedTogether(a: NixPackage, b: NixPackage): boolean {
  return a.channels.some(
    ({ channel, version }) =>
      hasFourParts(version) && b.channels.some((other) => other.channel === channel && other.version === version),
  );
}

/** Returns the other packages that are released together with this one, and named for a site that the CVE cites. */
function companionsOf({ nix }: Profile, subject: Subject, findProfiles: ProfileFinder): Profile[] {
  if (!nix.channels.some(({ version }) => hasFourParts(version))) return [];
  const sites = subject.places.filter(({ site }) => site !== null);
  const isCited = (home: Place): boolean => sites.some(({ site }) => site === home.site);
  const isNamedForCitedSite = ({ homes, names }: Profile): boolean =>
    homes.some((home) => isCited(home) && names.includes(plainName(domainName(home))));
  return [...findProfiles(sites.map((place) => nameKey(domainName(place))))].filter(
    (other) => other.nix.attr !== nix.attr && isNamedForCitedSite(other) && areReleasedTogether(nix, other.nix),
  );
}

/** Returns the keys of the CVE's products that a match has shown to be the package. */
function matchedProductKeys(profile: Profile, subject: Subject, match: IdentityMatch): string[] {
  // A tracker issue may list a package that only bundles the product, which says nothing of its other CVEs.
  const products =
    match.identity === "tracker_issue"
      ? namesakesOf(profile, subject)
      : subject.products.filter(({ product }) => match.products.includes(product));
  return products.flatMap(({ key, product }) => (key === null || product.listedLater ? [] : [key]));
}

/**
 * Returns the key of the referenced repository that has the package's name. If there are several, it returns none,
 * because some of them are forks or proofs of concept.
 */
function soleRepositoryKey({ names, inLanguageSet }: Profile, { places }: Subject): string[] {
  if (inLanguageSet) return [];
  const repositories = places.filter((place) => place.project !== null && names.includes(repositoryName(place)));
  const keys = [...new Set(repositories.map(placeKey))];
  return keys.length === 1 ? keys : [];
}

/** Returns the precedents that one CVE sets by its own evidence. */
export function precedentsSetBy(subject: Subject, findProfiles: ProfileFinder): Precedent[] {
  const pointTo = ({ nix }: Profile, keys: string[]): Precedent[] => keys.map((key) => [key, nix.attr]);
  return [...findProfiles(keysOfSubject(subject))].flatMap((profile) => {
    const match = identify(profile, subject);
    if (match === null || match === "name_only") return [];
    const productKeys = matchedProductKeys(profile, subject, match);
    return [
      ...pointTo(profile, [...productKeys, ...soleRepositoryKey(profile, subject)]),
      ...companionsOf(profile, subject, findProfiles).flatMap((companion) => pointTo(companion, productKeys)),
    ];
  });
}
