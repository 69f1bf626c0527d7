// Merges a dataset's small files. The content stays the same, so merging runs beside publishing.
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest, Segment } from "../../buckets/generations/manifest.js";
import { PackStack } from "../../buckets/pack/stack.js";
import { publicName } from "../datasets/confidential.js";
import type { PackDataset, TableDataset } from "../datasets/dataset.js";
import { asSegment, type NewFile } from "../datasets/files.js";
import type { DatasetStore } from "../datasets/schema.js";
import { DatasetWriter, type ReportProgress } from "../datasets/writer.js";
import { SEARCH } from "../search/dataset.js";
import { mergeSearchSegments, stackSegments } from "../search/layers.js";
import { SearchSegment } from "../search/segment.js";
import { parquet } from "../sql/database.js";
import { currentRows } from "../sql/views.js";
import { writeParquet } from "../sql/writer.js";
import { type Merge, planCompaction } from "./plan-compaction.js";
import type { Compaction } from "./work.js";

type LocalSegment = Segment & { path: string };

async function mergeSearchIndex(writer: DatasetWriter, dataset: PackDataset, files: LocalSegment[], isBase: boolean) {
  const stack = stackSegments(files.map(({ path, layer }) => ({ layer, segment: new SearchSegment(path) })));
  mergeSearchSegments(stack, isBase ? "drop" : "keep", writer.pack(dataset));
  const [merged = null] = await writer.flush();
  return merged;
}

async function mergePacks(writer: DatasetWriter, dataset: PackDataset, files: LocalSegment[], isBase: boolean) {
  const stack = new PackStack(files.map(({ path }) => path));
  try {
    stack.mergeInto(writer.pack(dataset), isBase ? "drop" : "keep");
  } finally {
    stack.close();
  }
  const [merged = null] = await writer.flush();
  return merged;
}

async function mergeTables(writer: DatasetWriter, table: TableDataset, files: LocalSegment[], isBase: boolean) {
  const paths = new Map(files.map(({ key, path }) => [key, path]));
  const rows = currentRows(table, files, ({ key }) => paths.get(key) ?? "");
  const withoutRemoved = isBase && table.owner !== undefined ? " WHERE NOT _gone" : "";
  const path = writer.scratch();
  await writeParquet(await writer.database(), table, `SELECT * FROM (${rows})${withoutRemoved}`, path);
  const [written] = await writer.query<{ rows: number }>(`SELECT count(*)::DOUBLE AS rows FROM ${parquet([path])}`);
  return written?.rows ? writer.keep(table, path, written.rows) : null;
}

/** Writes the one file that replaces several. Returns null if nothing is left of their content. */
async function mergeFiles(writer: DatasetWriter, { dataset, segments, isBase }: Merge): Promise<NewFile | null> {
  const files: LocalSegment[] = [];
  // Each file is checked, because the merged file gets a fresh hash that would vouch for any damage taken over.
  for (const segment of segments) files.push({ ...segment, path: await writer.store.fetchChecked(segment) });
  if (dataset.kind === "table") return mergeTables(writer, dataset, files, isBase);
  const isSearchIndex = publicName(dataset.name) === SEARCH.name;
  return (isSearchIndex ? mergeSearchIndex : mergePacks)(writer, dataset, files, isBase);
}

/** Writes the merged files of every dataset that is due. A publish then swaps them in. */
export async function mergeSegments(
  store: DatasetStore,
  progress: ReportProgress,
  dueAt?: number,
): Promise<Compaction["merges"]> {
  const manifest = await readLatestManifest(store.bucket);
  const planned = planCompaction(store.schema, manifest, dueAt);
  const merges: Compaction["merges"] = [];
  for (const merge of planned) {
    progress(merges.length, planned.length);
    const merged = await DatasetWriter.with(store, { layer: manifest.generation }, (writer) =>
      mergeFiles(writer, merge),
    );
    merges.push({ dataset: merge.dataset.name, replaced: merge.segments.map(({ key }) => key), merged });
  }
  return merges;
}

/** Swaps in each merged file whose originals are all still there. Returns `manifest` itself if there is none. */
export function withMerges(manifest: Manifest, { merges }: Compaction): Manifest {
  let result = manifest;
  for (const { dataset, replaced, merged } of merges) {
    const stored = result.datasets[dataset];
    const originals = stored?.segments.filter(({ key }) => replaced.includes(key)) ?? [];
    const newest = originals.at(-1);
    if (!stored || !newest || originals.length < replaced.length) continue;
    // The merged file takes the place of the newest original, so that later files still replace its rows.
    const segments = stored.segments.flatMap((segment) => {
      if (segment === newest) return merged ? [asSegment(merged, newest.layer)] : [];
      return originals.includes(segment) ? [] : [segment];
    });
    result = { ...result, datasets: { ...result.datasets, [dataset]: { ...stored, segments } } };
  }
  return result;
}
