// The `attributes` pack: `attr/NAME` gives an attribute's packages, and a key of `keysOfPackage` gives the attributes that have it.
import { segmentsOf, type Manifest, type Segment } from "../../buckets/manifest.js";
import { keyHash } from "../../buckets/pack/format.js";
import { compareText } from "../../domain/lists.js";
import { nameKey } from "../../domain/pkgset/names.js";
import type { NixPackage } from "../../domain/pkgset/packages.js";
import { keysOfPackage } from "../../domain/pkgset/profile.js";
import type { Progress } from "../derive/derivation.js";
import type { Output } from "../derive/output.js";
import { ATTRIBUTES } from "../packs.js";
import type { Snapshot } from "../snapshot.js";
import { parquet } from "../tables/database.js";
import { CHANNEL_PACKAGES } from "../tables/pkgset.js";

/** The file that counts for each channel. */
export function channelFiles(manifest: Manifest): Segment[] {
  return segmentsOf(manifest, CHANNEL_PACKAGES.name);
}

export function packagesOfAttribute(snapshot: Snapshot, attribute: string): NixPackage[] {
  return (snapshot.pack(ATTRIBUTES).json(`attr/${attribute.slice(0, 300)}`) ?? []) as NixPackage[];
}

/** The attribute of that name, else the top-level one that has it as its package name. */
export function resolveAttribute(snapshot: Snapshot, name: string): NixPackage[] {
  const exact = packagesOfAttribute(snapshot, name);
  if (exact.length > 0) return exact;
  const namesakes = attributesWithKey(snapshot, nameKey(name)).filter((attribute) => !attribute.includes("."));
  return (
    namesakes
      .map((attribute) => packagesOfAttribute(snapshot, attribute))
      .find((packages) => packages[0]?.pname === name) ?? []
  );
}

export function attributesWithKey(snapshot: Snapshot, key: string): string[] {
  if (key.startsWith("is/")) return [key.slice("is/".length)];
  return (snapshot.pack(ATTRIBUTES).json(key.slice(0, 300)) ?? []) as string[];
}

/** Channels that agree on what the project is share one entry. Unstable comes first, then the newest series. */
const BY_ATTRIBUTE = (from: string): string => `
  SELECT attr, to_json(list(package))::VARCHAR AS packages FROM (
    SELECT attr, {attr: attr, pname: pname, description: arg_max(description, rank), homepages: homepages, links: arg_max(links, rank), cpe: max(cpe),
      maintainers: arg_max(maintainers, rank), rank: max(rank), channels: list_sort(list({channel: channel, version: version, knownVulnerabilities: known_vulnerabilities}))} AS package
    FROM (SELECT *, if(channel = 'nixos-unstable', 'z', channel) AS rank FROM ${from} WHERE length(attr) < 250) GROUP BY attr, pname, homepages)
  GROUP BY attr`;

/** Writes the pack anew, and gives the hashes of the keys whose packages have changed. */
export async function indexAttributes(snapshot: Snapshot, output: Output, progress: Progress): Promise<number[]> {
  const [before, pack] = [snapshot.pack(ATTRIBUTES), output.pack(ATTRIBUTES)];
  const byKey = new Map<string, string[]>();
  const hashes = new Set<number>();
  const changed = new Set<number>();
  const isFirst = segmentsOf(snapshot.manifest, ATTRIBUTES.name).length === 0;
  const markChanged = (packages: NixPackage[]): void =>
    packages.flatMap(keysOfPackage).forEach((key) => changed.add(keyHash(key)));
  const seen = new Set<string>();
  const files = channelFiles(snapshot.manifest).map(snapshot.pathOf);
  const batches =
    files.length === 0 ? [] : (await output.database()).stream<[string, string]>(BY_ATTRIBUTE(parquet(files)));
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
