// The close of a publish: numbers the changes, and creates the generation.
import { commitManifest } from "../../buckets/generations/generations.js";
import { filesOf, type Manifest, type PublishedBatch } from "../../buckets/generations/manifest.js";
import { STAGED_FILE_USABLE } from "../../buckets/maintenance/clean-up.js";
import { sum } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { Change } from "../../domain/ingest/changes.js";
import { withNewFiles } from "../datasets/files.js";
import type { DatasetStore, Schema } from "../datasets/schema.js";
import { formatOf, withPermanenceMarked } from "../datasets/upgrade.js";
import { DatasetWriter } from "../datasets/writer.js";
import { CHANGES } from "../ledger/datasets.js";
import { planCompaction } from "./plan-compaction.js";
import type { PendingGeneration, PublishReport, ShardResult } from "./work.js";

const BATCHES_REMEMBERED = 50;

/** Completes a manifest for its commit: notes the batch, the time, and the generation that added each new file. */
export function finishManifest(
  schema: Schema,
  manifest: Manifest,
  batch: Omit<PublishedBatch, "generation">,
): Manifest {
  const batches = [...manifest.batches, { ...batch, generation: manifest.generation }].slice(-BATCHES_REMEMBERED);
  const format = formatOf(schema, manifest);
  const final = structuredClone({
    ...withPermanenceMarked(schema, manifest),
    format,
    batches,
    createdAt: iso(Date.now()),
  });
  for (const file of filesOf(final)) file.addedIn ??= manifest.generation;
  return final;
}

/** Reports what the request with this id did, as far as a manifest tells. */
export function publishReport(schema: Schema, manifest: Manifest, id: string, overtaken: string[]): PublishReport {
  const batch = manifest.batches.find((candidate) => candidate.id === id);
  const { generation = manifest.generation, snapshots = 0, changed = {} } = batch ?? {};
  const compactionDue = planCompaction(schema, manifest).length > 0;
  return { generation, published: batch !== undefined, snapshots, changed, overtaken, compactionDue };
}

function addUp(tallies: Record<string, number>[]): Record<string, number> {
  const total: Record<string, number> = {};
  for (const [name, count] of tallies.flatMap((tally) => Object.entries(tally)))
    total[name] = (total[name] ?? 0) + count;
  return total;
}

/** Writes the shards' events to the change log, numbered on from the manifest's last. */
function writeChangeLog(store: DatasetStore, { manifest, moment }: PendingGeneration, results: readonly ShardResult[]) {
  const { generation, timestamp, backfilled } = moment;
  return DatasetWriter.with(store, { layer: generation }, async (writer) => {
    let seq = manifest.lastChange;
    for (const file of results.flatMap(({ changes }) => changes ?? [])) {
      for (const change of await store.fetchJson<Change[]>(file))
        writer.table(CHANGES).add({ seq: ++seq, generation, observed_at: timestamp, backfilled, ...change });
      await writer.flushIfLarge();
    }
    return { files: await writer.flush(), lastChange: seq };
  });
}

/**
 * Creates the generation. Returns null when the publish must start over: another publisher took the number, or the
 * work is so old that clean-up may have removed its files.
 */
export async function commitPublish(
  store: DatasetStore,
  pending: PendingGeneration,
  results: readonly ShardResult[],
): Promise<PublishReport | null> {
  if (Date.now() - Date.parse(pending.manifest.createdAt) > STAGED_FILE_USABLE) return null;
  const { schema, bucket } = store;
  const log = await writeChangeLog(store, pending, results);
  const changed = addUp(results.map(({ observed }) => observed));
  const snapshots = sum(results.map((result) => result.snapshots));
  const hasObserved = snapshots + sum(Object.values(changed)) > 0;
  const built = {
    ...withNewFiles(schema, pending.manifest, [...results.flatMap(({ additions }) => additions), ...log.files]),
    lastChange: log.lastChange,
    counts: addUp([pending.manifest.counts, ...results.map(({ growth }) => growth)]),
    observedAt: hasObserved ? pending.moment.timestamp : pending.manifest.observedAt,
  };
  const manifest = finishManifest(schema, built, { id: pending.id, snapshots, changed });
  const isCommitted = await commitManifest(bucket, manifest);
  return isCommitted ? publishReport(schema, manifest, pending.id, pending.overtaken) : null;
}
