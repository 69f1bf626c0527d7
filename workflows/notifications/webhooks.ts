import { executeChild } from "@temporalio/workflow";
import { mapConcurrently } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { Maintenance } from "../publish/followers.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";

const PARALLEL_ENDPOINTS = 4;

/** Scans the watched SBOMs, and then sends each endpoint its new events. Each endpoint has its own back-off. */
export async function deliver({
  now,
}: Maintenance): Promise<{ endpoint: string; delivered: number; failure: string | null }[]> {
  const due = await activitiesFor("scan the watched SBOMs").prepareDeliveries(now ?? iso(Date.now()));
  return mapConcurrently(due, PARALLEL_ENDPOINTS, (endpoint) =>
    activitiesFor(`deliver to ${endpoint}`).deliverEvents(endpoint),
  );
}

/** Runs `deliver` if anybody listens. Only one runs at a time, which keeps each endpoint's events in order. */
export async function webhooks(request: Maintenance): Promise<void> {
  if (await activitiesFor("look for webhooks").hasListeners())
    await startWhenIdIsFree(() =>
      executeChild(deliver, {
        workflowId: `${request.store}/deliver`,
        args: [request],
        staticSummary: "Deliver webhooks",
      }),
    );
}
