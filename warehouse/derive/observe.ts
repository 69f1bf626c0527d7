// The first step of a publish: staged sightings become observations, where they differ from what is held.
import type { Manifest } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { compareText } from "../../domain/lists.js";
import { type Shard } from "../../domain/shards.js";
import { observedBy } from "../clock.js";
import { RECORDS, TIMELINES } from "../packs.js";
import { collectionOf, encodeTimeline, parseAddress, timelineOf, type Version } from "../records.js";
import { Snapshot } from "../snapshot.js";
import { OBSERVATIONS } from "../tables/permanent.js";
import type { Derived, Draft, StagedSighting } from "./batch.js";
import { Derivation, type Progress } from "./derivation.js";
import { readHandoff } from "./handoff.js";
import { Output } from "./output.js";
import { deriveRecord } from "./per-record.js";

interface Candidate extends StagedSighting {
  part: string;
  cutAt: string | null;
}

export async function observeShard(store: Store, draft: Draft, shard: Shard, progress: Progress): Promise<Derived> {
  const candidates = new Map<string, Candidate[]>();
  for (const { part, cutAt, sightings } of draft.slices) {
    for (const [key, sighting] of await readHandoff<StagedSighting>(store, sightings, shard)) {
      candidates.set(key, [...(candidates.get(key) ?? []), Object.assign(sighting, { part, cutAt })]);
    }
  }
  const { generation, timestamp, backfilled } = draft.moment;
  const snapshot = await Snapshot.open(store, draft.manifest, [RECORDS, TIMELINES]);
  return snapshot.use(() =>
    Output.with(store, generation, (output) => {
      const into = new Derivation(output);
      let done = 0;
      for (const [key, offered] of [...candidates].sort(([a], [b]) => compareText(a, b))) {
        progress(done++, candidates.size);
        const timeline = timelineOf(snapshot, key);
        const head = timeline.at(-1);
        const winner = choose(draft.manifest, head, offered);
        if (!winner || winner.hash === (head?.hash ?? null)) continue;
        const { hash, part, via, revision, note } = winner;
        const { source, kind, id } = parseAddress(key);
        output
          .table(OBSERVATIONS)
          .add({ source, kind, id, generation, observed_at: timestamp, backfilled, hash, part, via, revision, note });
        timeline.push({ generation, timestamp, backfilled, hash, part, via, revision });
        output.pack(TIMELINES).put(key, encodeTimeline(timeline));
        const collection = collectionOf(source, kind);
        into.observed[collection] = (into.observed[collection] ?? 0) + 1;
        const versions = { current: hash, part, replaced: head?.hash ?? null, replacedPart: head?.part };
        deriveRecord({ source, kind, id, ...versions }, snapshot, into);
      }
      return into.finish();
    }),
  );
}

/** The last sighting wins, unless it would roll the record back. */
function choose(manifest: Manifest, head: Version | undefined, offered: Candidate[]): Candidate | undefined {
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
