// The rules by which a package is a CVE's project because the name is that project's own, and not one that several share.
import { isRedistribution } from "../../cve/products.js";
import { type Rule, shownBy } from "./identity-rule.js";
import { fold, plainName } from "./names.js";
import { domainName, type Place } from "./places.js";
import type { NamedProduct } from "./subject.js";

/**
 * The package holds its name's domain, and the CVE comes from that name too: from its account on a forge, or from a CNA
 * of that name. One project seldom holds a name's domain while another holds those.
 */
const ownName: Rule = ({ profile: { homes, names, inLanguageSet }, subject, namesakes }) => {
  const holdsDomain = !inLanguageSet && homes.some((home) => names.includes(plainName(domainName(home))));
  if (!holdsDomain || namesakes.length === 0) return null;
  const repository = subject.places.find(({ project, isAdvisory, words: [owner = "", name = ""] }) => {
    const isVendorsAdvisory = isAdvisory && namesakes.some(({ vendor }) => vendor === fold(owner));
    return (
      project !== null && names.includes(plainName(name)) && (plainName(owner) === plainName(name) || isVendorsAdvisory)
    );
  });
  if (repository) return shownBy("own_name", repository.project ?? "", namesakes);
  return subject.assigner !== null && names.includes(subject.assigner)
    ? shownBy("own_name", `CNA ${subject.assigner}`, namesakes)
    : null;
};

/**
 * The package's repository has its name, and the name is that project's own: its account is the vendor of that name, as in
 * libigl/libigl, or starts the name, as in Azure/azure-cli. A name of several words that a referenced repository shares
 * is the same project before or after a move.
 */
const ownRepository: Rule = ({ profile: { nix, homes, words, inLanguageSet }, subject, namesakes }) => {
  const name = fold(nix.pname);
  const home = homes.find(
    (place) => place.project !== null && place.words.length === 2 && fold(place.words[1] ?? "") === name,
  );
  const exact = namesakes.filter(({ product }) => fold(product.product?.replace(/.*\//, "") ?? "") === name);
  if (inLanguageSet || !home || exact.length === 0) return null;
  const owner = fold(home.words[0] ?? "");
  const namesakeRepositories = subject.places.filter(
    (place) => place.project !== null && fold(place.words[1] ?? "") === name,
  );
  const isVendorsAccount = owner === name && exact.some(({ product }) => fold(product.vendor ?? "") === name);
  const isOwnAccount = isVendorsAccount || (words.length > 1 && owner === words[0]);
  const isShown = namesakeRepositories.length > 0 ? words.length > 2 : isOwnAccount;
  return isShown ? shownBy("own_name", home.project ?? "", namesakes) : null;
};

/** A shorter name is too often an ordinary word, which several projects share. */
const DISTINCTIVE_LENGTH = 6;
/** It keeps all of its projects under its own domain, so a site that is named for one is a namesake's. */
const APACHE = "apache";

const isPluginDirectory = ({ words }: Place): boolean => words.includes("plugins") || words.includes("themes");

/**
 * The package's site has exactly its name, and so has a distribution's package, or a vendor's product whose name is
 * distinctive. No record may point to a namesake elsewhere: another's repository, or a plug-in directory.
 */
const soleHolderOfName: Rule = ({ profile: { nix, homes, inLanguageSet }, subject, namesakes }) => {
  const name = fold(nix.pname);
  const home = homes.find((place) => place.site !== null && fold(place.words[0] ?? "") === name);
  if (inLanguageSet || !home) return null;
  const isOfDistribution = ({ product }: NamedProduct): boolean =>
    isRedistribution(product) && fold(product.packageName ?? "") === name;
  const isOfVendor = ({ product, vendor }: NamedProduct): boolean =>
    vendor !== null &&
    vendor !== APACHE &&
    name.length >= DISTINCTIVE_LENGTH &&
    fold(domainName(home)) === name &&
    fold(product.product ?? "") === name &&
    !product.collectionURL;
  const isAnothersRepository = ({ project, words: [owner = "", repository = ""] }: Place): boolean =>
    project !== null &&
    fold(repository) === name &&
    !fold(owner).includes(name) &&
    fold(owner) !== subject.assigner &&
    !namesakes.some(isOfDistribution);
  const isElsewhere = (place: Place): boolean => isPluginDirectory(place) || isAnothersRepository(place);
  const shown = namesakes.find((product) => isOfDistribution(product) || isOfVendor(product));
  return shown && !subject.places.some(isElsewhere) ? shownBy("own_name", home.host, namesakes) : null;
};

/** Whether a home is named for the project, by its domain or its account. A path is not enough, as unrelated projects share those. */
function isNamedFor(name: string, home: Place): boolean {
  // A name with a digit is no ordinary word, so it counts anywhere.
  if (/\d/.test(name)) return home.words.some((word) => fold(word) === name);
  const holder = home.site === null ? home.words[0] : domainName(home);
  return name.length >= DISTINCTIVE_LENGTH && fold(holder ?? "") === name;
}

/**
 * The product has the package's distinctive name, and the package's home is named for it or is not stated. The CVE then
 * references a repository of that name, as beside a site or before a move, or the project is its own vendor.
 */
const distinctiveName: Rule = ({ profile: { nix, homes, inLanguageSet }, subject, namesakes }) => {
  const name = fold(nix.pname);
  const exact = namesakes.filter(
    ({ product, vendor }) =>
      fold(product.product?.replace(/.*\//, "") ?? "") === name && !product.collectionURL && vendor !== APACHE,
  );
  if (inLanguageSet || exact.length === 0 || subject.places.some(isPluginDirectory)) return null;
  const home = homes.find((place) => isNamedFor(name, place));
  const isHomeless = homes.length === 0 && name.length >= DISTINCTIVE_LENGTH;
  const repository = subject.places.find(({ project, words }) => project !== null && fold(words.at(-1) ?? "") === name);
  if (repository && (home ?? isHomeless)) return shownBy("own_name", repository.project ?? "", namesakes);
  const isOwnVendor = exact.some(({ product }) => fold(product.vendor ?? "") === name);
  return isOwnVendor && home ? shownBy("own_name", home.project ?? home.host, namesakes) : null;
};

export const OWN_NAME_RULES = [ownName, ownRepository, soleHolderOfName, distinctiveName];
