// Reads and writes the `precedents` pack. The entry `attr/NAME` lists the keys that CVEs have shown to mean that
// attribute, each with the lowest CVE id that shows it. Each of those keys also has an entry that lists its attributes.
import type { PackWriter } from "../../../buckets/pack/writer.js";
import { groupBy } from "../../../domain/common/lists.js";
import type { Precedents } from "../../../domain/nixpkgs/identity/identity-rule.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { PRECEDENTS } from "../datasets.js";

export interface StoredPrecedent {
  key: string;
  attribute: string;
  cve: string;
}

const ATTRIBUTE_PREFIX = "attr/";

export function readPrecedents(generation: Generation, attribute: string): Precedents {
  return new Map(
    (generation.pack(PRECEDENTS).json(ATTRIBUTE_PREFIX + attribute) ?? []) as [key: string, cve: string][],
  );
}

export function attributesWithPrecedent(generation: Generation, key: string): string[] {
  return (generation.pack(PRECEDENTS).json(key) ?? []) as string[];
}

export function readAllPrecedents(generation: Generation): StoredPrecedent[] {
  const attributes = [...generation.pack(PRECEDENTS).entries()].filter(([name]) => name.startsWith(ATTRIBUTE_PREFIX));
  return attributes.flatMap(([name, value]) => {
    const attribute = name.slice(ATTRIBUTE_PREFIX.length);
    return (JSON.parse(value.toString()) as [string, string][]).map(([key, cve]) => ({ key, attribute, cve }));
  });
}

export function writePrecedents(pack: PackWriter, precedents: readonly StoredPrecedent[]): void {
  for (const [attribute, own] of groupBy(precedents, (one) => one.attribute))
    pack.putPlain(ATTRIBUTE_PREFIX + attribute, JSON.stringify(own.map(({ key, cve }) => [key, cve]).sort()));
  for (const [key, own] of groupBy(precedents, (one) => one.key))
    pack.putPlain(key, JSON.stringify(own.map(({ attribute }) => attribute).sort()));
}
