import { workflowInfo } from "@temporalio/workflow";
import { iso } from "../../domain/common/time.js";
import { activitiesFor } from "../support/activities.js";
import type { Maintenance } from "./maintenance.js";
import { publishInTurn } from "./publish.js";

/** Writes the precomputed answers into the next generation. */
export async function recompute({ store, now }: Maintenance): Promise<{ generation: number | null }> {
  const results = await activitiesFor("compute the statistics").recomputeAnswers(
    workflowInfo().runId,
    now ?? iso(Date.now()),
  );
  return { generation: results && (await publishInTurn(store, results)).generation };
}
