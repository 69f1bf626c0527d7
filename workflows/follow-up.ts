import { executeChild } from "@temporalio/workflow";
import { workflowIds } from "../domain/ingest.js";
import { doing } from "./activities.js";
import { whenFree } from "./exclusive.js";
import type { Maintenance } from "./maintenance.js";
import { map } from "./map.js";
import { recompute } from "./recompute.js";

/** Brings up to date what derives from published generations. `eager` does not leave the statistics to their Schedule. */
export async function followUp({ store, now }: Maintenance, eager: boolean): Promise<void> {
  const due = await doing("see what has to follow").planFollowUp(eager);
  if (due.map)
    await whenFree(() =>
      executeChild(map, {
        workflowId: workflowIds.map(store),
        args: [{ store, now }],
        staticSummary: "Map CVEs to Nixpkgs",
      }),
    );
  if (due.recompute)
    await whenFree(() =>
      executeChild(recompute, {
        workflowId: workflowIds.recompute(store),
        args: [{ store, now }],
        staticSummary: "Compute the statistics",
      }),
    );
}
