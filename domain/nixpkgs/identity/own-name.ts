// The identity rules that match a package by its name. Each needs evidence that the name belongs to this one project,
// and is not shared by several. None of them applies to a package in a language set.
import { isRedistribution } from "../../cve/products.js";
import { type Rule, shownBy } from "./identity-rule.js";
import { fold, plainName } from "./names.js";
import { domainName, type Place } from "./places.js";
import type { NamedProduct } from "./subject.js";

/** The length from which a name is distinctive. A shorter one is too often an ordinary word that projects share. */
const DISTINCTIVE_LENGTH = 6;
/** Apache keeps all its projects under its own domain, so a site that is named for one belongs to another project. */
const APACHE = "apache";

const isDistinctive = (name: string): boolean => name.length >= DISTINCTIVE_LENGTH;
const isPluginDirectory = ({ words }: Place): boolean => words.includes("plugins") || words.includes("themes");

/** Returns the folded account of a repository. */
const accountOf = ({ words }: Place): string => fold(words[0] ?? "");

// In the three tests below, `name` is folded.

function isRepositoryNamed({ project, words }: Place, name: string): boolean {
  return project !== null && fold(words[1] ?? "") === name;
}

/** Tells whether a product has exactly this name, apart from a leading path such as `owner/`. */
function isProductNamed({ product }: NamedProduct, name: string): boolean {
  return fold(product.product?.replace(/.*\//, "") ?? "") === name;
}

function isVendorNamed({ product }: NamedProduct, name: string): boolean {
  return fold(product.vendor ?? "") === name;
}

/**
 * Matches when the package's homepage is on the domain of its name, and the CVE comes from that name too: from its
 * account on a code host, or from a CNA of that name. One project seldom holds the domain while another holds those.
 */
const ownDomain: Rule = ({ profile, subject, namesakes }) => {
  const { homes, names, inLanguageSet } = profile;
  if (inLanguageSet || namesakes.length === 0) return null;
  if (!homes.some((home) => names.includes(plainName(domainName(home))))) return null;

  const isOwnRepository = (place: Place): boolean => {
    const [account = "", name = ""] = place.words;
    if (place.project === null || !names.includes(plainName(name))) return false;
    if (plainName(account) === plainName(name)) return true;
    return place.isAdvisory === true && namesakes.some(({ vendor }) => vendor === fold(account));
  };
  const repository = subject.places.find(isOwnRepository);
  if (repository) return shownBy("own_name", repository.project ?? "", namesakes);

  const { assigner } = subject;
  return assigner !== null && names.includes(assigner) ? shownBy("own_name", `CNA ${assigner}`, namesakes) : null;
};

/**
 * Matches when the package's repository and a product both have the package's name, and one of these holds:
 *   - The CVE references a repository of that name, and the name has three or more words. The two repositories are
 *     then the same project, before and after a move.
 *   - The CVE references no such repository, and the package's account is the project's own. It is if the account and
 *     the vendor have that name, as in libigl/libigl, or if the account starts the name, as in Azure/azure-cli.
 */
const ownRepository: Rule = ({ profile, subject, namesakes }) => {
  const { nix, homes, words, inLanguageSet } = profile;
  if (inLanguageSet) return null;
  const name = fold(nix.pname);
  const home = homes.find((place) => place.words.length === 2 && isRepositoryNamed(place, name));
  const products = namesakes.filter((product) => isProductNamed(product, name));
  if (!home || products.length === 0) return null;

  const match = shownBy("own_name", home.project ?? "", namesakes);
  if (subject.places.some((place) => isRepositoryNamed(place, name))) return words.length > 2 ? match : null;

  const account = accountOf(home);
  const isVendorsAccount = account === name && products.some((product) => isVendorNamed(product, name));
  const accountStartsName = words.length > 1 && account === words[0];
  return isVendorsAccount || accountStartsName ? match : null;
};

/**
 * Matches when the package's site has exactly its name, and so has a distribution's package, or a vendor's product if
 * the name is distinctive. It does not match if a record points to another project of that name: a repository in
 * somebody else's account, or a plug-in directory.
 */
const soleHolderOfName: Rule = ({ profile, subject, namesakes }) => {
  if (profile.inLanguageSet) return null;
  const name = fold(profile.nix.pname);
  const home = profile.homes.find((place) => place.site !== null && fold(place.words[0] ?? "") === name);
  if (!home) return null;

  const isDistributionsPackage = ({ product }: NamedProduct): boolean =>
    isRedistribution(product) && fold(product.packageName ?? "") === name;
  const isVendorsProduct = ({ product, vendor }: NamedProduct): boolean =>
    vendor !== null && vendor !== APACHE && fold(product.product ?? "") === name && !product.collectionURL;
  const isDistributed = namesakes.some(isDistributionsPackage);
  const hasDistinctiveDomain = isDistinctive(name) && fold(domainName(home)) === name;
  if (!isDistributed && !(hasDistinctiveDomain && namesakes.some(isVendorsProduct))) return null;

  const isAnothersRepository = (place: Place): boolean =>
    isRepositoryNamed(place, name) && !accountOf(place).includes(name) && accountOf(place) !== subject.assigner;
  if (subject.places.some(isPluginDirectory)) return null;
  if (!isDistributed && subject.places.some(isAnothersRepository)) return null;
  return shownBy("own_name", home.host, namesakes);
};

/**
 * Tells whether a home is named for a project by its domain or its account. A path is not enough, because unrelated
 * projects share those.
 */
function isHomeNamedFor(home: Place, name: string): boolean {
  // A name with a digit is no ordinary word, so it counts anywhere.
  if (/\d/.test(name)) return home.words.some((word) => fold(word) === name);
  const holder = home.site === null ? accountOf(home) : fold(domainName(home));
  return isDistinctive(name) && holder === name;
}

/**
 * Matches when a product has the package's distinctive name, and one of these holds:
 *   - The CVE references a repository of that name, as a project has beside its site or had before a move, and the
 *     package's home is named for the project or is not stated.
 *   - The product's vendor has that name too, and the package's home is named for the project.
 */
const distinctiveName: Rule = ({ profile, subject, namesakes }) => {
  const { nix, homes, inLanguageSet } = profile;
  if (inLanguageSet) return null;
  const name = fold(nix.pname);
  const products = namesakes.filter(
    (named) => isProductNamed(named, name) && !named.product.collectionURL && named.vendor !== APACHE,
  );
  if (products.length === 0 || subject.places.some(isPluginDirectory)) return null;

  const home = homes.find((place) => isHomeNamedFor(place, name));
  const repository = subject.places.find(({ project, words }) => project !== null && fold(words.at(-1) ?? "") === name);
  const mayBeItsRepository = home !== undefined || (homes.length === 0 && isDistinctive(name));
  if (repository && mayBeItsRepository) return shownBy("own_name", repository.project ?? "", namesakes);

  const isOwnVendor = products.some((product) => isVendorNamed(product, name));
  return isOwnVendor && home ? shownBy("own_name", home.project ?? home.host, namesakes) : null;
};

export const OWN_NAME_RULES = [ownDomain, ownRepository, soleHolderOfName, distinctiveName];
