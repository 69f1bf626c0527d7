// The first step of a rebuild: goes over the stored observations as `observe.ts` goes over new ones.
import { groupBy } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { SOURCES } from "../../sources/registry.js";
import { withInputs } from "../datasets/dataset.js";
import { addressKey, parseAddress, type RecordAddress } from "../ledger/address.js";
import { OBSERVATIONS, RECORDS, TIMELINES } from "../ledger/datasets.js";
import { encodeTimeline, observationsQuery, type RecordVersion } from "../ledger/records.js";
import { literal } from "../sql/database.js";
import { isBuilding, readsSource } from "./builder.js";
import type { ShardBuilder } from "./shard-builder.js";
import { runStep, type StepInput } from "./step.js";
import type { ShardResult } from "./work.js";

/** Returns the SQL condition for the rows whose `column` falls into one shard. */
export function inShard(column: string, { index, count }: Shard): string {
  return `md5_number_lower(${column}) % ${count} = ${index}`;
}

/** Returns the SQL condition for the observations that the rebuild has a use for. */
function ofWantedSources({ pending, builders }: ShardBuilder): string {
  if (isBuilding(pending, TIMELINES)) return "true";
  const wanted = SOURCES.filter((source) => builders.some((builder) => readsSource(builder, source)));
  return wanted.length === 0 ? "false" : `source IN (${wanted.map(({ name }) => literal(name)).join()})`;
}

function replayRecord(build: ShardBuilder, key: string, timeline: RecordVersion[]): void {
  const { pending, writer } = build;
  const address = parseAddress(key);
  const newest = timeline.at(-1);
  // A record that a newer parser has just taken out of quarantine is new to the store.
  const isNew = newest?.generation === pending.moment.generation;
  if (isNew) build.countObservation(address);
  if (isBuilding(pending, TIMELINES)) {
    writer.pack(TIMELINES).put(key, encodeTimeline(timeline));
    build.countVersion(address, newest, 1);
  }
  build.buildRecord({ address, timeline, isNew, isRebuild: true });
}

export function replayShard(input: StepInput, shard: Shard): Promise<ShardResult> {
  return runStep(input, {
    manifest: input.pending.manifest,
    reads(builders) {
      const inputs = withInputs(builders.filter((builder) => "replay" in builder).map(({ dataset }) => dataset));
      return [RECORDS, OBSERVATIONS, ...inputs.filter(({ permanent }) => permanent)];
    },
    async run(build) {
      const query = observationsQuery(build.generation, `${inShard("id", shard)} AND ${ofWantedSources(build)}`);
      const timelines = groupBy(await build.writer.query<RecordAddress & RecordVersion>(query), addressKey);
      for (const [done, [key, timeline]] of [...timelines].entries()) {
        input.progress(done, timelines.size);
        replayRecord(build, key, timeline);
      }
      for (const builder of build.builders) await builder.replay?.(shard, build);
    },
  });
}
