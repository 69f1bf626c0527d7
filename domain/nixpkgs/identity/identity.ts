// Decides whether a package is the project that a CVE is about. The rules in `RULES` are tried in order, and the first
// match wins. A shared name alone is never enough. A product that has the package's name is called its namesake.
import type { Product } from "../../claims/claims.js";
import { type IdentityMatch, type Pair, type Precedents, type Rule, shownBy } from "./identity-rule.js";
import { fold, plainName, tokensOf } from "./names.js";
import { OWN_NAME_RULES } from "./own-name.js";
import { domainName, type Place, placeKey, repositoryName } from "./places.js";
import type { Profile } from "./profile.js";
import type { NamedProduct, RegistryPackage, Subject } from "./subject.js";

const labelOf = ({ product }: NamedProduct): string => `${product.vendor ?? ""} ${product.product ?? ""}`.trim();

/** Returns the package's repository, if one of the CVE's records references it. */
function referencedRepository({ profile, subject }: Pair): Place | undefined {
  return profile.addresses.find(
    ({ project }) => project !== null && subject.places.some((place) => place.project === project),
  );
}

/** Returns the package's home on a domain of its own, if a record references the same `host` or `site`. */
function referencedHome({ profile, subject }: Pair, by: "host" | "site"): Place | undefined {
  return profile.homes.find((home) => home.site !== null && subject.places.some((place) => place[by] === home[by]));
}

/** Matches when a record references the package's repository, or else its site. */
function matchByReference(pair: Pair, about: readonly NamedProduct[]): IdentityMatch | null {
  const repository = referencedRepository(pair);
  if (repository) return shownBy("repository", repository.project ?? "", about);
  const home = referencedHome(pair, "host") ?? referencedHome(pair, "site");
  return home ? shownBy("site", home.host, about) : null;
}

/**
 * Matches when the package states a product's CPE. A helper that is derived from another package inherits its CPE, so
 * the package's name must also contain a word of the CPE.
 */
const sameCpe: Rule = ({ profile: { nix, names, words }, subject, namesakes }) => {
  const stating = subject.products.filter(({ cpes }) => nix.cpe !== null && cpes.includes(nix.cpe));
  const isNameRelated = tokensOf(nix.cpe ?? "").some(
    (word) => words.includes(word) || names.some((name) => name.includes(word)),
  );
  if (stating.length === 0 || !isNameRelated) return null;
  const about = subject.products.filter((product) => stating.includes(product) || namesakes.includes(product));
  return shownBy("cpe", nix.cpe ?? "", about);
};

/** Matches when a product has the package's name, and a record references the package's repository or site. */
const namesakeWithReference: Rule = (pair) =>
  pair.namesakes.length > 0 ? matchByReference(pair, pair.namesakes) : null;

/**
 * Matches when no record names a product, the opening of the description names the package, and a record references the
 * package's home or a place that another CVE has shown to be the package's.
 */
const descriptionWithReference: Rule = (pair) => {
  const { profile, subject, precedents } = pair;
  if (!subject.prose?.includes(` ${profile.words.join(" ")} `) || profile.nix.pname.length < 2) return null;
  const known = subject.places.find((place) => precedents.has(placeKey(place)));
  return matchByReference(pair, []) ?? (known ? shownBy("other_cve", precedents.get(placeKey(known)) ?? "", []) : null);
};

/** For each ecosystem, the attributes that Nixpkgs builds from its registry. */
const LANGUAGE_SETS: Record<string, RegExp | undefined> = {
  PyPI: /^(python|pypy)\d*Packages\./,
  RubyGems: /^rubyPackages[\d_]*\./,
  npm: /^nodePackages\w*\./,
  Hackage: /^haskellPackages\./,
  CRAN: /^rPackages\./,
};

/**
 * Returns the packages in GitHub's advisories that have this package's name. For a package in a language set, only that
 * set's own registry counts.
 */
function registryNamesakesOf({ nix, inLanguageSet }: Profile, { registryPackages }: Subject): RegistryPackage[] {
  return registryPackages.filter(({ ecosystem, product: { product: name } }) => {
    if (inLanguageSet) return LANGUAGE_SETS[ecosystem]?.test(nix.attr) && fold(name ?? "") === fold(nix.pname);
    const program = ecosystem === "Go" ? name?.replace(/\/v\d+$/, "").replace(/.*\//, "") : name;
    return fold(program ?? "") === fold(nix.pname);
  });
}

/**
 * Returns the ranges that GitHub's advisories give for a package. Use it only for a package that has been identified.
 */
export function advisedEntriesOf(profile: Profile, subject: Subject): Product[] {
  return registryNamesakesOf(profile, subject).map(({ product }) => product);
}

/** Matches when an advisory names the package in the registry that its language set is built from. */
const sameRegistryName: Rule = ({ profile, subject }) => {
  const [named] = profile.inLanguageSet ? registryNamesakesOf(profile, subject) : [];
  return named ? shownBy("registry_name", `${named.ecosystem} ${named.product.product ?? ""}`, []) : null;
};

/** Tells whether an address contains both a vendor and its product. One word cannot serve as both. */
function containsVendorAndProduct(home: Place, { vendor, names }: NamedProduct, inLanguageSet: boolean): boolean {
  if (vendor === null) return false;
  const words = home.words.map(fold);
  const hasVendor = words.some(
    (word) =>
      word === vendor || (vendor.length > 3 && word.startsWith(vendor) && !(inLanguageSet && names.includes(word))),
  );
  const hasName = (name: string): boolean =>
    words.some((word) => plainName(word) === name || (!inLanguageSet && name.length > 3 && word.includes(name)));
  const isVendorsOwnSite = !inLanguageSet && fold(domainName(home)) === vendor;
  return isVendorsOwnSite || (hasVendor && names.some((name) => name !== vendor && hasName(name)));
}

/** Matches when a namesake's vendor appears in the package's homepage, or in its name, as in apache-jena. */
const vendorInHomeOrName: Rule = ({ profile: { homes, words, inLanguageSet }, namesakes }) => {
  const [firstWord, ...otherWords] = words;
  const shown = namesakes.find(
    (product) =>
      homes.some((home) => containsVendorAndProduct(home, product, inLanguageSet)) ||
      (!inLanguageSet && product.vendor === firstWord && product.names.includes(otherWords.join(""))),
  );
  return shown ? shownBy("vendor_and_product", labelOf(shown), namesakes) : null;
};

/** Tells whether a product is named like a home: like its repository, or like a word in the address of its site. */
function isHomeOfProduct(home: Place, product: NamedProduct): boolean {
  if (home.project !== null) return product.names.includes(repositoryName(home));
  return home.words.flatMap(tokensOf).some((word) => product.words.includes(word));
}

/** Tells whether the package is named for a product's vendor, and the domain of its home for the product. */
function isNamedForVendor({ names, inLanguageSet }: Profile, home: Place, product: NamedProduct): boolean {
  const { vendor } = product;
  if (vendor === null) return false;
  // A language's client is often named for the vendor of the server that it talks to.
  if (inLanguageSet && product.names.includes(vendor)) return false;
  return names.includes(vendor) && product.names.includes(plainName(domainName(home)));
}

/** Tells whether the package's name and the address of its home both end in a product's name. */
function endsInProduct({ words }: Profile, home: Place, product: NamedProduct): boolean {
  return product.names.includes(words.at(-1) ?? "") && product.names.includes(fold(home.words.at(-1) ?? ""));
}

/** Tells whether the package's name consists of the words of its home, and has the product's first word among them. */
function isMadeOfHomeWords({ words }: Profile, home: Place, product: NamedProduct): boolean {
  const homeWords = home.words.flatMap(tokensOf);
  if (words.length < 2 || words.length !== homeWords.length) return false;
  return words.every((word) => homeWords.includes(word)) && words.includes(product.words[0] ?? "");
}

/** Tells whether the package's name shows it to be the main program of a home, and not one more that lives there. */
function isMainPackageOf(profile: Profile, home: Place, product: NamedProduct): boolean {
  if (home.project !== null && profile.names.includes(repositoryName(home))) return true;
  if (isNamedForVendor(profile, home, product)) return true;
  if (profile.inLanguageSet) return false;
  return endsInProduct(profile, home, product) || isMadeOfHomeWords(profile, home, product);
}

/**
 * Matches a package that has another name than the product, such as kubernetes-helm. A record must reference the
 * package's home, and that home must be the product's.
 */
const differentNameSameHome: Rule = (pair) => {
  const { profile, subject, namesakes } = pair;
  if (namesakes.length > 0) return null;
  const home = referencedRepository(pair) ?? referencedHome(pair, "host");
  if (!home) return null;
  const products = subject.products.filter(
    (product) => isHomeOfProduct(home, product) && isMainPackageOf(profile, home, product),
  );
  return products.length > 0 ? matchByReference(pair, products) : null;
};

/**
 * Matches when a tracker issue lists the attribute. The ranges that apply are those of its namesakes or, if it has
 * none, those of the CVE's only product.
 */
const listedOnIssue: Rule = ({ profile: { nix }, subject, namesakes }) => {
  if (!subject.trackedAttributes.includes(nix.attr)) return null;
  const own = subject.products.filter(({ product }) => !product.listedLater);
  const isOneProduct = own.every(({ names }) => names.some((name) => own[0]?.names.includes(name)));
  return shownBy("tracker_issue", "a Nixpkgs tracker issue", namesakes.length > 0 || !isOneProduct ? namesakes : own);
};

/** Matches when another CVE has shown that this vendor's product, or a referenced repository, is the package. */
const shownByOtherCve: Rule = ({ subject, namesakes, precedents }) => {
  const known = subject.products.filter(({ key }) => key !== null && precedents.has(key));
  const repositoryKeys = namesakes.length > 0 ? subject.places.map(placeKey) : [];
  const cve = [...known.map(({ key }) => key ?? ""), ...repositoryKeys].map((key) => precedents.get(key)).find(Boolean);
  const about = subject.products.filter((product) => known.includes(product) || namesakes.includes(product));
  return cve === undefined ? null : shownBy("other_cve", cve, about);
};

const RULES = [
  sameCpe,
  namesakeWithReference,
  descriptionWithReference,
  sameRegistryName,
  vendorInHomeOrName,
  ...OWN_NAME_RULES,
  differentNameSameHome,
  listedOnIssue,
  shownByOtherCve,
];

/** Returns the CVE's products that have one of the package's names. */
export function namesakesOf({ names, inLanguageSet }: Profile, { products }: Subject): NamedProduct[] {
  // A language's client is often named for the server that it talks to, so there only a whole name counts.
  return products.filter((product) =>
    (inLanguageSet ? product.fullNames : product.names).some((name) => names.includes(name)),
  );
}

/**
 * Returns the evidence that a package is a CVE's project. Returns `name_only` when the two share a name and nothing
 * else, and null when they do not even share that.
 */
export function identify(
  profile: Profile,
  subject: Subject,
  precedents: Precedents = new Map(),
): IdentityMatch | "name_only" | null {
  const pair = { profile, subject, namesakes: namesakesOf(profile, subject), precedents };
  for (const rule of RULES) {
    const match = rule(pair);
    if (match) return match;
  }
  return pair.namesakes.length > 0 ? "name_only" : null;
}
