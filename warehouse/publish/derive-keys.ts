// The second step of a publish: everything that the changed records name is derived again.
import type { Store } from "../../buckets/store.js";
import { compareText, sortedSet } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { deriveCve } from "../../features/cves/stored/tables.js";
import { derivePackage } from "../../features/packages/stored/tables.js";
import { withNewFiles } from "../datasets.js";
import { parseLinkKey, readLinks } from "../datasets/links.js";
import { DatasetWriter } from "../datasets/writer.js";
import { Generation } from "../generations/generation.js";
import { FACTS, HISTORY, LINKS, PACKAGES, RECORDS, TIMELINES } from "../packs.js";
import { type ReportProgress, ShardBuilder, type Touch } from "./shard-builder.js";
import { readShardFile } from "./shard-files.js";
import type { PendingGeneration, ShardResult } from "./work.js";

export async function reconcileShard(
  store: Store,
  { manifest, moment, rebuild, addedParts = [] }: PendingGeneration,
  observed: readonly ShardResult[],
  shard: Shard,
  progress: ReportProgress,
): Promise<ShardResult> {
  const touched = new Map<string, Touch[]>();
  for (const file of observed.flatMap((derived) => derived.touched ?? [])) {
    for (const [key, touch] of await readShardFile<Touch>(store, file, shard))
      touched.set(key, [...(touched.get(key) ?? []), touch]);
  }
  const soFar = withNewFiles(
    manifest,
    observed.flatMap(({ additions }) => additions),
  );
  const generation = await Generation.open(store, soFar, [RECORDS, TIMELINES, LINKS, HISTORY, PACKAGES, FACTS]);
  return generation.use(() =>
    DatasetWriter.with(store, moment.generation, (output) => {
      const into = new ShardBuilder(output);
      let done = 0;
      for (const [key, touches] of [...touched].sort(([a], [b]) => compareText(a, b))) {
        progress(done++, touched.size);
        const [kind, name] = parseLinkKey(key);
        const known = readLinks(generation, kind, name);
        const links = sortedSet([...known, ...touches.flatMap(([added]) => added)]);
        if (links.length > known.length) output.pack(LINKS).put(key, JSON.stringify(links));
        if (kind === "cve") deriveCve({ id: name, links, moment, rebuild, addedParts }, generation, into);
        if (kind === "package")
          derivePackage(
            name,
            touches.flatMap(([, updates]) => updates),
            generation,
            into,
          );
      }
      return into.finish();
    }),
  );
}
