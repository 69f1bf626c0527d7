// Merges a dataset's small files. Content stays the same, so merging runs beside publishing.
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest, Segment } from "../../buckets/generations/manifest.js";
import { PackStack } from "../../buckets/pack/stack.js";
import type { Store } from "../../buckets/store.js";
import { groupBy, sum } from "../../domain/common/lists.js";
import { type Dataset, definitionOf, isPermanent, type NewFile, outdatedDatasets, segmentOf } from "../datasets.js";
import { DatasetWriter } from "../datasets/writer.js";
import { EPSS } from "../ledger/datasets.js";
import { EPSS_INDEX, SEARCH } from "../packs.js";
import { mergeSearchSegments, stackSegments } from "../search/layers.js";
import { SearchSegment } from "../search/segment.js";
import { parquet } from "../sql/database.js";
import { currentRows } from "../sql/views.js";
import { writeParquet } from "../sql/writer.js";
import { CHANNEL_PACKAGES } from "../tables/pkgset.js";
import type { ReportProgress } from "./shard-builder.js";
import type { Compaction } from "./work.js";

export const DUE_AT_LAYERS = 6;
/** A tier joins a merge while it is at most this many times the size of the smaller ones together. */
const GROWTH = 2;
const MAX_MERGED_BYTES = 1 << 30;
/** Permanent files have nothing to shed, so large ones are left alone. */
const SETTLED_BYTES = 128 << 20;

interface Merge {
  definition: Dataset;
  segments: Segment[];
  /** Nothing older lies beneath it. */
  isBase: boolean;
}

const bytesOf = (segments: Segment[]): number => sum(segments.map(({ bytes }) => bytes));

/** Sizes grow geometrically, so a row is rewritten a logarithmic number of times and a large base rarely. */
export function planCompaction(manifest: Manifest, dueAt = DUE_AT_LAYERS): Merge[] {
  if (outdatedDatasets(manifest).length > 0) return [];
  return Object.entries(manifest.datasets).flatMap(([name, { segments: all }]) => {
    const definition = definitionOf(name);
    if (!definition || definition === EPSS || definition === EPSS_INDEX || definition === CHANNEL_PACKAGES) return [];
    const unordered = isPermanent(definition);
    const open = unordered ? all.filter(({ bytes }) => bytes < SETTLED_BYTES) : all;
    const layers = [...groupBy(open, ({ layer }) => layer).values()];
    if (layers.length < dueAt) return [];
    const tiers = unordered ? open.toSorted((a, b) => b.bytes - a.bytes).map((segment) => [segment]) : layers;
    // Enough of the smallest tiers to no longer be due, however their sizes lie.
    let segments = tiers.splice(-Math.max(2, layers.length - dueAt + 2)).flat();
    for (let tier = tiers.pop(); tier; tier = tiers.pop()) {
      if (bytesOf(tier) > GROWTH * bytesOf(segments) || bytesOf([...tier, ...segments]) > MAX_MERGED_BYTES) break;
      segments = [...tier, ...segments];
    }
    return [{ definition, segments, isBase: segments.length === all.length }];
  });
}

export async function mergeSegments(
  store: Store,
  progress: ReportProgress,
  dueAt?: number,
): Promise<Compaction["merges"]> {
  const manifest = await readLatestManifest(store.bucket);
  const planned = planCompaction(manifest, dueAt);
  const merges: Compaction["merges"] = [];
  for (const merge of planned) {
    progress(merges.length, planned.length);
    const merged = await DatasetWriter.with(store, manifest.generation, (output) => mergeOne(output, merge));
    merges.push({ dataset: merge.definition.name, replaced: merge.segments.map(({ key }) => key), merged });
  }
  return merges;
}

async function mergeOne(output: DatasetWriter, { definition, segments, isBase }: Merge): Promise<NewFile | null> {
  const paths = new Map<string, string>();
  // Checked, because the merged file gets a fresh hash that would vouch for any damage taken over.
  for (const segment of segments) paths.set(segment.key, await output.store.fetchChecked(segment));
  if (definition === SEARCH) {
    const stack = stackSegments(
      segments.map(({ key, layer }) => ({ layer, segment: new SearchSegment(paths.get(key) ?? "") })),
    );
    mergeSearchSegments(stack, isBase ? "drop" : "keep", output.pack(SEARCH));
    return (await output.flush())[0] ?? null;
  }
  if (definition.kind === "pack") {
    const stack = new PackStack([...paths.values()]);
    try {
      stack.mergeInto(output.pack(definition), isBase ? "drop" : "keep");
    } finally {
      stack.close();
    }
    return (await output.flush())[0] ?? null;
  }
  const database = await output.database();
  const path = output.scratch();
  const rows = currentRows(definition, segments, ({ key }) => paths.get(key) ?? "");
  const alive = isBase && definition.owner !== undefined ? " WHERE NOT _gone" : "";
  await writeParquet(database, definition, `SELECT * FROM (${rows})${alive}`, path);
  const [written] = await database.rows<{ rows: number }>(`SELECT count(*)::DOUBLE AS rows FROM ${parquet([path])}`);
  return written?.rows ? output.keep(definition, path, written.rows) : null;
}

/** Applies the merges whose files are all still there. Returns its argument when there is none. */
export function withMerges(manifest: Manifest, { merges }: Compaction): Manifest {
  return merges.reduce((current, { dataset, replaced, merged }) => {
    const { version = 0, segments = [] } = current.datasets[dataset] ?? {};
    const gone = segments.filter(({ key }) => replaced.includes(key));
    const newest = gone.at(-1);
    if (!newest || gone.length < replaced.length) return current;
    const substitute = merged ? [segmentOf(merged, newest.layer)] : [];
    const kept = segments.flatMap((segment) =>
      segment === newest ? substitute : gone.includes(segment) ? [] : [segment],
    );
    return { ...current, datasets: { ...current.datasets, [dataset]: { version, segments: kept } } };
  }, manifest);
}
