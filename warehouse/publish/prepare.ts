// The opening of a publish: works out the next manifest, and how much deriving it needs.
import { commitManifest, readLatestManifest } from "../../buckets/generations/generations.js";
import { type FileRef, type Manifest, type PartState, segmentsOf } from "../../buckets/generations/manifest.js";
import { STAGED_FILE_USABLE } from "../../buckets/maintenance/clean-up.js";
import { digest } from "../../buckets/storage/digests.js";
import { STAGING } from "../../buckets/storage/keys.js";
import type { Store } from "../../buckets/store.js";
import { NotLoaded, Refusal } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import { shardCount } from "../../domain/ingest/shards.js";
import { indexedEpssDays } from "../../features/exploitation/epss.js";
import {
  epssDays,
  outdatedDatasets,
  refuseNewerData,
  withCurrentChannels,
  withNewFiles,
  withoutDerived,
} from "../datasets.js";
import { observationTime, withClockCorrected } from "../ledger/clock.js";
import { OBSERVATIONS } from "../ledger/datasets.js";
import { EPSS_INDEX } from "../packs.js";
import { commitPublish, finishManifest, publishReport } from "./commit.js";
import { withMerges } from "./compact.js";
import { draftResults } from "./results.js";
import { isOvertaken, isWorthRecording, nextSources } from "./source-state.js";
import type { Batch, PendingGeneration, PublishReport, PublishRequest, Rebuild } from "./work.js";

export type Prepared = { done: PublishReport } | { draft: FileRef; shards: number; epssChanged: boolean };

/** Bounds a shard's memory, and gives a second core work early. */
const RECORDS_PER_SHARD = 20_000;

export function checkBackfill({ observedAt }: Manifest, asOf: string): void {
  if (observedAt !== null && asOf < observedAt) {
    throw new Refusal(
      `--as-of ${asOf} is before the store's newest observation, ${observedAt}. Load archives oldest first, into a new store.`,
    );
  }
}

export async function preparePublish(store: Store, work: PublishRequest): Promise<Prepared> {
  for (;;) {
    const base = await readLatestManifest(store.bucket);
    if (base.batches.some(({ id }) => id === work.id)) return { done: publishReport(base, work.id, []) };
    refuseNewerData(base);
    // Every Schedule that fires after an upgrade asks for the rebuild, and only the first needs it.
    const isDone = work.kind === "rebuild" && work.onlyIfOutdated && outdatedDatasets(base).length === 0;
    if (isDone) return { done: publishReport(base, work.id, []) };
    const following = { ...(base.generation === 0 ? withoutDerived(base) : base), generation: base.generation + 1 };
    const next = withClockCorrected(following, Date.now());
    if (work.kind === "results") {
      const draft = draftResults(next, work);
      const done = draft ? await commitPublish(store, draft, work.derived) : publishReport(base, work.id, []);
      if (done) return { done };
      continue;
    }
    const { draft, records } =
      work.kind === "batch"
        ? draftBatch(next, work)
        : work.kind === "rebuild"
          ? await draftRebuild(store, next, work)
          : { draft: null, records: 0 };
    if (draft && records > 0) return openDraft(store, base, draft, records);

    const manifest = draft?.manifest ?? (work.kind === "compaction" ? withMerges(next, work) : next);
    const overtaken = draft?.overtaken ?? [];
    const worthIt = work.kind === "batch" ? isWorthRecording(base.sources, manifest.sources) : manifest !== next;
    if (!worthIt) return { done: publishReport(base, work.id, overtaken) };
    const final = finishManifest(manifest, { id: work.id, snapshots: 0, changed: {} });
    if (await commitManifest(store.bucket, final)) return { done: publishReport(final, work.id, overtaken) };
  }
}

async function openDraft(store: Store, base: Manifest, draft: PendingGeneration, records: number): Promise<Prepared> {
  const wanted = indexedEpssDays(draft.manifest).map(({ key }) => key);
  const segments = segmentsOf(draft.manifest, EPSS_INDEX.name).filter(({ label = "" }) => wanted.includes(label));
  const epssChanged = segments.length < wanted.length;
  const manifest = {
    ...draft.manifest,
    createdAt: iso(Date.now()),
    datasets: { ...draft.manifest.datasets, [EPSS_INDEX.name]: { version: EPSS_INDEX.version, segments } },
  };
  const shards = shardCount(records, RECORDS_PER_SHARD);
  return {
    draft: await store.keepJson(
      { ...draft, manifest, previousEpss: draft.rebuild ? undefined : epssDays(base).at(-1) },
      STAGING,
    ),
    shards,
    epssChanged,
  };
}

/** The parts that this batch loads for the first time into a store that has other data, as `source/part`. */
function addedParts(before: Manifest, after: Manifest["sources"]): string[] {
  if (before.observedAt === null) return [];
  return Object.entries(after).flatMap(([source, { parts }]) => {
    const isNew = ([part, { firstLoadedAt }]: [string, PartState]): boolean =>
      firstLoadedAt !== null && !before.sources[source]?.parts[part]?.firstLoadedAt;
    return Object.entries(parts)
      .filter(isNew)
      .map(([part]) => `${source}/${part}`);
  });
}

function draftBatch(next: Manifest, batch: Batch): { draft: PendingGeneration; records: number } {
  if (batch.backfilled) checkBackfill(next, batch.time);
  const overtaken: string[] = [];
  const sources = batch.sources.map(({ parts, ...source }) => ({
    ...source,
    parts: parts.filter(({ part, read }) => {
      const lost = read !== undefined && isOvertaken(next.sources[source.source]?.parts[part], read);
      if (lost) overtaken.push(`${source.source}/${part}`);
      return !lost;
    }),
  }));
  const reads = sources.flatMap(({ source, parts }) =>
    parts.flatMap(({ part, read }) => (read ? [{ source, part, ...read }] : [])),
  );
  const expired = reads.find(({ stagedAt }) => stagedAt < iso(Date.now() - STAGED_FILE_USABLE));
  if (expired)
    throw new Refusal(`${expired.source} was staged at ${expired.stagedAt}, more than 24 hours ago. Ingest it again.`);
  const moment = observationTime(next, batch.time, batch.backfilled);
  const moved = {
    ...next,
    sample: next.sample || batch.sample,
    sources: nextSources(next.sources, { ...batch, sources, observedAt: moment.timestamp }),
  };
  const draft = {
    id: batch.id,
    rebuild: false,
    manifest: withCurrentChannels(
      withNewFiles(
        moved,
        reads.flatMap(({ additions }) => additions),
      ),
    ),
    moment,
    addedParts: addedParts(next, moved.sources),
    slices: reads.flatMap(({ source, part, copy, sightings }) =>
      sightings ? [{ source, part, cutAt: copy?.cutAt ?? null, sightings }] : [],
    ),
    overtaken,
  };
  return { draft, records: sum(reads.map(({ counts }) => counts.sightings)) };
}

async function draftRebuild(
  store: Store,
  next: Manifest,
  { id, time }: Rebuild,
): Promise<{ draft: PendingGeneration; records: number }> {
  if (next.generation === 1)
    throw new NotLoaded('The store is empty, so there is nothing to rebuild. Run "vulnlake ingest".');
  const manifest = structuredClone({ ...withoutDerived(next), counts: {} });
  // An inventory only saves work, so a damaged one is dropped; the part's next full copy makes another.
  for (const part of Object.values(manifest.sources).flatMap(({ parts }) => Object.values(parts))) {
    const stored = part.inventory && (await store.bucket.stream(part.inventory.key));
    if (!stored || (await digest(stored)).sha256 !== part.inventory?.sha256) part.inventory = null;
  }
  const draft = { id, rebuild: true, manifest, moment: observationTime(next, time, false), slices: [], overtaken: [] };
  return { draft, records: sum(segmentsOf(next, OBSERVATIONS.name).map(({ rows }) => rows)) };
}
