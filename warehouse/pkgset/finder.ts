// Finds the packages of the channels by key, each read and prepared once.
import { LRUCache } from "lru-cache";
import type { PackageFinder } from "../../domain/pkgset/mapping.js";
import { type Profile, profileOf } from "../../domain/pkgset/profile.js";
import type { Snapshot } from "../snapshot.js";
import { attributesWithKey, packagesOfAttribute } from "./attributes.js";
import { attributesWithPrecedent, precedentsOf } from "./precedents.js";

const CACHED = 50_000;

/** `attributesOf` gives the attributes that have a key. */
export function profileFinder(snapshot: Snapshot, attributesOf: (key: string) => string[]): PackageFinder["nearby"] {
  const byAttribute = new LRUCache<string, Profile[]>({
    max: CACHED,
    memoMethod: (attribute) => packagesOfAttribute(snapshot, attribute).map(profileOf),
  });
  const byKey = new LRUCache<string, string[]>({ max: CACHED, memoMethod: (key) => attributesOf(key) });
  return (keys) =>
    [...new Set(keys.flatMap((key) => byKey.memo(key)))].sort().flatMap((attribute) => byAttribute.memo(attribute));
}

export function packageFinder(snapshot: Snapshot): PackageFinder {
  const precedents = new LRUCache<string, ReturnType<PackageFinder["precedentsOf"]>>({
    max: CACHED,
    memoMethod: (attribute) => precedentsOf(snapshot, attribute),
  });
  return {
    nearby: profileFinder(snapshot, (key) => [
      ...attributesWithKey(snapshot, key),
      ...attributesWithPrecedent(snapshot, key),
    ]),
    precedentsOf: (attribute) => precedents.memo(attribute),
  };
}
