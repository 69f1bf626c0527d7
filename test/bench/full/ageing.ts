import { mapConcurrently, sum } from "../../../domain/common/lists.js";
import { DUE_AT_LAYERS } from "../../../warehouse/publish/plan-compaction.js";
import { Lake, linkStore } from "../../support/lake.js";
import { serve } from "../../support/processes.js";
import { latencies, picker, warmPageCache } from "../load.js";
import { SEARCHES } from "../queries.js";
import { median, milliseconds, repeat, report } from "../report.js";

const PUBLISHES = 500;
const RECORDS_EACH = 10;
/** As their Schedules have it: deltas every 5 minutes, compaction every 20. */
const COMPACT_EVERY = 4;

export const AGEING_RECORDS = PUBLISHES * RECORDS_EACH;

/** A copy of the store takes the publishes, from the real jobs without Temporal. Both stores are then asked in turns. */
export async function benchAgeing({ data, upstream, rounds }) {
  const lake = await Lake.open();
  linkStore(data, lake.data);
  for (let published = 1; published <= PUBLISHES; published++) {
    upstream.change(RECORDS_EACH);
    const { errors, changed } = await lake.ingest({ urls: upstream.urls }, { sources: ["cvelist"] });
    if (!changed.cvelist) throw new Error(`A publish changed nothing: ${errors}`);
    if (published % COMPACT_EVERY === 0) await lake.compact(DUE_AT_LAYERS);
  }
  const servers = await Promise.all(
    [data, lake.data].map((folder) => serve(["--data", folder, "--no-cache"], { quiet: true })),
  );
  warmPageCache(data);
  const nextId = picker(upstream.ids);
  const kinds = {
    "Look-ups": () => Array.from({ length: 2000 }, () => `/api/v1/cve/${nextId()}`),
    Searches: () => SEARCHES,
  };
  try {
    for (const [kind, paths] of Object.entries(kinds)) {
      const pairs = await repeat(rounds + 4, () =>
        mapConcurrently(servers, 1, async ({ url }) => {
          const seconds = await latencies(url, paths());
          return sum(seconds) / seconds.length;
        }),
      );
      const [fresh, aged] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
      report(
        `${kind} after ${PUBLISHES} publishes`,
        `${milliseconds(aged)} against ${milliseconds(fresh)}: ${(aged / fresh).toFixed(2)} times`,
        "at most 1.5 times",
        aged <= 1.5 * fresh,
      );
    }
  } finally {
    await Promise.all(servers.map(({ stop }) => stop()));
  }
}
