import { type Manifest, type Segment, segmentsOf } from "../buckets/generations/manifest.js";
import { NotLoaded } from "../domain/common/errors.js";
import { AUDIT, CHANGES, EPSS, isAuditBucket, OBSERVATIONS } from "./ledger/datasets.js";
import { type PackDataset, PACKS } from "./packs.js";
import type { TableDataset } from "./tables/definition.js";
import { ADVISORIES, ADVISORY_PACKAGES, CVE_SCORES, CVES, CWE, KEV } from "./tables/derived.js";
import { CHANNEL_PACKAGES, CVE_KEYS, MAPPINGS, NAME_MATCHES } from "./tables/pkgset.js";
import { EXPLOITS, TRACKER_ISSUES } from "./tables/signals.js";

export type Dataset = PackDataset | TableDataset;

export const TABLES: readonly TableDataset[] = [
  CVES,
  CVE_SCORES,
  ADVISORIES,
  ADVISORY_PACKAGES,
  KEV,
  CWE,
  EXPLOITS,
  TRACKER_ISSUES,
  CHANNEL_PACKAGES,
  MAPPINGS,
  NAME_MATCHES,
  EPSS,
  AUDIT,
  CHANGES,
  OBSERVATIONS,
];

const DEFINITIONS: readonly Dataset[] = [...PACKS, ...TABLES, CVE_KEYS];

export function definitionOf(dataset: string): Dataset | undefined {
  return isAuditBucket(dataset) ? { ...AUDIT, name: dataset } : DEFINITIONS.find(({ name }) => name === dataset);
}

export function isPermanent(definition: Dataset): boolean {
  return definition.kind === "pack" ? definition.permanent === true : definition.owner === undefined;
}

const DERIVED = DEFINITIONS.filter((definition) => !isPermanent(definition));

/** The derived datasets that another release wrote, or did not write. */
export function outdatedDatasets(manifest: Manifest): string[] {
  if (manifest.generation === 0) return [];
  return DERIVED.filter(({ name, version }) => manifest.datasets[name]?.version !== version).map(({ name }) => name);
}

/** Refuses a store whose derived data a later release wrote. Deriving it again here would take it back for every server. */
export function refuseNewerData(manifest: Manifest): void {
  const newer = DEFINITIONS.filter(({ name, version }) => (manifest.datasets[name]?.version ?? 0) > version);
  if (newer.length > 0)
    throw new NotLoaded(
      `A later release wrote this store's ${newer.map(({ name }) => name).join(", ")}. Upgrade Vulnlake.`,
    );
}

/** Empties the derived datasets. One that this release does not know stays as it is, since it may be permanent. */
export function withoutDerived(manifest: Manifest): Manifest {
  const datasets = { ...manifest.datasets };
  for (const { name, version } of DERIVED) datasets[name] = { version, segments: [] };
  // Mapping starts over, and still has to know which CVEs it had announced.
  const { map, mapBeforeRebuild } = manifest.followers;
  return { ...manifest, datasets, followers: { mapBeforeRebuild: map ?? mapBeforeRebuild } };
}

/** A file that is in the bucket, and not yet in a generation. */
export interface NewFile extends Omit<Segment, "layer"> {
  dataset: string;
}

export function segmentOf({ dataset: _, ...file }: NewFile, layer: number): Segment {
  return { ...file, layer };
}

export function withNewFiles(manifest: Manifest, additions: readonly NewFile[]): Manifest {
  const datasets = { ...manifest.datasets };
  for (const addition of additions) {
    const { dataset } = addition;
    const { version, segments } = datasets[dataset] ?? { version: definitionOf(dataset)?.version ?? 0, segments: [] };
    datasets[dataset] = { version, segments: [...segments, segmentOf(addition, manifest.generation)] };
  }
  return { ...manifest, datasets };
}

/** The file that counts for each EPSS day, oldest day first. */
export function epssDays(manifest: Manifest): (Segment & { label: string })[] {
  const byDay = new Map(manifest.datasets[EPSS.name]?.segments.map((segment) => [segment.label ?? "", segment]));
  return [...byDay].sort(([a], [b]) => (a < b ? -1 : 1)).map(([label, segment]) => ({ ...segment, label }));
}

/** Keeps each channel's newest file of packages, and none of a retired channel. */
export function withCurrentChannels(manifest: Manifest): Manifest {
  const dataset = manifest.datasets[CHANNEL_PACKAGES.name];
  if (!dataset) return manifest;
  const newest = new Map(dataset.segments.map((segment) => [segment.label, segment]));
  const segments = [...newest.values()].filter(({ label = "" }) => manifest.sources.pkgset?.parts[label]);
  return { ...manifest, datasets: { ...manifest.datasets, [CHANNEL_PACKAGES.name]: { ...dataset, segments } } };
}

/** The generation of the newest observation. After an import it is the exporting store's number, as in the timelines. */
export function lastObservedIn(manifest: Manifest): number {
  return Math.max(0, ...segmentsOf(manifest, OBSERVATIONS.name).map(({ layer }) => layer));
}
