// The `attributes` pack: `attr/NAME` gives an attribute's packages, and a key of `keysOfPackage` gives the attributes that have it.
import { type Manifest, type Segment, segmentsOf } from "../../../buckets/generations/manifest.js";
import { keyHash } from "../../../buckets/pack/format.js";
import { compareText } from "../../../domain/common/lists.js";
import { nameKey } from "../../../domain/nixpkgs/identity/names.js";
import { keysOfPackage } from "../../../domain/nixpkgs/identity/profile.js";
import type { NixPackage } from "../../../domain/nixpkgs/packages.js";
import type { DatasetWriter, ReportProgress } from "../../../warehouse/datasets/writer.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { parquet } from "../../../warehouse/sql/database.js";
import { ATTRIBUTES, CHANNEL_PACKAGES } from "../datasets.js";

/** The file that counts for each channel. */
export function channelFiles(manifest: Manifest): Segment[] {
  return segmentsOf(manifest, CHANNEL_PACKAGES.name);
}

export function readAttributePackages(generation: Generation, attribute: string): NixPackage[] {
  return (generation.pack(ATTRIBUTES).json(`attr/${attribute.slice(0, 300)}`) ?? []) as NixPackage[];
}

/** The attribute of that name, else the top-level one that has it as its package name. */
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
  return (generation.pack(ATTRIBUTES).json(key.slice(0, 300)) ?? []) as string[];
}

/** Channels that agree on what the project is share one entry. Unstable comes first, then the newest series. */
const BY_ATTRIBUTE = (from: string): string => `
  SELECT attr, to_json(list(package))::VARCHAR AS packages FROM (
    SELECT attr, {attr: attr, pname: pname, description: arg_max(description, rank), homepages: homepages, links: arg_max(links, rank), cpe: max(cpe),
      maintainers: arg_max(maintainers, rank), rank: max(rank), channels: list_sort(list({channel: channel, version: version, knownVulnerabilities: known_vulnerabilities}))} AS package
    FROM (SELECT *, if(channel = 'nixos-unstable', 'z', channel) AS rank FROM ${from} WHERE length(attr) < 250) GROUP BY attr, pname, homepages)
  GROUP BY attr`;

/** Writes the pack anew, and gives the hashes of the keys whose packages have changed. */
export async function indexAttributes(
  generation: Generation,
  writer: DatasetWriter,
  progress: ReportProgress,
): Promise<number[]> {
  const [before, pack] = [generation.pack(ATTRIBUTES), writer.pack(ATTRIBUTES)];
  const byKey = new Map<string, string[]>();
  const hashes = new Set<number>();
  const changed = new Set<number>();
  const isFirst = segmentsOf(generation.manifest, ATTRIBUTES.name).length === 0;
  const markChanged = (packages: NixPackage[]): void =>
    packages.flatMap(keysOfPackage).forEach((key) => changed.add(keyHash(key)));
  const seen = new Set<string>();
  const files = channelFiles(generation.manifest).map(generation.pathOf);
  const batches =
    files.length === 0 ? [] : (await writer.database()).stream<[string, string]>(BY_ATTRIBUTE(parquet(files)));
  for await (const rows of batches) {
    for (const [attribute, json] of rows) {
      progress(seen.add(`attr/${attribute}`).size);
      const ranked = (JSON.parse(json) as (NixPackage & { rank?: string })[]).sort((a, b) =>
        compareText(b.rank ?? "", a.rank ?? ""),
      );
      for (const nix of ranked) nix.rank = undefined;
      const value = JSON.stringify(ranked);
      pack.putPlain(`attr/${attribute}`, value);
      for (const key of new Set(ranked.flatMap(keysOfPackage))) {
        hashes.add(keyHash(key));
        // An attribute's own key names it, so it needs no entry.
        if (!key.startsWith("is/") && !byKey.get(key)?.push(attribute)) byKey.set(key, [attribute]);
      }
      const old = isFirst ? value : before.text(`attr/${attribute}`);
      if (old !== value) markChanged([...ranked, ...(JSON.parse(old ?? "[]") as NixPackage[])]);
    }
  }
  for (const [key, value] of before.entries())
    if (key.startsWith("attr/") && !seen.has(key)) markChanged(JSON.parse(value.toString()) as NixPackage[]);
  for (const [key, attributes] of byKey) if (key.length < 300) pack.putPlain(key, JSON.stringify(attributes.sort()));
  pack.putPlain("hashes", Buffer.from(Uint32Array.from(hashes).sort().buffer));
  return [...changed];
}
