// Works out a CVE's subject: the names, CPEs and addresses by which its records identify the project that it concerns.
import type { Advisory, AffectedEntry, Product } from "../../claims/claims.js";
import { GITHUB } from "../../claims/providers.js";
import { isPresent } from "../../common/lists.js";
import { type Evidence, isSameFlaw } from "../../cve/evidence.js";
import { isPlaceholder, isRedistribution } from "../../cve/products.js";
import { splitEcosystem } from "../../matching/ecosystems/ecosystems.js";
import { intervalsOf } from "../../matching/ranges/intervals.js";
import { wordsOf } from "../../search/words.js";
import { fold, nameKey, plainName, tokensOf } from "./names.js";
import { type Place, placeKey, placesOf, repositoryName } from "./places.js";

/** A product of a CVE record, with its names in the forms in which they are compared. */
export interface NamedProduct {
  product: Product;
  /** Each way to write its name, as `plainName` gives it. */
  names: string[];
  /** Its names without a leading path, but with no word dropped or added. */
  fullNames: string[];
  words: string[];
  /** The folded vendor, or null where none is given or it only repeats the product's name. */
  vendor: string | null;
  /** Its CPEs, as `vendor:product`. */
  cpes: string[];
  /** `product/VENDOR:NAME`, which is the same in all records that name this product, or null without a vendor. */
  key: string | null;
}

/** A package that GitHub's advisory names in its registry, with the advisory's ranges. */
export interface RegistryPackage {
  ecosystem: string;
  product: Product;
}

export interface Subject {
  /** The CNA's products first, then those of the ADP (Authorized Data Publisher), then NVD's. */
  products: NamedProduct[];
  registryPackages: RegistryPackage[];
  places: Place[];
  /** The CNA's short name, folded. */
  assigner: string | null;
  /** The first words of the description, between spaces. It is set only when no record names a product. */
  prose: string | null;
  /** The attributes that a tracker issue lists as affected by this CVE. */
  trackedAttributes: string[];
}

const COMPANY_WORDS =
  /\b(the|inc|llc|ltd|gmbh|corp|corporation|co|software|foundation|project|team|technologies|labs?|org|community|dev|developers|contributors)\b/g;
/** Matches what vendors append to tell the free edition, or the main program, from their other products. */
const EDITION = /[\s_-]+(open[\s_-]source|oss|community([\s_-]edition)?|ce|core|server|framework|library|kernel)$/i;
/** NVD gives a plug-in the name of what it connects to, and names its host as the platform. */
const PLUGIN_HOSTS = ["wordpress", "jenkins", "drupal", "joomla!", "prestashop", "magento", "typo3"];
const OPENING_WORDS = 40;
const MAX_KEY_LENGTH = 300;

/** Returns `vendor:product` from the CPE of an application or an operating system, and null for any other. */
export function vendorAndProduct(cpe: string): string | null {
  return /^cpe:(?:2\.3:|\/)[ao]:([^:]+:[^:]+)/i.exec(cpe)?.[1]?.toLowerCase() ?? null;
}

function foldVendor(vendor: string | null): string {
  if (isPlaceholder(vendor)) return "";
  return fold((vendor ?? "").toLowerCase().replaceAll("_", " ").replace(COMPANY_WORDS, ""));
}

/** Returns a name folded as written, and without its path, its remark in brackets or its edition. */
function spellingsOf(name: string): string[] {
  const short = name.replace(/\((R|TM)\)/gi, "").replace(/\s*\(.*/, "");
  return [name, name.replace(/.*[/:]/, ""), short, short.replace(EDITION, "")].map(fold);
}

function keyOfProduct(vendor: string, name: string): string | null {
  if (vendor.length < 2) return null;
  const folded = fold(name.replace(/[\s_-]+open[\s_-]source$/i, ""));
  const repeatsVendor = folded.startsWith(vendor) && folded !== vendor;
  return `product/${vendor}:${repeatsVendor ? folded.slice(vendor.length) : folded}`;
}

/** Returns the key that is the same however a record or a CPE spells a vendor and its product. */
export function productKey(vendor: string | null, name: string): string | null {
  return keyOfProduct(foldVendor(vendor), name);
}

function isPlugin({ platforms = [] }: Product): boolean {
  return platforms.some((platform) => PLUGIN_HOSTS.includes(platform));
}

/** Works out a product's names. Returns null for a plug-in, and for a product that has no usable name. */
export function nameProduct(product: Product): NamedProduct | null {
  const isBuild = isRedistribution(product);
  const written = [isBuild ? null : product.product, product.packageName].filter(
    (name): name is string => !isPlaceholder(name),
  );
  const vendor = isBuild ? "" : foldVendor(product.vendor);
  const spellings = written.flatMap(spellingsOf);
  const withOrWithoutVendor = spellings.map((name) =>
    name.startsWith(vendor) ? name.slice(vendor.length) : vendor + name,
  );
  // An operating system is known by its vendor: debian_linux and Oracle's linux are not Linux.
  const isSystem = !isBuild && product.cpes.some((cpe) => /^cpe:(\/|2\.3:)[oh]:/.test(cpe));
  const possible = [...spellings, ...withOrWithoutVendor].filter((name) => !isSystem || name.startsWith(vendor));
  const names = [...new Set(possible.map(plainName))].filter((name) => name.length > 1);
  if (names.length === 0 || isPlugin(product)) return null;
  // In stellar-core or langchain_community the last word is part of a package's name, and no edition.
  const isOnePackageName = written.some((name) => /^[a-z\d]+[-_][a-z]+$/.test(name) && fold(name) !== vendor);
  const isOnlyTheName = spellings.includes(vendor) && !isOnePackageName;
  return {
    product,
    names,
    fullNames: written.map((name) => plainName(name.replace(/.*[/:]/, ""))),
    words: written.flatMap(tokensOf),
    vendor: vendor.length < 2 || isOnlyTheName ? null : vendor,
    cpes: isBuild ? [] : product.cpes.map(vendorAndProduct).filter(isPresent),
    key: keyOfProduct(vendor, written[0] ?? ""),
  };
}

/** Rewrites an advisory's entry as a product of a CVE record, so that one reader handles the ranges of both. */
function registryPackageOf(entry: AffectedEntry): RegistryPackage {
  const { name: ecosystem, scheme } = splitEcosystem(entry.ecosystem).ecosystem;
  const versions = intervalsOf(entry, scheme).map(({ introduced, fixed, below, lastAffected }) => {
    const start = { version: introduced?.text ?? "0", status: "affected" };
    if (lastAffected)
      return lastAffected.text === start.version ? start : { ...start, lessThanOrEqual: lastAffected.text };
    return { ...start, lessThan: (fixed ?? below)?.text ?? "*" };
  });
  return { ecosystem, product: { vendor: null, product: entry.name, defaultStatus: "unaffected", versions, cpes: [] } };
}

/**
 * Drops the ADP's products whose name is a shortened form of the CNA's, such as electron for electron-builder. It does
 * so only where the CNA's names are known to be exact, because each is that of a repository or a module.
 */
function withoutShortenedNames(ofAdp: NamedProduct[], ofCna: NamedProduct[], places: Place[]): NamedProduct[] {
  const repositories = places.filter(({ project }) => project !== null).map(repositoryName);
  const isRepository = ({ fullNames }: NamedProduct): boolean => fullNames.some((name) => repositories.includes(name));
  if (ofCna.length === 0 || !ofCna.every((exact) => isRepository(exact) || isModule(exact))) return ofAdp;
  const isShortened = (product: NamedProduct): boolean => {
    if (ofCna.some((exact) => exact.names.some((name) => product.names.includes(name)))) return false;
    return ofCna.some((exact) => isModule(exact) || hasFurtherWord(exact.words, product.words));
  };
  return ofAdp.filter((product) => !isShortened(product));
}

/** Tells whether a product's package name is a module path, such as `golang.org/x/net`. */
function isModule({ product }: NamedProduct): boolean {
  return /^[\w-]+(\.[\w-]+)+\//.test(product.packageName ?? "");
}

/** Tells whether one name has all the words of another, and one more that is not just a number. */
function hasFurtherWord(longer: string[], shorter: string[]): boolean {
  return (
    shorter.every((word) => longer.includes(word)) &&
    longer.some((word) => !shorter.includes(word) && /[a-z]/.test(word))
  );
}

function nameProducts(products: readonly Product[] = []): NamedProduct[] {
  return products.map(nameProduct).filter(isPresent);
}

/** Returns GitHub's advisories for this very flaw, except withdrawn ones. */
function githubAdvisories({ mentions }: Evidence): Advisory[] {
  const advisories = mentions.filter(isSameFlaw).map(({ advisory }) => advisory);
  return advisories.filter(({ provider, withdrawnAt }) => provider === GITHUB && withdrawnAt === null);
}

function referencedPlaces({ cvelist, nvd }: Evidence, advisories: Advisory[]): Place[] {
  const products = (cvelist?.affected ?? []).filter((product) => !isRedistribution(product));
  const references = [
    ...(cvelist?.references ?? []),
    ...(nvd?.references ?? []),
    ...advisories.flatMap((advisory) => advisory.references.filter(({ tags }) => tags.includes("PACKAGE"))),
  ];
  const urls = [
    // Some CNAs give a repository's address as the product.
    ...products.flatMap(({ repo, collectionURL, product }) => [repo, collectionURL, product]),
    ...references.map(({ url }) => url),
  ];
  return placesOf([...new Set(urls.filter(isPresent))]);
}

/** Returns the first words of the description between spaces, or null if there is none or it is about a plug-in. */
function openingOfDescription({ cvelist, nvd }: Evidence): string | null {
  const description = (cvelist ?? nvd)?.description;
  const isAboutPlugin = [...(cvelist?.adpAffected ?? []), ...(nvd?.products ?? [])].some(isPlugin);
  if (!description || isAboutPlugin) return null;
  return ` ${wordsOf(description.slice(0, 600)).slice(0, OPENING_WORDS).join(" ")} `;
}

export function subjectOf(evidence: Evidence, trackedAttributes: string[] = []): Subject {
  const { cvelist, nvd } = evidence;
  const advisories = githubAdvisories(evidence);
  const places = referencedPlaces(evidence, advisories);
  const ofCna = nameProducts(cvelist?.affected);
  const ofAdp = withoutShortenedNames(nameProducts(cvelist?.adpAffected), ofCna, places);
  const products = [...ofCna, ...ofAdp, ...nameProducts(nvd?.products)];
  return {
    products,
    registryPackages: advisories.flatMap(({ affected }) => affected.map(registryPackageOf)),
    places,
    assigner: fold(cvelist?.assigner.shortName ?? "") || null,
    prose: products.length === 0 ? openingOfDescription(evidence) : null,
    trackedAttributes,
  };
}

/** Returns a CVE's index keys. A package is compared with a CVE only when the two share a key. */
export function keysOfSubject({ products, registryPackages, places, trackedAttributes }: Subject): string[] {
  const keys = [
    ...products.flatMap(({ names, cpes, key }) => [
      ...names.map((name) => `name/${name}`),
      ...cpes.map((cpe) => `cpe/${cpe}`),
      key,
    ]),
    ...registryPackages.map(({ product }) => nameKey(product.product ?? "")),
    ...places.map(placeKey),
    ...trackedAttributes.map((attribute) => `is/${attribute}`),
  ];
  return [...new Set(keys.filter(isPresent))].filter((key) => key.length < MAX_KEY_LENGTH);
}

/** The part of a subject that precedents are learned from. It is small enough to store for every CVE. */
export interface SubjectSummary extends Pick<Subject, "places" | "assigner" | "trackedAttributes"> {
  products: (Omit<NamedProduct, "product"> & { product: Omit<Product, "versions"> })[];
}

export function summariseSubject({ products, places, assigner, trackedAttributes }: Subject): SubjectSummary {
  // A distribution's builds and the products that only ship a project set no precedent.
  const own = products.filter(
    ({ key, product }) => !product.listedLater && (key !== null || !isRedistribution(product)),
  );
  const distinct = new Map(own.map((named) => [`${named.key ?? named.names.join()} ${named.cpes.join()}`, named]));
  const summaries = [...distinct.values()].map(({ product: { vendor, product, collectionURL }, ...named }) => ({
    ...named,
    product: { vendor, product, collectionURL, cpes: [] },
  }));
  const distinctPlaces = new Map(places.map((place) => [`${placeKey(place)} ${String(place.isAdvisory)}`, place]));
  return { products: summaries, places: [...distinctPlaces.values()], assigner, trackedAttributes };
}

/** Turns a summary back into a subject, which has no versions, registry packages or description. */
export function restoreSubject(summary: SubjectSummary): Subject {
  const products = summary.products.map((named) => ({ ...named, product: { ...named.product, versions: [] } }));
  return { ...summary, products, registryPackages: [], prose: null };
}
