import { executeChild } from "@temporalio/workflow";
import type { Derived, FileRef, Published, Work } from "../../activities/index.js";
import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { shardsOf } from "../../domain/ingest/shards.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";

const PARALLEL_SHARDS = 16;

const handoffsOf = (derived: Derived[]): (FileRef | null)[] =>
  derived.flatMap(({ touched, changes }) => [touched, changes]);

export async function discard(files: (FileRef | null | undefined)[]): Promise<void> {
  const keys = files.filter(isPresent).map(({ key }) => key);
  // The work is done, and clean-up takes what is left.
  if (keys.length > 0)
    await activitiesFor("remove the staged files")
      .discardStaged(keys)
      .catch(() => undefined);
}

export async function publish(work: Work): Promise<Published> {
  const staged: (FileRef | null | undefined)[] =
    work.kind === "batch"
      ? work.sources.flatMap(({ parts }) => parts.map(({ read }) => read?.sightings))
      : handoffsOf(work.kind === "results" ? work.derived : []);
  const published = await makeGeneration(work, staged);
  await discard(staged);
  return published;
}

/** Losing the race for the generation's number means deriving again from the winner. What it stages joins `staged`. */
async function makeGeneration(work: Work, staged: (FileRef | null | undefined)[]): Promise<Published> {
  for (;;) {
    const prepared = await activitiesFor("work out the next generation").preparePublish(work);
    if ("done" in prepared) return prepared.done;
    const { draft, shards: count, epssChanged } = prepared;
    const shards = shardsOf(count);
    const [observed, epss] = await Promise.all([
      mapConcurrently(shards, PARALLEL_SHARDS, (shard) =>
        activitiesFor(`record observations, shard ${shard.index + 1} of ${count}`).observe(draft, shard),
      ),
      Promise.all(epssChanged ? [activitiesFor("index the new EPSS days").indexEpss(draft)] : []),
    ]);
    const reconciled = await mapConcurrently(
      observed.some(({ touched }) => touched) ? shards : [],
      PARALLEL_SHARDS,
      (shard) => activitiesFor(`reconcile, shard ${shard.index + 1} of ${count}`).reconcile(draft, observed, shard),
    );
    const derived = [...observed, ...epss, ...reconciled];
    staged.push(draft, ...handoffsOf(derived));
    const published = await activitiesFor("create the generation").commitPublish(draft, derived);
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
  return startWhenIdIsFree(() =>
    executeChild(publish, { workflowId: workflowIds.publish(store), args: [work], staticSummary: `Publish ${what}` }),
  );
}
