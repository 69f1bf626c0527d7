// Works out what another release left that this one must derive again, and nothing more.
import type { Manifest, StoredDataset } from "../../buckets/generations/manifest.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { SOURCES } from "../../sources/registry.js";
import type { Source } from "../../sources/source.js";
import { collectionName } from "../ledger/address.js";
import { confidentialName } from "./confidential.js";
import type { Dataset } from "./dataset.js";
import type { Schema } from "./schema.js";

/** Returns the derived datasets that this release cannot read, because another one wrote them or none did. */
export function outdatedDatasets(schema: Schema, manifest: Manifest): Dataset[] {
  if (manifest.generation === 0) return [];
  return schema.derived.filter(({ name, version, optional }) => {
    if (optional && !(name in manifest.datasets)) return false;
    const confidentialVersion = manifest.datasets[confidentialName(name)]?.version ?? version;
    return manifest.datasets[name]?.version !== version || confidentialVersion !== version;
  });
}

const parserVersionIn = ({ parsers }: Manifest, source: string): number => parsers?.[source] ?? 1;

/** Returns the loaded sources whose records were read by an older parser. What was derived from them stays readable. */
export function sourcesToReadAgain(manifest: Manifest): Source[] {
  const hasRecords = (name: string): boolean =>
    name in manifest.counts || collectionName(name, "quarantined") in manifest.counts;
  return SOURCES.filter(
    ({ name, parserVersion }) => hasRecords(name) && parserVersionIn(manifest, name) < parserVersion,
  );
}

/** Names everything that calls for a rebuild: outdated datasets, and sources that have a newer parser. */
export function pendingUpgrades(schema: Schema, manifest: Manifest): string[] {
  return [...outdatedDatasets(schema, manifest), ...sourcesToReadAgain(manifest)].map(({ name }) => name);
}

/** Throws for a store that a later release derived. Deriving it again here would take it back for every server. */
export function refuseNewerData({ parts }: Schema, manifest: Manifest): void {
  const newer = [
    ...parts.datasets.filter(({ name, version }) => (manifest.datasets[name]?.version ?? 0) > version),
    ...SOURCES.filter(({ name, parserVersion }) => parserVersionIn(manifest, name) > parserVersion),
  ];
  if (newer.length === 0) return;
  const names = newer.map(({ name }) => name).join(", ");
  throw new NotLoaded(`A later release wrote this store's ${names}. Upgrade Vulnlake.`);
}

/** Returns some derived datasets together with all those that are built from them, directly or not. */
export function withDependents(schema: Schema, changed: readonly Dataset[]): Dataset[] {
  const dependsOnChange = (dataset: Dataset): boolean =>
    changed.includes(dataset) || (dataset.inputs ?? []).some(dependsOnChange);
  return schema.derived.filter(dependsOnChange);
}

/** Returns the manifest with some derived datasets emptied, and at this release's version. */
export function withEmptied(manifest: Manifest, emptied: readonly Dataset[]): Manifest {
  const confidentialNames = emptied.map(({ name }) => confidentialName(name));
  const datasets = Object.fromEntries(
    Object.entries(manifest.datasets).filter(([name]) => !confidentialNames.includes(name)),
  );
  for (const { name, version } of emptied) datasets[name] = { version, segments: [] };
  return { ...manifest, datasets };
}

/** Returns the lowest format that describes a manifest's datasets. */
export function formatOf(schema: Schema, { format, datasets }: Manifest): number {
  return Math.max(format, ...Object.keys(datasets).map((name) => schema.find(name)?.format ?? format));
}

/** Records that the derived data now reflects this release's parsers. */
export function withCurrentParsers(manifest: Manifest): Manifest {
  const raised = SOURCES.filter(({ parserVersion }) => parserVersion > 1);
  return { ...manifest, parsers: Object.fromEntries(raised.map(({ name, parserVersion }) => [name, parserVersion])) };
}

/**
 * Marks each dataset as permanent or derived, for releases that do not know it. Drops a derived one that this release
 * does not know, since nothing would keep it up to date. Any other unknown dataset is kept.
 */
export function withPermanenceMarked(schema: Schema, manifest: Manifest): Manifest {
  const datasets = Object.entries(manifest.datasets).flatMap(([name, stored]): [string, StoredDataset][] => {
    const dataset = schema.find(name);
    if (dataset) return [[name, { ...stored, permanent: dataset.permanent === true }]];
    return stored.permanent === false ? [] : [[name, stored]];
  });
  return { ...manifest, datasets: Object.fromEntries(datasets) };
}
