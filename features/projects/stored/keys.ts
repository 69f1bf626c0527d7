// The keys that tie flaws to the projects that may have them. A project keeps the hash of each key of each of its
// packages. Two packages may share a key or a hash, so a hit only says that the project has to be looked at.
import { keyHash } from "../../../buckets/pack/format.js";
import { keysOfCpe } from "../../../domain/cve/cpe-verdict.js";
import {
  type Ecosystem,
  packageKey,
  shortName,
  splitPackageKey,
} from "../../../domain/matching/ecosystems/ecosystems.js";
import { nameKey } from "../../../domain/nixpkgs/identity/names.js";
import { withoutInterpreter } from "../../../domain/nixpkgs/store-names.js";
import type { Lookup, ScanTarget } from "../../../domain/scan/targets.js";
import { BY_CPE, BY_PURL } from "../../../domain/matching/vendor-products.js";

/** Returns the key of a package's name, which is the same for all of its spellings. */
export const keyOfName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");

/** Returns the key of what `packageKey` gives. */
export const keyOfPackage = (key: string): string => keyOfName(splitPackageKey(key).name);

/** Returns the key of every package of a distribution whose source package is not given, and so may be any. */
export const keyOfAnySource = (ecosystem: string): string => `any source of ${ecosystem}`;

/** Returns the keys of a product that a vendor's advisory names by a CPE, or by a purl of no ecosystem. */
export function keysOfVendorProduct({ ecosystem, name }: { ecosystem: string; name: string }): string[] {
  if (ecosystem === BY_CPE) return [name];
  return ecosystem === BY_PURL ? [keyOfName(shortName(name))] : [];
}

export const keyOfNixName = (name: string): string => nameKey(withoutInterpreter(name));

function keysOfLookup({ name, query }: Lookup): string[] {
  const own = name === null ? [] : [name, shortName(name)].map(keyOfName);
  if ("kind" in query) return own;
  const filedUnder = (ecosystem: Ecosystem): string[] =>
    query.names.map((one) => keyOfPackage(packageKey(ecosystem, one.name)));
  return [
    ...own,
    ...filedUnder(query.ecosystem),
    ...(query.naming === "binary" ? [keyOfAnySource(query.ecosystem.name)] : []),
  ];
}

/** Returns the hashes of all the keys of one entry of an inventory. */
export function hashesOf({ lookups, product }: ScanTarget): number[] {
  const ofCpes = product && "cpes" in product ? product.cpes.flatMap(keysOfCpe) : [];
  const ofNix = product && "nix" in product ? [keyOfNixName(product.nix.name)] : [];
  return [...new Set([...lookups.flatMap(keysOfLookup), ...ofCpes, ...ofNix])].map(keyHash);
}

export function encodeHashes(hashes: Iterable<number>): string {
  return Buffer.from(Uint32Array.from(new Set(hashes)).sort().buffer).toString("base64");
}

export function decodeHashes(encoded: string): Uint32Array {
  // The bytes are copied, because a view of 32-bit numbers needs a start that is a multiple of four.
  return new Uint32Array(Uint8Array.from(Buffer.from(encoded, "base64")).buffer);
}

function includesSorted(sorted: Uint32Array, hash: number): boolean {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? 0) < hash) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === hash;
}

/** Tells whether a project's sorted hashes have any of some others. It goes through whichever are fewer. */
export function sharesHash(sorted: Uint32Array, wanted: ReadonlySet<number>): boolean {
  if (wanted.size > sorted.length / 10) return sorted.some((hash) => wanted.has(hash));
  for (const hash of wanted) if (includesSorted(sorted, hash)) return true;
  return false;
}
