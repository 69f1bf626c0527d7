import type { Store } from "../../buckets/store.js";
import { EPSS_JUMP } from "../../domain/changes.js";
import { snapshotsOf } from "../cve-audit.js";
import { epssDays } from "../datasets.js";
import { epssBlocksQuery } from "../epss.js";
import { EPSS_INDEX, HISTORY } from "../packs.js";
import { Snapshot } from "../snapshot.js";
import { parquet } from "../tables/database.js";
import type { Derived, Draft } from "./batch.js";
import { Derivation } from "./derivation.js";
import { Output } from "./output.js";

/** Indexes the newest day, and logs the scores that jumped since the day that was newest before. */
export function indexEpss(store: Store, { manifest, previousEpss }: Draft): Promise<Derived> {
  return Output.with(store, manifest.generation, async (output) => {
    const into = new Derivation(output);
    const database = await output.database();
    for (const day of epssDays(manifest).slice(-1)) {
      const scores = parquet([await store.fetch(day)]);
      for (const { key, block } of await database.rows<{ key: string; block: string }>(epssBlocksQuery(scores)))
        output.pack(EPSS_INDEX).put(key, block);
      if (!previousEpss) continue;
      const jumps = await database.rows<{ id: string; from: number | null; to: number }>(
        `SELECT cve_id AS id, old.epss AS "from", new.epss AS "to" FROM ${scores} new LEFT JOIN ${parquet([await store.fetch(previousEpss)])} old USING (cve_id)
         WHERE round(new.epss - coalesce(old.epss, 0), 6) >= ${EPSS_JUMP} ORDER BY id`,
      );
      await (
        await Snapshot.open(store, manifest, [HISTORY])
      ).use((snapshot) => {
        for (const { id, ...detail } of jumps)
          into.changes.push({
            kind: "epss_jump",
            id,
            severity: snapshotsOf(snapshot, id).at(-1)?.severity ?? "unknown",
            detail: { ...detail, date: day.label },
          });
      });
    }
    return into.finish();
  });
}
