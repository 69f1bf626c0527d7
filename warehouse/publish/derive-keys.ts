// The second step of a publish: every key that a changed record names is built again.
import { sortedSet } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { withInputs } from "../datasets/dataset.js";
import { withNewFiles } from "../datasets/files.js";
import { LINKS, parseLinkKey, readPublicLinks } from "../datasets/links.js";
import { SEARCH } from "../search/dataset.js";
import type { DirtyKeyEntry, ShardBuilder } from "./shard-builder.js";
import { type FiledItem, visitShard } from "./shard-files.js";
import { runStep, type StepInput } from "./step.js";
import type { ShardResult } from "./work.js";

/** Adds the new links to a key's list, and gives the key to the builders. */
function deriveKey(build: ShardBuilder, key: string, entries: FiledItem<DirtyKeyEntry>[]): void {
  const [kind, name] = parseLinkKey(key);
  const known = readPublicLinks(build.generation, kind, name);
  const links = sortedSet([...known, ...entries.flatMap(([, [added]]) => added)]);
  if (links.length > known.length) build.writer.pack(LINKS).put(key, JSON.stringify(links));
  build.buildKey(kind, { name, links, updates: entries.flatMap(([, [, updates]]) => updates) });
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
    run(build) {
      const files = firstStep.flatMap(
        ({ touched, confidentialTouched }) => (build.scope === "public" ? touched : confidentialTouched) ?? [],
      );
      return visitShard<DirtyKeyEntry>(
        store,
        { files, shard },
        {
          visit: (key, entries) => deriveKey(build, key, entries),
          afterBatch: () => build.writer.flushIfLarge(),
          progress,
        },
      );
    },
  });
}
