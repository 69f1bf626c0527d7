// Whether a package is the project that a CVE is about. A shared name alone never shows it.
import type { Product } from "../claims.js";
import { isRedistribution } from "../cve/products.js";
import { fold, plainName, tokensOf } from "./names.js";
import { domainName, type Place, placeKey } from "./places.js";
import type { Profile } from "./profile.js";
import type { NamedProduct, Subject } from "./subject.js";

/** What can show it, strongest first. */
export const IDENTITIES = [
  "cpe",
  "repository",
  "site",
  "registry_name",
  "vendor_and_product",
  "own_name",
  "tracker_issue",
  "other_cve",
] as const;
export type Identity = (typeof IDENTITIES)[number];

export interface IdentityMatch {
  identity: Identity;
  derivedFrom: string;
  /** The entries that are about this package, whose ranges apply. */
  products: Product[];
}

/** For the key of a product or a repository, the CVE which showed that it is this package. */
export type Precedents = ReadonlyMap<string, string>;

/** One package held against one CVE. */
interface Pair {
  profile: Profile;
  subject: Subject;
  /** The CVE's products that have the package's name. */
  namesakes: NamedProduct[];
  precedents: Precedents;
}

type Rule = (pair: Pair) => IdentityMatch | null;

function shownBy(identity: Identity, derivedFrom: string, about: readonly NamedProduct[]): IdentityMatch {
  return { identity, derivedFrom, products: about.map(({ product }) => product) };
}

const labelOf = ({ product }: NamedProduct): string => `${product.vendor ?? ""} ${product.product ?? ""}`.trim();
const repositoryName = ({ words }: Place): string => plainName(words.at(-1) ?? "");

/** The package's repository, where a record references it. */
function referencedRepository({ profile, subject }: Pair): Place | undefined {
  return profile.addresses.find(
    ({ project }) => project !== null && subject.places.some((place) => place.project === project),
  );
}

/** The package's home on a domain of its own, where a record references that `host`, or anything on that `site`. */
function referencedHome({ profile, subject }: Pair, by: "host" | "site"): Place | undefined {
  return profile.homes.find((home) => home.site !== null && subject.places.some((place) => place[by] === home[by]));
}

function byReference(pair: Pair, about: readonly NamedProduct[]): IdentityMatch | null {
  const repository = referencedRepository(pair);
  if (repository) return shownBy("repository", repository.project ?? "", about);
  const home = referencedHome(pair, "host") ?? referencedHome(pair, "site");
  return home ? shownBy("site", home.host, about) : null;
}

/** The package states the product's CPE. A helper that is cut from another package inherits its CPE, so the names must be akin. */
const sameCpe: Rule = ({ profile: { nix, names, words }, subject, namesakes }) => {
  const stating = subject.products.filter(({ cpes }) => nix.cpe !== null && cpes.includes(nix.cpe));
  const isAkin = tokensOf(nix.cpe ?? "").some(
    (word) => words.includes(word) || names.some((name) => name.includes(word)),
  );
  if (stating.length === 0 || !isAkin) return null;
  return shownBy(
    "cpe",
    nix.cpe ?? "",
    subject.products.filter((product) => stating.includes(product) || namesakes.includes(product)),
  );
};

/** A product has the package's name, and a record references the package's repository or site. */
const namesakeWithReference: Rule = (pair) => (pair.namesakes.length > 0 ? byReference(pair, pair.namesakes) : null);

/** No record names a product, the description opens with the package's name, and a record references its home. */
const proseWithReference: Rule = (pair) => {
  const { profile, subject, precedents } = pair;
  if (!subject.prose?.includes(` ${profile.words.join(" ")} `) || profile.nix.pname.length < 2) return null;
  const known = subject.places.find((place) => precedents.has(placeKey(place)));
  return byReference(pair, []) ?? (known ? shownBy("other_cve", precedents.get(placeKey(known)) ?? "", []) : null);
};

const LANGUAGE_SETS: Record<string, RegExp | undefined> = {
  PyPI: /^(python|pypy)\d*Packages\./,
  RubyGems: /^rubyPackages[\d_]*\./,
  npm: /^nodePackages\w*\./,
  Hackage: /^haskellPackages\./,
  CRAN: /^rPackages\./,
};

/** An advisory names the package in the very registry that its language set is built from. */
const sameRegistryName: Rule = ({ profile: { nix }, subject }) => {
  const named = subject.registryPackages.filter(
    ({ ecosystem, product }) =>
      LANGUAGE_SETS[ecosystem]?.test(nix.attr) && fold(product.product ?? "") === fold(nix.pname),
  );
  const [first] = named;
  return first
    ? {
        identity: "registry_name",
        derivedFrom: `${first.ecosystem} ${first.product.product ?? ""}`,
        products: named.map(({ product }) => product),
      }
    : null;
};

/** Whether an address holds both a vendor and its product. One word that serves as both shows nothing. */
function spellsVendorAndProduct(home: Place, { vendor, names }: NamedProduct, inLanguageSet: boolean): boolean {
  if (vendor === null) return false;
  const steps = home.words.map(fold);
  const hasVendor = steps.some(
    (step) =>
      step === vendor || (vendor.length > 3 && step.startsWith(vendor) && !(inLanguageSet && names.includes(step))),
  );
  const hasName = (name: string): boolean =>
    steps.some((step) => plainName(step) === name || (!inLanguageSet && name.length > 3 && step.includes(name)));
  const isVendorsOwnSite = !inLanguageSet && fold(domainName(home)) === vendor;
  return isVendorsOwnSite || (hasVendor && names.some((name) => name !== vendor && hasName(name)));
}

/** A namesake's vendor shows in the package's homepage, or in its name, as in apache-jena. */
const vendorInHomeOrName: Rule = ({ profile: { homes, words, inLanguageSet }, namesakes }) => {
  const [firstWord, ...otherWords] = words;
  const shown = namesakes.find(
    (product) =>
      homes.some((home) => spellsVendorAndProduct(home, product, inLanguageSet)) ||
      (!inLanguageSet && product.vendor === firstWord && product.names.includes(otherWords.join(""))),
  );
  return shown ? shownBy("vendor_and_product", labelOf(shown), namesakes) : null;
};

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

/** A shorter name is too often an ordinary word, which several projects share. */
const DISTINCTIVE_LENGTH = 6;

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
    name.length >= DISTINCTIVE_LENGTH &&
    fold(domainName(home)) === name &&
    fold(product.product ?? "") === name &&
    !product.collectionURL;
  const isPluginDirectory = ({ words }: Place): boolean => words.includes("plugins") || words.includes("themes");
  const isAnothersRepository = ({ project, words: [owner = "", repository = ""] }: Place): boolean =>
    project !== null && fold(repository) === name && !fold(owner).includes(name) && !namesakes.some(isOfDistribution);
  const isElsewhere = (place: Place): boolean => isPluginDirectory(place) || isAnothersRepository(place);
  const shown = namesakes.find((product) => isOfDistribution(product) || isOfVendor(product));
  return shown && !subject.places.some(isElsewhere) ? shownBy("own_name", home.host, namesakes) : null;
};

/** The package has another name than the product, such as kubernetes-helm, and its own home is referenced and is the product. */
const renamed: Rule = (pair) => {
  const { profile, subject, namesakes } = pair;
  const { words, names, inLanguageSet } = profile;
  const repository = referencedRepository(pair);
  const home = repository ?? referencedHome(pair, "host");
  if (!home || namesakes.length > 0) return null;
  const homeWords = home.words.flatMap(tokensOf);
  const isThePackage = (product: NamedProduct): boolean => {
    const isProductsHome = repository
      ? product.names.includes(repositoryName(repository))
      : product.words.some((word) => homeWords.includes(word));
    const isNamedLikeHome = repository ? names.includes(repositoryName(repository)) : false;
    const isNamedLikeVendor =
      product.vendor !== null && names.includes(product.vendor) && product.names.includes(plainName(domainName(home)));
    const endsInProduct =
      product.names.includes(words.at(-1) ?? "") && product.names.includes(fold(home.words.at(-1) ?? ""));
    const spellsHome =
      words.length > 1 &&
      words.length === homeWords.length &&
      words.every((word) => homeWords.includes(word)) &&
      words.includes(product.words[0] ?? "");
    return (
      isProductsHome && (isNamedLikeHome || isNamedLikeVendor || (!inLanguageSet && (endsInProduct || spellsHome)))
    );
  };
  const products = subject.products.filter(isThePackage);
  return products.length > 0 ? byReference(pair, products) : null;
};

/** A tracker issue lists the attribute. The ranges that apply are its namesake's, or those of the CVE's only product. */
const listedOnIssue: Rule = ({ profile: { nix }, subject, namesakes }) => {
  if (!subject.trackedAttributes.includes(nix.attr)) return null;
  const own = subject.products.filter(({ product }) => !product.listedLater);
  const isOneProduct = own.every(({ names }) => names.some((name) => own[0]?.names.includes(name)));
  return shownBy("tracker_issue", "a Nixpkgs tracker issue", namesakes.length > 0 || !isOneProduct ? namesakes : own);
};

/** Another CVE showed that this vendor's product is the package, or that a referenced repository is its own. */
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
  proseWithReference,
  sameRegistryName,
  vendorInHomeOrName,
  ownName,
  soleHolderOfName,
  renamed,
  listedOnIssue,
  shownByOtherCve,
];

export function namesakesOf({ names, inLanguageSet }: Profile, { products }: Subject): NamedProduct[] {
  // A language's client is often named for the server that it talks to, so there only a whole name counts.
  return products.filter((product) =>
    (inLanguageSet ? product.fullNames : product.names).some((name) => names.includes(name)),
  );
}

/** What shows a package to be a CVE's project. It is `name_only` for a namesake that nothing corroborates. */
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
