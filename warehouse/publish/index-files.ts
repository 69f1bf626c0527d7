// A step that runs beside the first: indexes the whole files that are new, such as a day's scores.
// An index file is labelled with the key of the file that it indexes.
import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import { type LabelledSegment, type NewFile, withSegments } from "../datasets/files.js";
import type { Builder } from "./builder.js";
import { runStep, type StepInput } from "./step.js";
import type { ShardResult } from "./work.js";

function unindexedFiles(manifest: Manifest, { dataset, files }: Builder): LabelledSegment[] {
  const indexed = segmentsOf(manifest, dataset.name).map(({ label }) => label);
  return files?.wanted(manifest).filter(({ key }) => !indexed.includes(key)) ?? [];
}

export function hasFilesToIndex(manifest: Manifest, builders: readonly Builder[]): boolean {
  return builders.some((builder) => unindexedFiles(manifest, builder).length > 0);
}

/** Drops the index files of files that are no longer wanted. */
export function withoutUnwantedIndexes(manifest: Manifest, builders: readonly Builder[]): Manifest {
  let result = manifest;
  for (const { dataset, files } of builders) {
    if (!files) continue;
    const wanted = files.wanted(manifest).map(({ key }) => key);
    const kept = segmentsOf(manifest, dataset.name).filter(({ label = "" }) => wanted.includes(label));
    result = withSegments(result, dataset, kept);
  }
  return result;
}

/** Returns the newest indexed file of each index, by the index's name. */
export function newestIndexedFiles(
  manifest: Manifest,
  builders: readonly Builder[],
): Record<string, Segment | undefined> {
  const indexers = builders.filter(({ files }) => files);
  return Object.fromEntries(indexers.map(({ dataset, files }) => [dataset.name, files?.wanted(manifest).at(-1)]));
}

export async function indexFiles(input: StepInput): Promise<ShardResult> {
  const { manifest, previousFiles } = input.pending;
  const indexes: NewFile[] = [];
  const result = await runStep(input, {
    manifest,
    reads(builders) {
      const inputs = builders.flatMap(({ dataset, files }) => (files && dataset.inputs) ?? []);
      return inputs.filter(({ kind }) => kind === "pack");
    },
    async run(build) {
      for (const builder of build.builders) {
        const newest = builder.files?.wanted(manifest).at(-1);
        for (const file of unindexedFiles(manifest, builder)) {
          const previous = file.key === newest?.key ? previousFiles?.[builder.dataset.name] : undefined;
          await builder.files?.index(file, previous, build);
          const written = await build.writer.flush();
          indexes.push(...written.map((index) => ({ ...index, label: file.key })));
        }
      }
    },
  });
  return { ...result, additions: indexes };
}
