// Finds the packages of the channels by key. It caches, so that each package is read and profiled once.
import { LRUCache } from "lru-cache";
import { type Profile, profileOf } from "../../../domain/nixpkgs/identity/profile.js";
import type { PackageFinder } from "../../../domain/nixpkgs/mapping.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { attributesWithKey, readAttributePackages } from "./attributes.js";
import { attributesWithPrecedent, readPrecedents } from "./precedents.js";

const CACHE_SIZE = 50_000;

/** Returns a function that finds packages by their keys. `readAttributes` gives the attributes that have a key. */
export function profileFinder(
  generation: Generation,
  readAttributes: (key: string) => string[],
): PackageFinder["nearby"] {
  const byAttribute = new LRUCache<string, Profile[]>({
    max: CACHE_SIZE,
    memoMethod: (attribute) => readAttributePackages(generation, attribute).map(profileOf),
  });
  const byKey = new LRUCache<string, string[]>({ max: CACHE_SIZE, memoMethod: (key) => readAttributes(key) });
  return (keys) =>
    [...new Set(keys.flatMap((key) => byKey.memo(key)))].sort().flatMap((attribute) => byAttribute.memo(attribute));
}

export function packageFinder(generation: Generation): PackageFinder {
  const precedents = new LRUCache<string, ReturnType<PackageFinder["precedentsOf"]>>({
    max: CACHE_SIZE,
    memoMethod: (attribute) => readPrecedents(generation, attribute),
  });
  return {
    nearby: profileFinder(generation, (key) => [
      ...attributesWithKey(generation, key),
      ...attributesWithPrecedent(generation, key),
    ]),
    precedentsOf: (attribute) => precedents.memo(attribute),
  };
}
