// The close of a publish: numbers the changes, and creates the generation.
import { commitManifest } from "../../buckets/generations/generations.js";
import { filesOf, type Manifest, type PublishedBatch } from "../../buckets/generations/manifest.js";
import { STAGED_FILE_USABLE } from "../../buckets/maintenance/clean-up.js";
import type { Store } from "../../buckets/store.js";
import { sum } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { Change } from "../../domain/ingest/changes.js";
import { withNewFiles } from "../datasets.js";
import { DatasetWriter } from "../datasets/writer.js";
import { CHANGES } from "../ledger/datasets.js";
import { planCompaction } from "./compact.js";
import type { PendingGeneration, PublishReport, ShardResult } from "./work.js";

const BATCHES_REMEMBERED = 50;

export function finishManifest(manifest: Manifest, batch: Omit<PublishedBatch, "generation">): Manifest {
  const batches = [...manifest.batches, { ...batch, generation: manifest.generation }].slice(-BATCHES_REMEMBERED);
  const final = structuredClone({ ...manifest, batches, createdAt: iso(Date.now()) });
  for (const file of filesOf(final)) file.addedIn ??= manifest.generation;
  return final;
}

export function publishReport(manifest: Manifest, id: string, overtaken: string[]): PublishReport {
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
  draft: PendingGeneration,
  derived: readonly ShardResult[],
): Promise<PublishReport | null> {
  if (Date.now() - Date.parse(draft.manifest.createdAt) > STAGED_FILE_USABLE) return null;
  const { generation, timestamp, backfilled } = draft.moment;
  let seq = draft.manifest.lastChange;
  const log = await DatasetWriter.with(store, generation, async (output) => {
    for (const file of derived.flatMap(({ changes }) => changes ?? [])) {
      for (const change of await store.fetchJson<Change[]>(file)) {
        output.table(CHANGES).add({ seq: ++seq, generation, observed_at: timestamp, backfilled, ...change });
      }
    }
    return output.flush();
  });
  const changed = addUp(derived.map(({ observed }) => observed));
  const snapshots = sum(derived.map((shard) => shard.snapshots));
  const manifest = finishManifest(
    {
      ...withNewFiles(draft.manifest, [...derived.flatMap(({ additions }) => additions), ...log]),
      lastChange: seq,
      counts: addUp([draft.manifest.counts, ...derived.map(({ growth }) => growth)]),
      observedAt: snapshots + sum(Object.values(changed)) > 0 ? timestamp : draft.manifest.observedAt,
    },
    { id: draft.id, snapshots, changed },
  );
  return (await commitManifest(store.bucket, manifest)) ? publishReport(manifest, draft.id, draft.overtaken) : null;
}
