import { executeChild } from "@temporalio/workflow";
import type { PublishReport, PublishRequest } from "../../warehouse/publish/work.js";
import { publishSteps } from "../steps/publish.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";

/** Makes one generation. Its fixed id lets only one run at a time. */
export function publish(request: PublishRequest): Promise<PublishReport> {
  return publishSteps(activitiesFor, request);
}

function describeRequest(request: PublishRequest): string {
  if (request.kind === "batch") return request.sources.map(({ source }) => source).join(", ");
  return request.kind === "results" ? `the results of ${request.follower}` : `a ${request.kind}`;
}

/** Publishes as a child workflow, after any publish that is running. */
export function publishInTurn(store: string, request: PublishRequest): Promise<PublishReport> {
  const options = { workflowId: workflowIds.publish(store), staticSummary: `Publish ${describeRequest(request)}` };
  return startWhenIdIsFree(() => executeChild(publish, { ...options, args: [request] }));
}
