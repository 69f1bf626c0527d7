// Reads and writes the `attributes` pack. The entry `attr/NAME` holds an attribute's packages. Each key from
// `keysOfPackage` has an entry that lists the attributes with that key, and `hashes` holds the sorted hashes of all
// keys.
import { type Manifest, type Segment, segmentsOf } from "../../../buckets/generations/manifest.js";
import { keyHash } from "../../../buckets/pack/format.js";
import type { PackWriter } from "../../../buckets/pack/writer.js";
import { compareText } from "../../../domain/common/lists.js";
import { nameKey } from "../../../domain/nixpkgs/identity/names.js";
import { keysOfPackage } from "../../../domain/nixpkgs/identity/profile.js";
import type { NixPackage } from "../../../domain/nixpkgs/packages.js";
import type { DatasetWriter, ReportProgress } from "../../../warehouse/datasets/writer.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { parquet } from "../../../warehouse/sql/database.js";
import { ATTRIBUTES, CHANNEL_PACKAGES } from "../datasets.js";

const MAX_KEY_LENGTH = 300;

/** Returns the current file of each channel. */
export function channelFiles(manifest: Manifest): Segment[] {
  return segmentsOf(manifest, CHANNEL_PACKAGES.name);
}

export function readAttributePackages(generation: Generation, attribute: string): NixPackage[] {
  return (generation.pack(ATTRIBUTES).json(`attr/${attribute.slice(0, MAX_KEY_LENGTH)}`) ?? []) as NixPackage[];
}

/** Reads the packages of the attribute with this name or, failing that, of a top-level one with this package name. */
export function resolveAttribute(generation: Generation, name: string): NixPackage[] {
  const exact = readAttributePackages(generation, name);
  if (exact.length > 0) return exact;
  const namesakes = attributesWithKey(generation, nameKey(name)).filter((attribute) => !attribute.includes("."));
  return (
    namesakes
      .map((attribute) => readAttributePackages(generation, attribute))
      .find((packages) => packages[0]?.pname === name) ?? []
  );
}

export function attributesWithKey(generation: Generation, key: string): string[] {
  if (key.startsWith("is/")) return [key.slice("is/".length)];
  return (generation.pack(ATTRIBUTES).json(key.slice(0, MAX_KEY_LENGTH)) ?? []) as string[];
}

/**
 * Returns the SQL that gives each attribute with its packages as JSON. Channels that agree on the project share one
 * package. Its `rank` is highest for the unstable channel, and then for the newest series.
 */
const packagesByAttributeSql = (from: string): string => `
  SELECT attr, to_json(list(package))::VARCHAR AS packages FROM (
    SELECT attr, {attr: attr, pname: pname, description: arg_max(description, rank), homepages: homepages, links: arg_max(links, rank), cpe: max(cpe),
      maintainers: arg_max(maintainers, rank), rank: max(rank), channels: list_sort(list({channel: channel, version: version, knownVulnerabilities: known_vulnerabilities}))} AS package
    FROM (SELECT *, if(channel = 'nixos-unstable', 'z', channel) AS rank FROM ${from} WHERE length(attr) < 250) GROUP BY attr, pname, homepages)
  GROUP BY attr`;

/** Parses an attribute's packages as the query gives them, puts the highest rank first, and drops the rank. */
function parseRankedPackages(json: string): NixPackage[] {
  const packages = JSON.parse(json) as (NixPackage & { rank?: string })[];
  packages.sort((a, b) => compareText(b.rank ?? "", a.rank ?? ""));
  for (const nix of packages) nix.rank = undefined;
  return packages;
}

/** Streams batches of attributes, each with its packages as JSON. */
async function* readChannels(generation: Generation, writer: DatasetWriter): AsyncIterable<[string, string][]> {
  const files = channelFiles(generation.manifest).map(generation.pathOf);
  if (files.length === 0) return;
  const database = await writer.database();
  yield* database.stream<[string, string]>(packagesByAttributeSql(parquet(files)));
}

/** Collects the attributes that have each key, and writes the entries that lead from a key to them. */
class KeyIndex {
  private readonly attributesByKey = new Map<string, string[]>();
  private readonly hashes = new Set<number>();

  add(attribute: string, packages: NixPackage[]): void {
    for (const key of new Set(packages.flatMap(keysOfPackage))) {
      this.hashes.add(keyHash(key));
      // The key `is/NAME` contains its attribute, so it needs no entry.
      if (key.startsWith("is/")) continue;
      const attributes = this.attributesByKey.get(key);
      if (attributes) attributes.push(attribute);
      else this.attributesByKey.set(key, [attribute]);
    }
  }

  writeTo(pack: PackWriter): void {
    for (const [key, attributes] of this.attributesByKey) {
      if (key.length < MAX_KEY_LENGTH) pack.putPlain(key, JSON.stringify(attributes.sort()));
    }
    pack.putPlain("hashes", Buffer.from(Uint32Array.from(this.hashes).sort().buffer));
  }
}

/** Rewrites the whole pack from the channels' files. Returns the hashes of the keys whose packages have changed. */
export async function indexAttributes(
  generation: Generation,
  writer: DatasetWriter,
  progress: ReportProgress,
): Promise<number[]> {
  const oldPack = generation.pack(ATTRIBUTES);
  const newPack = writer.pack(ATTRIBUTES);
  const isFirstIndex = segmentsOf(generation.manifest, ATTRIBUTES.name).length === 0;
  const keyIndex = new KeyIndex();
  const written = new Set<string>();
  const changedKeys = new Set<number>();
  const markChanged = (packages: NixPackage[]): void => {
    for (const key of packages.flatMap(keysOfPackage)) changedKeys.add(keyHash(key));
  };

  for await (const rows of readChannels(generation, writer)) {
    for (const [attribute, json] of rows) {
      const entry = `attr/${attribute}`;
      written.add(entry);
      progress(written.size);
      const packages = parseRankedPackages(json);
      const value = JSON.stringify(packages);
      newPack.putPlain(entry, value);
      keyIndex.add(attribute, packages);
      const oldValue = isFirstIndex ? value : oldPack.text(entry);
      if (oldValue !== value) markChanged([...packages, ...(JSON.parse(oldValue ?? "[]") as NixPackage[])]);
    }
  }
  // An attribute that has left all channels has changed too.
  for (const [entry, value] of oldPack.entries()) {
    if (entry.startsWith("attr/") && !written.has(entry)) markChanged(JSON.parse(value.toString()) as NixPackage[]);
  }
  keyIndex.writeTo(newPack);
  return [...changedKeys];
}
