// The first step of a rebuild: what `observe` derives, from the permanent data alone.
import { segmentsOf } from "../../buckets/generations/manifest.js";
import type { Store } from "../../buckets/store.js";
import { groupBy } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";
import { SNAPSHOT_OF_AUDIT_ROW } from "../../features/cves/stored/snapshots.js";
import { DatasetWriter } from "../datasets/writer.js";
import { Generation } from "../generations/generation.js";
import { AUDIT, isAuditBucket, OBSERVATIONS } from "../ledger/datasets.js";
import { addressKey, encodeTimeline, parseAddress, type RecordAddress, type RecordVersion } from "../ledger/records.js";
import { HISTORY, RECORDS, TIMELINES } from "../packs.js";
import { isoText } from "../sql/database.js";
import { filesOfTable, tableQuery } from "../sql/views.js";
import { deriveRecord } from "./derive-record.js";
import { type ReportProgress, ShardBuilder } from "./shard-builder.js";
import type { PendingGeneration, ShardResult } from "./work.js";

export async function replayShard(
  store: Store,
  { manifest }: PendingGeneration,
  shard: Shard,
  progress: ReportProgress,
): Promise<ShardResult> {
  const months = Object.keys(manifest.datasets)
    .filter(isAuditBucket)
    .map((name) => ({ name }));
  const generation = await Generation.open(store, manifest, [RECORDS, OBSERVATIONS, ...months]);
  const mine = (column: string): string => `md5_number_lower(${column}) % ${shard.count} = ${shard.index}`;
  return generation.use(() =>
    DatasetWriter.with(store, manifest.generation, async (output) => {
      const into = new ShardBuilder(output);
      const database = await output.database();

      const observations = await database.rows<RecordAddress & RecordVersion>(
        `SELECT source, kind, id, generation::DOUBLE AS generation, ${isoText("observed_at")} AS timestamp, backfilled, hash, part, via, revision
         FROM (${tableQuery(OBSERVATIONS, segmentsOf(manifest, OBSERVATIONS.name), generation.pathOf)})
         WHERE ${mine("id")} ORDER BY source, kind, id, generation`,
      );
      const timelines = groupBy(observations, addressKey);
      let done = 0;
      for (const [key, timeline] of timelines) {
        progress(done++, timelines.size);
        output.pack(TIMELINES).put(key, encodeTimeline(timeline));
        const replayed = timeline.slice(0, -1).flatMap(({ hash }) => hash ?? []);
        const { hash: current = null, part = "" } = timeline.at(-1) ?? {};
        deriveRecord({ ...parseAddress(key), current, part, replaced: null, replayed }, generation, into);
      }

      const audited = await database.rows<{ id: string; json: string }>(
        `SELECT cve_id AS id, ${SNAPSHOT_OF_AUDIT_ROW} AS json
         FROM (${tableQuery(AUDIT, filesOfTable(manifest, AUDIT), generation.pathOf)}) WHERE ${mine("cve_id")} ORDER BY cve_id, generation`,
      );
      for (const [id, rows] of groupBy(audited, (row) => row.id)) {
        output.pack(HISTORY).put(id, JSON.stringify(rows.map(({ json }): unknown => JSON.parse(json))));
        into.touch("cve", id);
      }
      return into.finish();
    }),
  );
}
