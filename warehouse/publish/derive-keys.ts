// The second step of a publish: every key that a changed record names is built again.
import { compareText, sortedSet } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { withInputs } from "../datasets/dataset.js";
import { withNewFiles } from "../datasets/files.js";
import { LINKS, parseLinkKey, readPublicLinks } from "../datasets/links.js";
import { SEARCH } from "../search/dataset.js";
import type { DirtyKeyEntry, ShardBuilder } from "./shard-builder.js";
import { readShardFile } from "./shard-files.js";
import { runStep, type StepInput } from "./step.js";
import type { ShardResult } from "./work.js";

/** Reads one shard's dirty keys from the files of the first step, in the order of the keys. */
async function readDirtyKeys({ writer, scope }: ShardBuilder, firstStep: readonly ShardResult[], shard: Shard) {
  const dirty = new Map<string, DirtyKeyEntry[]>();
  const files = firstStep.flatMap((result) => (scope === "public" ? result.touched : result.confidentialTouched) ?? []);
  for (const file of files) {
    for (const [key, entry] of await readShardFile<DirtyKeyEntry>(writer.store, file, shard))
      dirty.set(key, [...(dirty.get(key) ?? []), entry]);
  }
  return [...dirty].sort(([a], [b]) => compareText(a, b));
}

/** Adds the new links to a key's list, and gives the key to the builders. */
function deriveKey(build: ShardBuilder, key: string, entries: DirtyKeyEntry[]): void {
  const [kind, name] = parseLinkKey(key);
  const known = readPublicLinks(build.generation, kind, name);
  const links = sortedSet([...known, ...entries.flatMap(([added]) => added)]);
  if (links.length > known.length) build.writer.pack(LINKS).put(key, JSON.stringify(links));
  build.buildKey(kind, { name, links, updates: entries.flatMap(([, updates]) => updates) });
}

export function deriveKeysShard(
  input: StepInput,
  firstStep: readonly ShardResult[],
  shard: Shard,
): Promise<ShardResult> {
  const { store, pending, progress } = input;
  return runStep(input, {
    manifest: withNewFiles(
      store.schema,
      pending.manifest,
      firstStep.flatMap(({ additions }) => additions),
    ),
    reads(builders) {
      const builtByKey = builders.filter(({ keys }) => keys).map(({ dataset }) => dataset);
      // Builders look values up in packs. Tables and the search index are only written.
      return withInputs([LINKS, ...builtByKey]).filter((dataset) => dataset.kind === "pack" && dataset !== SEARCH);
    },
    async run(build) {
      const dirty = await readDirtyKeys(build, firstStep, shard);
      for (const [done, [key, entries]] of dirty.entries()) {
        progress(done, dirty.length);
        deriveKey(build, key, entries);
      }
    },
  });
}
