// The close of a publish: numbers the changes, and creates the generation.
import { STAGED_FILE_USABLE } from "../../buckets/clean-up.js";
import { commitGeneration } from "../../buckets/generations.js";
import type { Manifest, PublishedBatch } from "../../buckets/manifest.js";
import { filesOf } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import type { Change } from "../../domain/changes.js";
import { sum } from "../../domain/lists.js";
import { iso } from "../../domain/time.js";
import { withAdditions } from "../datasets.js";
import { CHANGES } from "../tables/permanent.js";
import type { Derived, Draft, Published } from "./batch.js";
import { planCompaction } from "./compact.js";
import { Output } from "./output.js";

const BATCHES_REMEMBERED = 50;

export function sealed(manifest: Manifest, batch: Omit<PublishedBatch, "generation">): Manifest {
  const batches = [...manifest.batches, { ...batch, generation: manifest.generation }].slice(-BATCHES_REMEMBERED);
  const final = structuredClone({ ...manifest, batches, createdAt: iso(Date.now()) });
  for (const file of filesOf(final)) file.addedIn ??= manifest.generation;
  return final;
}

export function reportOf(manifest: Manifest, id: string, overtaken: string[]): Published {
  const batch = manifest.batches.find((candidate) => candidate.id === id);
  const { generation = manifest.generation, snapshots = 0, changed = {} } = batch ?? {};
  return {
    generation,
    published: batch !== undefined,
    snapshots,
    changed,
    overtaken,
    compactionDue: planCompaction(manifest).length > 0,
  };
}

function addUp(tallies: Record<string, number>[]): Record<string, number> {
  const total: Record<string, number> = {};
  for (const [name, count] of tallies.flatMap((tally) => Object.entries(tally)))
    total[name] = (total[name] ?? 0) + count;
  return total;
}

/** Null when the publish must start over: the number is taken, or the draft is so old that clean-up may have freed it. */
export async function commitPublish(
  store: Store,
  draft: Draft,
  derived: readonly Derived[],
): Promise<Published | null> {
  if (Date.now() - Date.parse(draft.manifest.createdAt) > STAGED_FILE_USABLE) return null;
  const { generation, timestamp, backfilled } = draft.moment;
  let seq = draft.manifest.lastChange;
  const log = await Output.with(store, generation, async (output) => {
    for (const file of derived.flatMap(({ changes }) => changes ?? [])) {
      for (const change of await store.fetchJson<Change[]>(file)) {
        output.table(CHANGES).add({ seq: ++seq, generation, observed_at: timestamp, backfilled, ...change });
      }
    }
    return output.flush();
  });
  const changed = addUp(derived.map(({ observed }) => observed));
  const snapshots = sum(derived.map((shard) => shard.snapshots));
  const manifest = sealed(
    {
      ...withAdditions(draft.manifest, [...derived.flatMap(({ additions }) => additions), ...log]),
      lastChange: seq,
      counts: addUp([draft.manifest.counts, ...derived.map(({ growth }) => growth)]),
      observedAt: snapshots + sum(Object.values(changed)) > 0 ? timestamp : draft.manifest.observedAt,
    },
    { id: draft.id, snapshots, changed },
  );
  return (await commitGeneration(store.bucket, manifest)) ? reportOf(manifest, draft.id, draft.overtaken) : null;
}
