// Adds files to the datasets of a manifest, and picks out the files that count.
import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import { compareText } from "../../domain/common/lists.js";
import type { Dataset } from "./dataset.js";
import type { Schema } from "./schema.js";

/** A file that is in the bucket, and not yet in a generation. */
export interface NewFile extends Omit<Segment, "layer"> {
  dataset: string;
}

export function asSegment({ dataset: _, ...file }: NewFile, layer: number): Segment {
  return { ...file, layer };
}

export function withNewFiles(schema: Schema, manifest: Manifest, files: readonly NewFile[]): Manifest {
  const datasets = { ...manifest.datasets };
  for (const file of files) {
    const stored = datasets[file.dataset] ?? { version: schema.find(file.dataset)?.version ?? 0, segments: [] };
    datasets[file.dataset] = { ...stored, segments: [...stored.segments, asSegment(file, manifest.generation)] };
  }
  return { ...manifest, datasets };
}

/** Returns the manifest with other files in one dataset. */
export function withSegments(manifest: Manifest, { name, version }: Dataset, segments: Segment[]): Manifest {
  return { ...manifest, datasets: { ...manifest.datasets, [name]: { version, segments } } };
}

export type LabelledSegment = Segment & { label: string };

/** Returns the newest file for each label of a table of whole files, in the order of the labels. */
export function filesByLabel(manifest: Manifest, { name }: Dataset): LabelledSegment[] {
  const newest = new Map(segmentsOf(manifest, name).map((segment) => [segment.label ?? "", segment]));
  return [...newest].sort(([a], [b]) => compareText(a, b)).map(([label, segment]) => ({ ...segment, label }));
}

/** In each table that holds only current files, drops the files that were replaced and those of parts that are gone. */
export function withoutReplacedFiles(schema: Schema, manifest: Manifest): Manifest {
  const isPart = ({ label = "" }: Segment): boolean =>
    Object.values(manifest.sources).some(({ parts }) => label in parts);
  let result = manifest;
  for (const table of schema.tables) {
    if (table.wholeFiles !== "current" || !manifest.datasets[table.name]) continue;
    const newest = new Map(segmentsOf(manifest, table.name).map((segment) => [segment.label, segment]));
    result = withSegments(result, table, [...newest.values()].filter(isPart));
  }
  return result;
}
