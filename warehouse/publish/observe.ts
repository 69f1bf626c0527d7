// The first step of a publish: staged sightings become observations, where they differ from what is held.
import type { Manifest } from "../../buckets/generations/manifest.js";
import type { Store } from "../../buckets/store.js";
import { compareText } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { DatasetWriter } from "../datasets/writer.js";
import { Generation } from "../generations/generation.js";
import { observedBy } from "../ledger/clock.js";
import { OBSERVATIONS } from "../ledger/datasets.js";
import { collectionName, encodeTimeline, parseAddress, readTimeline, type RecordVersion } from "../ledger/records.js";
import { RECORDS, TIMELINES } from "../packs.js";
import { deriveRecord } from "./derive-record.js";
import { type ReportProgress, ShardBuilder } from "./shard-builder.js";
import { readShardFile } from "./shard-files.js";
import type { PendingGeneration, ShardResult, StagedRecord } from "./work.js";

interface Candidate extends StagedRecord {
  part: string;
  cutAt: string | null;
}

export async function observeShard(
  store: Store,
  draft: PendingGeneration,
  shard: Shard,
  progress: ReportProgress,
): Promise<ShardResult> {
  const candidates = new Map<string, Candidate[]>();
  for (const { part, cutAt, sightings } of draft.slices) {
    for (const [key, sighting] of await readShardFile<StagedRecord>(store, sightings, shard)) {
      candidates.set(key, [...(candidates.get(key) ?? []), Object.assign(sighting, { part, cutAt })]);
    }
  }
  const { generation: generationNumber, timestamp, backfilled } = draft.moment;
  const generation = await Generation.open(store, draft.manifest, [RECORDS, TIMELINES]);
  return generation.use(() =>
    DatasetWriter.with(store, generationNumber, (output) => {
      const into = new ShardBuilder(output);
      let done = 0;
      for (const [key, offered] of [...candidates].sort(([a], [b]) => compareText(a, b))) {
        progress(done++, candidates.size);
        const timeline = readTimeline(generation, key);
        const head = timeline.at(-1);
        const winner = choose(draft.manifest, head, offered);
        if (!winner || winner.hash === (head?.hash ?? null)) continue;
        const { hash, part, via, revision, note } = winner;
        const { source, kind, id } = parseAddress(key);
        output
          .table(OBSERVATIONS)
          .add({
            source,
            kind,
            id,
            generation: generationNumber,
            observed_at: timestamp,
            backfilled,
            hash,
            part,
            via,
            revision,
            note,
          });
        timeline.push({ generation: generationNumber, timestamp, backfilled, hash, part, via, revision });
        output.pack(TIMELINES).put(key, encodeTimeline(timeline));
        const collection = collectionName(source, kind);
        into.observed[collection] = (into.observed[collection] ?? 0) + 1;
        const versions = { current: hash, part, replaced: head?.hash ?? null, replacedPart: head?.part };
        deriveRecord({ source, kind, id, ...versions }, generation, into);
      }
      return into.finish();
    }),
  );
}

/** The last sighting wins, unless it would roll the record back. */
function choose(manifest: Manifest, head: RecordVersion | undefined, offered: Candidate[]): Candidate | undefined {
  let winner: Candidate | undefined;
  for (const candidate of offered) {
    const { via, cutAt, part, revision } = candidate;
    const held = winner ?? head;
    const cutBeforeDelta =
      via === "copy" && cutAt !== null && head?.via === "delta" && !observedBy(manifest, cutAt)(head);
    const olderInOtherPart =
      held !== undefined && held.part !== part && revision !== null && revision < (held.revision ?? "");
    if (!cutBeforeDelta && !olderInOtherPart) winner = candidate;
  }
  return winner;
}
