// The opening of a publish: works out the next manifest, and whether anything must be built for it.
import { commitManifest, readLatestManifest } from "../../buckets/generations/generations.js";
import type { FileRef, Manifest } from "../../buckets/generations/manifest.js";
import { STAGING } from "../../buckets/storage/keys.js";
import { NotBuilt, NotLoaded } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { shardCount } from "../../domain/ingest/shards.js";
import { outdatedMessage } from "../datasets/outdated-message.js";
import type { DatasetStore } from "../datasets/schema.js";
import { pendingUpgrades, refuseNewerData, withEmptied } from "../datasets/upgrade.js";
import { withClockCorrected } from "../ledger/clock.js";
import type { Builder } from "./builder.js";
import { commitPublish, finishManifest, publishReport } from "./commit.js";
import { withMerges } from "./compact.js";
import { hasFilesToIndex, newestIndexedFiles, withoutUnwantedIndexes } from "./index-files.js";
import { planBatch } from "./plan-batch.js";
import { planRebuild } from "./plan-rebuild.js";
import { planResults } from "./results.js";
import { isWorthRecording } from "./source-state.js";
import type {
  Batch,
  Compaction,
  FollowerResults,
  PublishPlan,
  PublishReport,
  PublishRequest,
  Rebuild,
} from "./work.js";

/** Either the publish is over, or its steps are still to run on the pending generation in `file`. */
export type Prepared = { done: PublishReport } | { file: FileRef; shards: number; hasFilesToIndex: boolean };

/** Keeps a shard short, and gives a second core work early. */
const RECORDS_PER_SHARD = 20_000;
/** A large record counts as one more record for each time that it has this many bytes. */
const BYTES_PER_RECORD = 16 << 10;

interface Publisher {
  store: DatasetStore;
  builders: readonly Builder[];
  /** The newest generation. */
  base: Manifest;
}

/** Returns the manifest that follows `base`, before anything is added to it. */
function nextManifest({ store, base }: Publisher): Manifest {
  const started = base.generation === 0 ? withEmptied(base, store.schema.derived) : base;
  return withClockCorrected({ ...started, generation: base.generation + 1 }, Date.now());
}

/** Commits a manifest for which nothing had to be built. Returns null if another publisher was first. */
async function commitAsItIs(
  { store }: Publisher,
  manifest: Manifest,
  id: string,
  overtaken: string[] = [],
): Promise<Prepared | null> {
  const final = finishManifest(store.schema, manifest, { id, snapshots: 0, changed: {} });
  const isCommitted = await commitManifest(store.bucket, final);
  return isCommitted ? { done: publishReport(store.schema, final, id, overtaken) } : null;
}

/** Reports on the newest generation, for a request that adds nothing to it. */
function unchanged({ store, base }: Publisher, id: string, overtaken: string[] = []): Prepared {
  return { done: publishReport(store.schema, base, id, overtaken) };
}

/** Stores a pending generation where the steps can read it. */
async function startSteps(
  { store, builders, base }: Publisher,
  { pending, records, bytes = 0 }: PublishPlan,
): Promise<Prepared> {
  const manifest = { ...withoutUnwantedIndexes(pending.manifest, builders), createdAt: iso(Date.now()) };
  const previousFiles = pending.rebuild ? undefined : newestIndexedFiles(base, builders);
  return {
    file: await store.keepJson({ ...pending, manifest, previousFiles }, STAGING),
    shards: shardCount(records + bytes / BYTES_PER_RECORD, RECORDS_PER_SHARD),
    hasFilesToIndex: hasFilesToIndex(manifest, builders),
  };
}

async function prepareBatch(publisher: Publisher, batch: Batch): Promise<Prepared | null> {
  const { store, base } = publisher;
  const [outdated] = pendingUpgrades(store.schema, base);
  if (outdated !== undefined) throw new NotBuilt(outdatedMessage(outdated));
  const plan = planBatch(store.schema, nextManifest(publisher), batch);
  if (plan.records > 0) return startSteps(publisher, plan);
  const { manifest, overtaken } = plan.pending;
  if (!isWorthRecording(base.sources, manifest.sources)) return unchanged(publisher, batch.id, overtaken);
  return commitAsItIs(publisher, manifest, batch.id, overtaken);
}

async function prepareRebuild(publisher: Publisher, rebuild: Rebuild): Promise<Prepared | null> {
  const { store, builders, base } = publisher;
  // Every Schedule that fires after an upgrade asks for the rebuild, and only the first needs it.
  if (rebuild.onlyIfOutdated && pendingUpgrades(store.schema, base).length === 0)
    return unchanged(publisher, rebuild.id);
  if (base.generation === 0)
    throw new NotLoaded('The store is empty, so there is nothing to rebuild. Run "vulnlake ingest".');
  const plan = await planRebuild(store, builders, nextManifest(publisher), rebuild);
  return plan.records > 0 ? startSteps(publisher, plan) : commitAsItIs(publisher, plan.pending.manifest, rebuild.id);
}

async function prepareResults(publisher: Publisher, results: FollowerResults): Promise<Prepared | null> {
  const pending = planResults(publisher.store.schema, nextManifest(publisher), results);
  if (!pending) return unchanged(publisher, results.id);
  const done = await commitPublish(publisher.store, pending, results.derived);
  return done && { done };
}

async function prepareCompaction(publisher: Publisher, compaction: Compaction): Promise<Prepared | null> {
  const next = nextManifest(publisher);
  const merged = withMerges(next, compaction);
  return merged === next ? unchanged(publisher, compaction.id) : commitAsItIs(publisher, merged, compaction.id);
}

function prepare(publisher: Publisher, request: PublishRequest): Promise<Prepared | null> {
  switch (request.kind) {
    case "batch":
      return prepareBatch(publisher, request);
    case "rebuild":
      return prepareRebuild(publisher, request);
    case "results":
      return prepareResults(publisher, request);
    case "compaction":
      return prepareCompaction(publisher, request);
  }
}

/** Prepares a request on top of the newest generation, and again if another publisher takes the next number first. */
export async function preparePublish(
  store: DatasetStore,
  builders: readonly Builder[],
  request: PublishRequest,
): Promise<Prepared> {
  for (;;) {
    const publisher = { store, builders, base: await readLatestManifest(store.bucket) };
    // A retry finds that its request was published already.
    if (publisher.base.batches.some(({ id }) => id === request.id)) return unchanged(publisher, request.id);
    refuseNewerData(store.schema, publisher.base);
    const prepared = await prepare(publisher, request);
    if (prepared) return prepared;
  }
}
