import { executeChild } from "@temporalio/workflow";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";
import type { Maintenance } from "./maintenance.js";
import { map } from "./map.js";
import { recompute } from "./recompute.js";

/** Brings up to date what derives from published generations. `eager` does not leave the statistics to their Schedule. */
export async function runDueFollowers({ store, now }: Maintenance, eager: boolean): Promise<void> {
  const due = await activitiesFor("see what has to follow").planFollowUp(eager);
  if (due.map)
    await startWhenIdIsFree(() =>
      executeChild(map, {
        workflowId: workflowIds.map(store),
        args: [{ store, now }],
        staticSummary: "Map CVEs to Nixpkgs",
      }),
    );
  if (due.recompute)
    await startWhenIdIsFree(() =>
      executeChild(recompute, {
        workflowId: workflowIds.recompute(store),
        args: [{ store, now }],
        staticSummary: "Compute the statistics",
      }),
    );
}
