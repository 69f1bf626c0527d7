import { workflowInfo } from "@temporalio/workflow";
import { mapConcurrently } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import { shardsOf } from "../../domain/ingest/shards.js";
import { activitiesFor } from "../support/activities.js";
import type { Maintenance } from "./maintenance.js";
import { discard, publishInTurn } from "./publish.js";

const PARALLEL_SHARDS = 16;

/** Maps the CVEs that are due to Nixpkgs attributes. Only the publish of its results waits its turn. */
export async function map({ store, now }: Maintenance): Promise<{ generation: number | null }> {
  const plan = await activitiesFor("find the CVEs to map").planMap(workflowInfo().runId, now ?? iso(Date.now()));
  if (!plan) return { generation: null };

  const mapped = await mapConcurrently(shardsOf(plan.shards), PARALLEL_SHARDS, (shard) =>
    activitiesFor(`map, shard ${shard.index + 1} of ${shard.count}`).mapShard(plan, shard),
  );
  const { generation } = await publishInTurn(store, { ...plan.results, derived: [...plan.results.derived, ...mapped] });
  await discard([plan.manifest, plan.due]);
  return { generation };
}
