// The first step of a rebuild: what `observe` derives, from the permanent data alone.
import { segmentsOf } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { groupBy } from "../../domain/lists.js";
import type { Shard } from "../../domain/shards.js";
import { SNAPSHOT_OF_AUDIT_ROW } from "../cve-audit.js";
import { HISTORY, RECORDS, TIMELINES } from "../packs.js";
import { type Address, addressKey, encodeTimeline, parseAddress, type Version } from "../records.js";
import { Snapshot } from "../snapshot.js";
import { isoText } from "../tables/database.js";
import { AUDIT, isAuditBucket, OBSERVATIONS } from "../tables/permanent.js";
import { filesOfTable, tableQuery } from "../tables/views.js";
import type { Derived, Draft } from "./batch.js";
import { Derivation, type Progress } from "./derivation.js";
import { Output } from "./output.js";
import { deriveRecord } from "./per-record.js";

export async function replayShard(
  store: Store,
  { manifest }: Draft,
  shard: Shard,
  progress: Progress,
): Promise<Derived> {
  const months = Object.keys(manifest.datasets)
    .filter(isAuditBucket)
    .map((name) => ({ name }));
  const snapshot = await Snapshot.open(store, manifest, [RECORDS, OBSERVATIONS, ...months]);
  const mine = (column: string): string => `md5_number_lower(${column}) % ${shard.count} = ${shard.index}`;
  return snapshot.use(() =>
    Output.with(store, manifest.generation, async (output) => {
      const into = new Derivation(output);
      const database = await output.database();

      const observations = await database.rows<Address & Version>(
        `SELECT source, kind, id, generation::DOUBLE AS generation, ${isoText("observed_at")} AS timestamp, backfilled, hash, part, via, revision
         FROM (${tableQuery(OBSERVATIONS, segmentsOf(manifest, OBSERVATIONS.name), snapshot.pathOf)})
         WHERE ${mine("id")} ORDER BY source, kind, id, generation`,
      );
      const timelines = groupBy(observations, addressKey);
      let done = 0;
      for (const [key, timeline] of timelines) {
        progress(done++, timelines.size);
        output.pack(TIMELINES).put(key, encodeTimeline(timeline));
        const replayed = timeline.slice(0, -1).flatMap(({ hash }) => hash ?? []);
        const { hash: current = null, part = "" } = timeline.at(-1) ?? {};
        deriveRecord({ ...parseAddress(key), current, part, replaced: null, replayed }, snapshot, into);
      }

      const audited = await database.rows<{ id: string; json: string }>(
        `SELECT cve_id AS id, ${SNAPSHOT_OF_AUDIT_ROW} AS json
         FROM (${tableQuery(AUDIT, filesOfTable(manifest, AUDIT), snapshot.pathOf)}) WHERE ${mine("cve_id")} ORDER BY cve_id, generation`,
      );
      for (const [id, rows] of groupBy(audited, (row) => row.id)) {
        output.pack(HISTORY).put(id, JSON.stringify(rows.map(({ json }): unknown => JSON.parse(json))));
        into.touch("cve", id);
      }
      return into.finish();
    }),
  );
}
