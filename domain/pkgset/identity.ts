// Whether an attribute is the project that a CVE is about. A shared name alone never shows it.
import type { Product } from "../claims.js";
import { isSameFlaw, type Evidence } from "../cve/evidence.js";
import { isPlaceholder, isRedistribution } from "../cve/spans.js";
import { isPresent } from "../lists.js";
import { wordsOf } from "../search/words.js";
import type { NixPackage } from "./packages.js";
import { placeOf, type Place } from "./places.js";

export const IDENTITIES = ["cpe", "repository", "site", "vendor_and_product", "own_name"] as const;
export type Identity = (typeof IDENTITIES)[number];

interface NamedProduct {
  product: Product;
  /** Each way to write its name, folded. */
  names: string[];
  words: string[];
  /** Folded, and only where it differs from the product's name. */
  vendors: string[];
  cpes: string[];
}

/** What a CVE's records say about which project it concerns. */
export interface Subject {
  /** The CNA's first, then adp's, then NVD's. */
  products: NamedProduct[];
  places: Place[];
  /** Set when no record names a product, so that the opening of the description has to. */
  prose: string | null;
}

const COMPANY_WORDS =
  /\b(the|inc|llc|ltd|gmbh|corp|corporation|co|software|foundation|project|team|technologies|labs?|org|community|dev|developers|contributors)\b/g;
const OPENING_WORDS = 40;

const fold = (name: string): string =>
  name
    .toLowerCase()
    .replace(/\+/g, "p")
    .replace(/[^a-z\d]/g, "");
const tokensOf = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [];
const withoutLib = (name: string): string => name.replace(/^lib(?=.{3})/, "");

export function vendorAndProduct(cpe: string): string | null {
  return /^cpe:(?:2\.3:|\/)[ao]:([^:]+:[^:]+)/i.exec(cpe)?.[1]?.toLowerCase() ?? null;
}

function nameProduct(product: Product): NamedProduct | null {
  const redistributed = isRedistribution(product);
  const written = [redistributed ? null : product.product, product.packageName].filter(
    (name): name is string => !isPlaceholder(name),
  );
  const vendor =
    redistributed || isPlaceholder(product.vendor)
      ? ""
      : fold((product.vendor ?? "").toLowerCase().replace(COMPANY_WORDS, ""));
  const whole = written.flatMap((name) => [name, name.replace(/.*[/:]/, ""), name.replace(/\s*\(.*/, "")]).map(fold);
  const bare = whole.flatMap((name) =>
    vendor !== "" && name.startsWith(vendor) ? [name.slice(vendor.length)] : [vendor + name],
  );
  const names = [...new Set([...whole, ...bare].map(withoutLib))].filter((name) => name.length > 1);
  const cpes = redistributed ? [] : product.cpes.map(vendorAndProduct).filter(isPresent);
  return names.length === 0
    ? null
    : {
        product,
        names,
        words: written.flatMap(tokensOf),
        vendors: vendor.length < 2 || whole.includes(vendor) ? [] : [vendor],
        cpes,
      };
}

export function subjectOf({ cvelist, nvd, mentions }: Evidence): Subject {
  const own = [...(cvelist?.affected ?? []), ...(cvelist?.adpAffected ?? [])].map(nameProduct).filter(isPresent);
  // NVD also lists what ships the flawed project, such as distributions, after it.
  const analysed = nvd?.products.map(nameProduct).filter(isPresent) ?? [];
  const advisories = mentions.filter(
    (mention) => mention.advisory.source === "forge" && isSameFlaw(mention) && mention.advisory.withdrawnAt === null,
  );
  const urls = [
    ...(cvelist?.affected ?? []).flatMap((product) =>
      isRedistribution(product) ? [] : [product.repo, product.collectionURL],
    ),
    ...[...(cvelist?.references ?? []), ...(nvd?.references ?? [])].map(({ url }) => url),
    ...advisories.flatMap(({ advisory }) =>
      advisory.references.filter(({ tags }) => tags.includes("PACKAGE")).map(({ url }) => url),
    ),
  ];
  const places = [...new Set(urls.filter(isPresent))].map(placeOf).filter(isPresent);
  const description = (cvelist ?? nvd)?.description;
  const products = [...own, ...analysed];
  return {
    products,
    places,
    prose:
      products.length === 0 && description
        ? ` ${wordsOf(description.slice(0, 600)).slice(0, OPENING_WORDS).join(" ")} `
        : null,
  };
}

function packageNames({ attr, pname }: NixPackage): string[] {
  return [
    ...new Set(
      [
        pname,
        pname.replace(/-(bin|unwrapped|full|minimal|headless|esr)$/g, ""),
        ...(attr.includes(".") ? [] : [attr]),
      ].map((name) => withoutLib(fold(name))),
    ),
  ];
}

export const nameKey = (name: string): string => `name/${withoutLib(fold(name))}`;

const placesOf = (urls: readonly string[]): Place[] => urls.map(placeOf).filter(isPresent);
const placeKey = ({ project, host }: Place): string => `at/${project ?? host}`;

/** A package is looked at for a CVE when the two share one of these. */
export function keysOfPackage(nix: NixPackage): string[] {
  return [
    ...new Set([
      ...packageNames(nix).map((name) => `name/${name}`),
      ...placesOf([...nix.homepages, ...nix.links]).map(placeKey),
      ...(nix.cpe ? [`cpe/${nix.cpe}`] : []),
    ]),
  ];
}

export function keysOfSubject({ products, places }: Subject): string[] {
  return [
    ...new Set([
      ...products.flatMap(({ names, cpes }) => [
        ...names.map((name) => `name/${name}`),
        ...cpes.map((cpe) => `cpe/${cpe}`),
      ]),
      ...places.map(placeKey),
    ]),
  ].filter((key) => key.length < 300);
}

export interface IdentityMatch {
  identity: Identity;
  derivedFrom: string;
  /** The entries that are about this package, whose ranges apply. */
  products: Product[];
}

/** Gives the test of one package. It says `name_only` for a namesake that nothing corroborates. */
export function identifier(nix: NixPackage): (subject: Subject) => IdentityMatch | "name_only" | null {
  const names = packageNames(nix);
  const words = tokensOf(nix.pname);
  const homes = placesOf(nix.homepages);
  const everywhere = [...homes, ...placesOf(nix.links)];
  const inLanguageSet = nix.attr.includes(".");

  return ({ products, places, prose }) => {
    const namesakes = products.filter((product) => product.names.some((name) => names.includes(name)));
    const found = (identity: Identity, derivedFrom: string, about: NamedProduct[]): IdentityMatch => ({
      identity,
      derivedFrom,
      products: about.map(({ product }) => product),
    });
    const sameCpe = products.filter(({ cpes }) => nix.cpe !== null && cpes.includes(nix.cpe));
    if (sameCpe.length > 0)
      return found(
        "cpe",
        nix.cpe ?? "",
        [...new Set([...namesakes, ...sameCpe])].sort((a, b) => products.indexOf(a) - products.indexOf(b)),
      );

    const project = everywhere.find(
      (own) => own.project !== null && places.some((place) => place.project === own.project),
    );
    const host = homes.find((own) => own.site !== null && places.some((place) => place.host === own.host));
    const site = host ?? homes.find((own) => own.site !== null && places.some((place) => place.site === own.site));
    const byPlace = (about: NamedProduct[]) =>
      project ? found("repository", project.project ?? "", about) : site ? found("site", site.host, about) : null;
    if (prose !== null) return prose.includes(` ${words.join(" ")} `) && nix.pname.length > 1 ? byPlace([]) : null;

    if (namesakes.length > 0) {
      const vendor = namesakes.find(
        (product) =>
          homes.some((home) => namesVendorAndProduct(home, product, inLanguageSet)) ||
          (!inLanguageSet && spellsBoth(words, product)),
      );
      const corroborated =
        byPlace(namesakes) ??
        (vendor &&
          found("vendor_and_product", `${vendor.product.vendor ?? ""} ${vendor.product.product ?? ""}`, namesakes));
      if (corroborated) return corroborated;
      // One project seldom holds a name's domain while another holds its account on a forge, or publishes advisories under that name.
      const holdsDomain =
        !inLanguageSet && homes.some((home) => names.includes(withoutLib(fold(home.site?.replace(/\..*/, "") ?? ""))));
      const repository = places.find(({ project: shared, isAdvisory, words: [owner = "", name = ""] }) => {
        const [account, own] = [fold(owner), withoutLib(fold(name))];
        return (
          shared !== null &&
          names.includes(own) &&
          (withoutLib(account) === own || (isAdvisory && namesakes.some(({ vendors }) => vendors.includes(account))))
        );
      });
      return holdsDomain && repository ? found("own_name", repository.project ?? "", namesakes) : "name_only";
    }
    // Under another name, such as kubernetes-helm: its own home is referenced, that home is the product, and its name ends in it.
    const home = project ?? host;
    const homeWords = home?.words.flatMap(tokensOf) ?? [];
    const renamed = products.filter((product) => {
      const isProduct = project
        ? product.names.includes(withoutLib(fold(project.words.at(-1) ?? "")))
        : product.words.some((word) => homeWords.includes(word));
      const endsInIt =
        product.names.includes(words.at(-1) ?? "") && product.names.includes(fold(home?.words.at(-1) ?? ""));
      const spelledOut =
        words.every((word) => homeWords.includes(word)) &&
        words.some((word) => product.words.includes(word)) &&
        homeWords.every((word) => words.includes(word));
      return isProduct && !inLanguageSet && (endsInIt || spelledOut);
    });
    return renamed.length > 0 ? byPlace(renamed) : null;
  };
}

/** One word that serves as both vendor and product shows nothing. */
function namesVendorAndProduct(home: Place, { vendors, names }: NamedProduct, inLanguageSet: boolean): boolean {
  const steps = home.words.map(fold);
  const named = (name: string): boolean =>
    steps.some((step) => withoutLib(step) === name || (!inLanguageSet && name.length > 3 && step.includes(name)));
  return vendors.some(
    (vendor) =>
      steps.some((step) => step === vendor || (!inLanguageSet && vendor.length > 3 && step.startsWith(vendor))) &&
      names.some((name) => name !== vendor && named(name)),
  );
}

/** A package that is called vendor-product, as one is named when the product's name alone is taken. */
function spellsBoth([first, ...rest]: readonly string[], { vendors, names }: NamedProduct): boolean {
  return vendors.some((vendor) => vendor === first) && names.includes(rest.join(""));
}
