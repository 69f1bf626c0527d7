import { executeChild, workflowInfo } from "@temporalio/workflow";
import { publishInTurn } from "../publish/publish.js";
import { historyIndexSteps } from "../steps/backfill.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";

/** Builds the index of the backfilled archives. Its fixed id lets only one run at a time. */
export function indexHistory({ store }: { store: string }): Promise<void> {
  const { runId: id } = workflowInfo();
  return historyIndexSteps({ activitiesFor, publish: (request) => publishInTurn(store, request), id });
}

/** Runs `indexHistory` as a child workflow, after any that is running. */
export function indexHistoryInTurn(store: string): Promise<void> {
  const options = { workflowId: workflowIds.history(store), staticSummary: "Index the upstreams' archives" };
  return startWhenIdIsFree(() => executeChild(indexHistory, { ...options, args: [{ store }] }));
}
