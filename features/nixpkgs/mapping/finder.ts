// Finds the packages of the channels by key, each read and prepared once.
import { LRUCache } from "lru-cache";
import { type Profile, profileOf } from "../../../domain/nixpkgs/identity/profile.js";
import type { PackageFinder } from "../../../domain/nixpkgs/mapping.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { attributesWithKey, readAttributePackages } from "./attributes.js";
import { attributesWithPrecedent, readPrecedents } from "./precedents.js";

const CACHED = 50_000;

/** `attributesOf` gives the attributes that have a key. */
export function profileFinder(
  generation: Generation,
  attributesOf: (key: string) => string[],
): PackageFinder["nearby"] {
  const byAttribute = new LRUCache<string, Profile[]>({
    max: CACHED,
    memoMethod: (attribute) => readAttributePackages(generation, attribute).map(profileOf),
  });
  const byKey = new LRUCache<string, string[]>({ max: CACHED, memoMethod: (key) => attributesOf(key) });
  return (keys) =>
    [...new Set(keys.flatMap((key) => byKey.memo(key)))].sort().flatMap((attribute) => byAttribute.memo(attribute));
}

export function packageFinder(generation: Generation): PackageFinder {
  const precedents = new LRUCache<string, ReturnType<PackageFinder["precedentsOf"]>>({
    max: CACHED,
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
