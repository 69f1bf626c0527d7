// The workflows that build datasets from published generations. Only the publish of their results waits its turn.
import { executeChild, workflowInfo } from "@temporalio/workflow";
import { iso } from "../../domain/common/time.js";
import type { PublishRequest } from "../../warehouse/publish/work.js";
import { indexHistoryInTurn } from "../history/index-history.js";
import { followProjectsInTurn } from "../projects/follow.js";
import { type FollowerRun, mapSteps, recomputeSteps } from "../steps/followers.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { workflowIds } from "../support/ids.js";
import { publishInTurn } from "./publish.js";

/** The argument of the workflows that work on a store as a whole. */
export interface Maintenance {
  store: string;
  now?: string;
}

function followerRun({ store, now }: Maintenance): FollowerRun {
  const publish = (request: PublishRequest) => publishInTurn(store, request);
  return { activitiesFor, publish, id: workflowInfo().runId, time: now ?? iso(Date.now()) };
}

/** Maps the CVEs that are due to Nixpkgs attributes. */
export async function map(request: Maintenance): Promise<{ generation: number | null }> {
  return { generation: await mapSteps(followerRun(request)) };
}

/** Writes the precomputed answers into the next generation. */
export async function recompute(request: Maintenance): Promise<{ generation: number | null }> {
  return { generation: await recomputeSteps(followerRun(request)) };
}

/** Runs the followers that are behind. With `eager`, the statistics are not left to their Schedule. */
export async function runDueFollowers({ store, now }: Maintenance, eager: boolean): Promise<void> {
  const due = await activitiesFor("see what has to follow").planFollowUp(eager);
  const run = (workflow: typeof map, workflowId: string, staticSummary: string) =>
    startWhenIdIsFree(() => executeChild(workflow, { workflowId, args: [{ store, now }], staticSummary }));
  if (due.map) await run(map, workflowIds.map(store), "Map CVEs to Nixpkgs");
  if (due.projects) await followProjectsInTurn({ store, now });
  if (due.recompute) await run(recompute, workflowIds.recompute(store), "Compute the statistics");
  if (due.history) await indexHistoryInTurn(store);
}
