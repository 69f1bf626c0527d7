// What confidential sources say is stored in datasets of its own, `confidential_NAME`, beside the public ones. Nothing
// public is derived from it. So leaving those datasets out of a manifest leaves no trace of it, as an export must.
import type { Manifest, StoredDataset } from "../../buckets/generations/manifest.js";
import { latest } from "../../domain/common/time.js";
import { SOURCES } from "../../sources/registry.js";

export type Scope = "public" | "confidential";

const PREFIX = "confidential_";

export const confidentialName = (dataset: string): string => PREFIX + dataset;

/** Returns the name of the public dataset that a name stands beside, or the name itself. */
export const publicName = (dataset: string): string =>
  dataset.startsWith(PREFIX) ? dataset.slice(PREFIX.length) : dataset;

/** Returns the scope of a source, or of a key in a manifest's counts, which starts with a source's name. */
export function scopeOfSource(name: string): Scope {
  const [source] = name.split(".");
  return SOURCES.some(({ name, confidential }) => confidential && name === source) ? "confidential" : "public";
}

const scopeOfDataset = (name: string): Scope => (name.startsWith(PREFIX) ? "confidential" : "public");

function only<T>(scope: Scope, byName: Record<string, T>, scopeOf: (name: string) => Scope): Record<string, T> {
  return Object.fromEntries(Object.entries(byName).filter(([name]) => scopeOf(name) === scope));
}

export function hasConfidentialData({ datasets, sources }: Manifest): boolean {
  const scopes = [...Object.keys(datasets).map(scopeOfDataset), ...Object.keys(sources).map(scopeOfSource)];
  return scopes.includes("confidential");
}

/** Returns the manifest as it would be if the store had no confidential source. */
export function withoutConfidential(manifest: Manifest): Manifest {
  if (!hasConfidentialData(manifest)) return manifest;
  return {
    ...manifest,
    datasets: only("public", manifest.datasets, scopeOfDataset),
    sources: only("public", manifest.sources, scopeOfSource),
    counts: only("public", manifest.counts, scopeOfSource),
    parsers: only("public", manifest.parsers ?? {}, scopeOfSource),
    batches: manifest.batches.map((batch) => ({ ...batch, changed: only("public", batch.changed, scopeOfSource) })),
  };
}

/** Returns `manifest` with the confidential data of `holder` added, so that an import does not lose it. */
export function withConfidentialFrom(manifest: Manifest, holder: Manifest): Manifest {
  if (!hasConfidentialData(holder)) return manifest;
  return {
    ...manifest,
    observedAt: latest([manifest.observedAt, holder.observedAt]),
    datasets: { ...manifest.datasets, ...only("confidential", holder.datasets, scopeOfDataset) },
    sources: { ...manifest.sources, ...only("confidential", holder.sources, scopeOfSource) },
    counts: { ...manifest.counts, ...only("confidential", holder.counts, scopeOfSource) },
    parsers: { ...manifest.parsers, ...only("confidential", holder.parsers ?? {}, scopeOfSource) },
  };
}

/** Returns the manifest that a builder of one scope reads, in which each dataset has only that scope's files. */
export function manifestOfScope(manifest: Manifest, scope: Scope): Manifest {
  if (scope === "public") return withoutConfidential(manifest);
  const datasets = Object.entries(manifest.datasets).map(([storedName, stored]): [string, StoredDataset] => {
    const name = publicName(storedName);
    return [name, manifest.datasets[confidentialName(name)] ?? { ...stored, segments: [] }];
  });
  return { ...manifest, datasets: Object.fromEntries(datasets) };
}
