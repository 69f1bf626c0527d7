import { executeChild } from "@temporalio/workflow";
import type { Published, Work } from "../activities/index.js";
import { workflowIds } from "../domain/ingest.js";
import { mapConcurrently } from "../domain/lists.js";
import { doing } from "./activities.js";
import { whenFree } from "./exclusive.js";

const PARALLEL_SHARDS = 16;

/** Makes the next generation. Losing the race for its number means deriving again from the winner. */
export async function publish(work: Work): Promise<Published> {
  for (;;) {
    const prepared = await doing("work out the next generation").preparePublish(work);
    if ("done" in prepared) return prepared.done;
    const { draft, shards: count, epssChanged } = prepared;
    const shards = Array.from({ length: count }, (_, index) => ({ index, count }));
    const [observed, epss] = await Promise.all([
      mapConcurrently(shards, PARALLEL_SHARDS, (shard) =>
        doing(`record observations, shard ${shard.index + 1} of ${count}`).observe(draft, shard),
      ),
      Promise.all(epssChanged ? [doing("index the new EPSS days").indexEpss(draft)] : []),
    ]);
    const reconciled = await mapConcurrently(
      observed.some(({ touched }) => touched) ? shards : [],
      PARALLEL_SHARDS,
      (shard) => doing(`reconcile, shard ${shard.index + 1} of ${count}`).reconcile(draft, observed, shard),
    );
    const published = await doing("create the generation").commitPublish(draft, [...observed, ...epss, ...reconciled]);
    if (published) return published;
  }
}

export function publishInTurn(store: string, work: Work): Promise<Published> {
  const what =
    work.kind === "batch"
      ? work.sources.map(({ source }) => source).join(", ")
      : work.kind === "results"
        ? `the results of ${work.follower}`
        : `a ${work.kind}`;
  return whenFree(() =>
    executeChild(publish, { workflowId: workflowIds.publish(store), args: [work], staticSummary: `Publish ${what}` }),
  );
}
