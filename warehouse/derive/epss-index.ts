import { segmentsOf } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { EPSS_JUMP } from "../../domain/changes.js";
import { snapshotsOf } from "../cve-audit.js";
import type { Addition } from "../datasets.js";
import { epssBlocksQuery, indexedEpssDays } from "../epss.js";
import { EPSS_INDEX, HISTORY } from "../packs.js";
import { Snapshot } from "../snapshot.js";
import { parquet } from "../tables/database.js";
import type { Derived, Draft } from "./batch.js";
import { Derivation } from "./derivation.js";
import { Output } from "./output.js";

/** Indexes the days that are new, and logs the scores that jumped since the day that was newest before. */
export function indexEpss(store: Store, { manifest, previousEpss }: Draft): Promise<Derived> {
  return Output.with(store, manifest.generation, async (output) => {
    const into = new Derivation(output);
    const database = await output.database();
    const days = indexedEpssDays(manifest);
    const additions: Addition[] = [];
    for (const day of days.filter(
      ({ key }) => !segmentsOf(manifest, EPSS_INDEX.name).some(({ label }) => label === key),
    )) {
      const scores = parquet([await store.fetch(day)]);
      for (const { key, block } of await database.rows<{ key: string; block: string }>(epssBlocksQuery(scores)))
        output.pack(EPSS_INDEX).put(key, block);
      additions.push(...(await output.flush()).map((file) => ({ ...file, label: day.key })));
      if (!previousEpss || day !== days.at(-1)) continue;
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
    return { ...(await into.finish()), additions };
  });
}
