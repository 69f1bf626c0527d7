import { mapConcurrently } from "../../domain/common/lists.js";
import { PARALLEL_SHARDS, shardsOf } from "../../domain/ingest/shards.js";
import type { PublishReport, PublishRequest } from "../../warehouse/publish/work.js";
import { type ActivitiesFor, describeShard, discardStaged } from "./activities.js";

/** What a follower's run needs: its activities, a way to publish, its own id, and the time that it records. */
export interface FollowerRun {
  activitiesFor: ActivitiesFor;
  publish(request: PublishRequest): Promise<PublishReport>;
  id: string;
  time: string;
}

/** Maps the CVEs that are due to Nixpkgs attributes. Returns the generation with the results, if there was work. */
export async function mapSteps(run: FollowerRun): Promise<number | null> {
  const { activitiesFor, id, time } = run;
  const plan = await activitiesFor("find the CVEs to map").planMap(id, time);
  if (!plan) return null;
  const mapped = await mapConcurrently(shardsOf(plan.shards), PARALLEL_SHARDS, (shard) =>
    activitiesFor(`map, ${describeShard(shard)}`).mapShard(plan, shard),
  );
  const { generation } = await run.publish({ ...plan.results, derived: [...plan.results.derived, ...mapped] });
  await discardStaged(activitiesFor, [plan.manifest, plan.due]);
  return generation;
}

/** Computes the statistics. Returns the generation with the results, unless there is nothing to compute them from. */
export async function recomputeSteps(run: FollowerRun): Promise<number | null> {
  const results = await run.activitiesFor("compute the statistics").recomputeAnswers(run.id, run.time);
  if (!results) return null;
  const { generation } = await run.publish(results);
  return generation;
}
