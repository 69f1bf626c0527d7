// The first step of a publish: each staged record that differs from the stored one becomes an observation.
import type { Manifest } from "../../buckets/generations/manifest.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { scopeOfSource } from "../datasets/confidential.js";
import { parseAddress } from "../ledger/address.js";
import { observedBy } from "../ledger/clock.js";
import { LEDGER, OBSERVATIONS, TIMELINES } from "../ledger/datasets.js";
import { encodeTimeline, observationRow, readTimeline, type RecordVersion } from "../ledger/records.js";
import type { ShardBuilder } from "./shard-builder.js";
import { type FiledItem, visitShard } from "./shard-files.js";
import { runStep, type StepInput } from "./step.js";
import type { ShardResult, StagedRecord } from "./work.js";

/** A staged version of a record, with the read that it came from. */
interface OfferedVersion extends StagedRecord {
  part: string;
  /** For a version from a full copy, when that copy was made. */
  cutAt: string | null;
}

/** Picks the last offered version that would not take the record back to an older state. */
function chooseVersion(
  manifest: Manifest,
  stored: RecordVersion | undefined,
  offered: OfferedVersion[],
): OfferedVersion | undefined {
  let chosen: OfferedVersion | undefined;
  for (const version of offered) {
    const { via, cutAt, part, revision } = version;
    // A copy offers the stored version only to say that its part has the record too.
    if (via === "copy" && version.hash === stored?.hash) continue;
    const held = chosen ?? stored;
    const isCopyFromBeforeDelta =
      via === "copy" && cutAt !== null && stored?.via === "delta" && !observedBy(manifest, cutAt)(stored);
    const isOlderThanOtherPart =
      held !== undefined && held.part !== part && revision !== null && revision < (held.revision ?? "");
    const hasMovedToOtherPart =
      version.hash === null && offered.some((other) => other.hash !== null && other.part !== part);
    if (!isCopyFromBeforeDelta && !isOlderThanOtherPart && !hasMovedToOtherPart) chosen = version;
  }
  return chosen;
}

/** Records one address's new version, if it has one, and gives the change to the builders. */
function observe(build: ShardBuilder, key: string, offered: OfferedVersion[]): void {
  const { generation, writer, pending } = build;
  const timeline = readTimeline(generation, key);
  const stored = timeline.at(-1);
  const chosen = chooseVersion(pending.manifest, stored, offered);
  if (!chosen || chosen.hash === (stored?.hash ?? null)) return;

  const address = parseAddress(key);
  const { hash, part, via, revision, note } = chosen;
  const { generation: number, timestamp, backfilled } = pending.moment;
  const version = { generation: number, timestamp, backfilled, hash, part, via, revision };
  timeline.push(version);
  writer.table(OBSERVATIONS).add(observationRow(address, version, note));
  writer.pack(TIMELINES).put(key, encodeTimeline(timeline));
  build.countObservation(address);
  build.countVersion(address, stored, -1);
  build.countVersion(address, version, 1);
  build.buildRecord({ address, timeline: timeline.slice(-2), isNew: true, isRebuild: false });
}

export function observeShard(input: StepInput, shard: Shard): Promise<ShardResult> {
  return runStep(input, {
    manifest: input.pending.manifest,
    reads: () => LEDGER,
    run(build) {
      const slices = input.pending.slices.filter(({ source }) => scopeOfSource(source) === build.scope);
      const offer = ([, staged, file]: FiledItem<StagedRecord>): OfferedVersion => {
        const { part = "", cutAt = null } = slices[file] ?? {};
        return Object.assign(staged, { part, cutAt });
      };
      const files = slices.map(({ sightings }) => sightings);
      return visitShard<StagedRecord>(
        input.store,
        { files, shard },
        {
          visit: (key, items) => observe(build, key, items.map(offer)),
          afterBatch: () => build.writer.flushIfLarge(),
          progress: input.progress,
        },
      );
    },
  });
}
