// Whether a package is the project that a CVE is about. A shared name alone never shows it.
import type { Product } from "../../claims/claims.js";
import { type IdentityMatch, type Pair, type Precedents, type Rule, shownBy } from "./identity-rule.js";
import { fold, plainName, tokensOf } from "./names.js";
import { OWN_NAME_RULES } from "./own-name.js";
import { domainName, type Place, placeKey } from "./places.js";
import type { Profile } from "./profile.js";
import type { NamedProduct, RegistryPackage, Subject } from "./subject.js";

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

/** The packages in GitHub's advisory that have this one's name. For a language set, only its own registry counts. */
function registryNamesakesOf({ nix, inLanguageSet }: Profile, { registryPackages }: Subject): RegistryPackage[] {
  return registryPackages.filter(({ ecosystem, product: { product: name } }) => {
    if (inLanguageSet) return LANGUAGE_SETS[ecosystem]?.test(nix.attr) && fold(name ?? "") === fold(nix.pname);
    const program = ecosystem === "Go" ? name?.replace(/\/v\d+$/, "").replace(/.*\//, "") : name;
    return fold(program ?? "") === fold(nix.pname);
  });
}

/** The ranges that GitHub's advisory gives for a package that has been shown to be the CVE's project. */
export function advisedEntriesOf(profile: Profile, subject: Subject): Product[] {
  return registryNamesakesOf(profile, subject).map(({ product }) => product);
}

/** An advisory names the package in the very registry that its language set is built from. */
const sameRegistryName: Rule = ({ profile, subject }) => {
  const [named] = profile.inLanguageSet ? registryNamesakesOf(profile, subject) : [];
  return named ? shownBy("registry_name", `${named.ecosystem} ${named.product.product ?? ""}`, []) : null;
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
    // A language's client is often named for the vendor of the server that it talks to.
    const mayBeClient = inLanguageSet && product.names.includes(product.vendor ?? "");
    const isNamedLikeVendor =
      product.vendor !== null &&
      !mayBeClient &&
      names.includes(product.vendor) &&
      product.names.includes(plainName(domainName(home)));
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
  ...OWN_NAME_RULES,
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
