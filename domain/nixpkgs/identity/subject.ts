// What a CVE's records say about which project it concerns.
import type { AffectedEntry, Product } from "../../claims/claims.js";
import { GITHUB } from "../../claims/providers.js";
import { isPresent } from "../../common/lists.js";
import { type Evidence, isSameFlaw } from "../../cve/evidence.js";
import { isPlaceholder, isRedistribution } from "../../cve/products.js";
import { splitEcosystem } from "../../matching/ecosystems/ecosystems.js";
import { intervalsOf } from "../../matching/ranges/intervals.js";
import { wordsOf } from "../../search/words.js";
import { fold, nameKey, plainName, tokensOf } from "./names.js";
import { type Place, placeKey, placesOf } from "./places.js";

export interface NamedProduct {
  product: Product;
  /** Each way to write its name, as `plainName` gives it. */
  names: string[];
  /** Its name with nothing left out. */
  fullNames: string[];
  words: string[];
  /** Folded. Null where none is given, or where it is only the product's name again. */
  vendor: string | null;
  cpes: string[];
  /** `product/VENDOR:NAME`, which is equal in all records that name this product. Null without a vendor. */
  key: string | null;
}

/** A package that GitHub's advisory names in its registry, with the advisory's ranges. */
export interface RegistryPackage {
  ecosystem: string;
  product: Product;
}

export interface Subject {
  /** The CNA's first, then adp's, then NVD's. */
  products: NamedProduct[];
  registryPackages: RegistryPackage[];
  places: Place[];
  /** The CNA's short name, folded. */
  assigner: string | null;
  /** Set when no record names a product, so that the opening of the description has to. */
  prose: string | null;
  /** The attributes that a tracker issue lists as affected by this CVE. */
  trackedAttributes: string[];
}

const COMPANY_WORDS =
  /\b(the|inc|llc|ltd|gmbh|corp|corporation|co|software|foundation|project|team|technologies|labs?|org|community|dev|developers|contributors)\b/g;
/** What vendors append to tell the free edition, or the main program, from the rest of their range. */
const EDITION = /[\s_-]+(open[\s_-]source|oss|community([\s_-]edition)?|ce|core|server|framework|library|kernel)$/i;
/** NVD gives a plug-in the name of what it connects to, and names its host as the platform. */
const PLUGIN_HOSTS = ["wordpress", "jenkins", "drupal", "joomla!", "prestashop", "magento", "typo3"];
const OPENING_WORDS = 40;
const MAX_KEY_LENGTH = 300;

export function vendorAndProduct(cpe: string): string | null {
  return /^cpe:(?:2\.3:|\/)[ao]:([^:]+:[^:]+)/i.exec(cpe)?.[1]?.toLowerCase() ?? null;
}

function foldVendor(vendor: string | null): string {
  return isPlaceholder(vendor)
    ? ""
    : fold((vendor ?? "").toLowerCase().replaceAll("_", " ").replace(COMPANY_WORDS, ""));
}

/** A name as written, and without its path, its remark in brackets or its edition. */
function spellingsOf(name: string): string[] {
  const short = name.replace(/\((R|TM)\)/gi, "").replace(/\s*\(.*/, "");
  return [name, name.replace(/.*[/:]/, ""), short, short.replace(EDITION, "")].map(fold);
}

function keyOfProduct(vendor: string, name: string): string | null {
  const own = fold(name.replace(/[\s_-]+open[\s_-]source$/i, ""));
  return vendor.length < 2 ? null : `product/${vendor}:${(own.startsWith(vendor) && own.slice(vendor.length)) || own}`;
}

function isPlugin({ platforms = [] }: Product): boolean {
  return platforms.some((platform) => PLUGIN_HOSTS.includes(platform));
}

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

/** adp often shortens a product to its family, such as electron for electron-builder. A CNA that names a repository or a module is exact. */
function withoutShortenedNames(ofAdp: NamedProduct[], ofCna: NamedProduct[], places: Place[]): NamedProduct[] {
  const repositories = places.flatMap(({ project, words }) =>
    project === null ? [] : [plainName(words.at(-1) ?? "")],
  );
  const isRepository = ({ fullNames }: NamedProduct): boolean => fullNames.some((name) => repositories.includes(name));
  const isModule = ({ product }: NamedProduct): boolean => /^[\w-]+(\.[\w-]+)+\//.test(product.packageName ?? "");
  if (ofCna.length === 0 || !ofCna.every((own) => isRepository(own) || isModule(own))) return ofAdp;
  const isShortened = ({ names, words }: NamedProduct): boolean => {
    if (ofCna.some((own) => own.names.some((name) => names.includes(name)))) return false;
    const hasFurtherWord = (own: NamedProduct): boolean =>
      words.every((word) => own.words.includes(word)) &&
      own.words.some((word) => !words.includes(word) && /[a-z]/.test(word));
    return ofCna.some((own) => isModule(own) || hasFurtherWord(own));
  };
  return ofAdp.filter((product) => !isShortened(product));
}

export function subjectOf({ cvelist, nvd, mentions }: Evidence, trackedAttributes: string[] = []): Subject {
  const [ofCna = [], ofAdp = [], ofNvd = []] = [cvelist?.affected, cvelist?.adpAffected, nvd?.products].map(
    (stated = []) => stated.map(nameProduct).filter(isPresent),
  );
  const advisories = mentions
    .filter(
      (mention) => mention.advisory.provider === GITHUB && isSameFlaw(mention) && mention.advisory.withdrawnAt === null,
    )
    .map(({ advisory }) => advisory);
  const urls = [
    // Some CNAs give a repository's address as the product.
    ...(cvelist?.affected ?? []).flatMap((one) =>
      isRedistribution(one) ? [] : [one.repo, one.collectionURL, one.product],
    ),
    ...[...(cvelist?.references ?? []), ...(nvd?.references ?? [])].map(({ url }) => url),
    ...advisories.flatMap(({ references }) =>
      references.filter(({ tags }) => tags.includes("PACKAGE")).map(({ url }) => url),
    ),
  ];
  const places = placesOf([...new Set(urls.filter(isPresent))]);
  const products = [...ofCna, ...withoutShortenedNames(ofAdp, ofCna, places), ...ofNvd];
  const isAboutPlugin = [...(cvelist?.adpAffected ?? []), ...(nvd?.products ?? [])].some(isPlugin);
  const description = (cvelist ?? nvd)?.description;
  const opening = wordsOf(description?.slice(0, 600) ?? "").slice(0, OPENING_WORDS);
  return {
    products,
    registryPackages: advisories.flatMap(({ affected }) => affected.map(registryPackageOf)),
    places,
    assigner: fold(cvelist?.assigner.shortName ?? "") || null,
    prose: products.length === 0 && !isAboutPlugin && description ? ` ${opening.join(" ")} ` : null,
    trackedAttributes,
  };
}

/** A package is looked at for a CVE when the two share one of these keys. */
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

/** As much of a subject as precedents are learned from, in a form that is small enough to store for every CVE. */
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

export function restoreSubject(summary: SubjectSummary): Subject {
  const products = summary.products.map((named) => ({ ...named, product: { ...named.product, versions: [] } }));
  return { ...summary, products, registryPackages: [], prose: null };
}
