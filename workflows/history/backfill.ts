import { executeChild, isCancellation, sleep, workflowInfo } from "@temporalio/workflow";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import type { BackfillReport, BackfillRequest } from "../../domain/history/request.js";
import { rebuild } from "../publish/maintenance.js";
import { publishInTurn } from "../publish/publish.js";
import { backfillSteps, type BackfillRun } from "../steps/backfill.js";
import { activitiesFor } from "../support/activities.js";
import { startWhenIdIsFree } from "../support/exclusive.js";
import { rootMessage } from "../support/failures.js";
import { workflowIds } from "../support/ids.js";
import { indexHistoryInTurn } from "./index-history.js";

/** A step waits no longer than this, so that a source which is read for hours does not stop the backfill. */
const MAX_WAIT = 5 * MINUTE;

async function waitForIngests(store: string): Promise<void> {
  const giveUpAt = Date.now() + MAX_WAIT;
  for (let wait = SECOND; Date.now() < giveUpAt; wait = Math.min(2 * wait, MINUTE)) {
    if (!(await activitiesFor("see whether an ingest is running").isIngesting(workflowIds.source(store, "")))) return;
    await sleep(wait, { summary: "giving way to an ingest" });
  }
}

function describeFailure(error: unknown): string {
  if (isCancellation(error)) throw error;
  return rootMessage(error);
}

/** Reads the archives into the store. Its fixed id lets only one run at a time. */
export function readArchives(request: BackfillRequest): Promise<BackfillReport> {
  const { store } = request;
  const run: BackfillRun = {
    activitiesFor,
    publish: (results) => publishInTurn(store, results),
    id: workflowInfo().runId,
    giveWay: () => waitForIngests(store),
  };
  return backfillSteps(run, request, describeFailure);
}

/** Fills the time before the store's first observations from the upstreams' own archives. */
export async function backfill(request: BackfillRequest): Promise<BackfillReport> {
  const { store, origin, now } = request;
  const { outdated } = await activitiesFor("check the store").checkStore({ store, origin, sources: [] });
  if (outdated.length > 0) await rebuild({ store, now, onlyIfOutdated: true });
  const options = { workflowId: workflowIds.backfill(store), staticSummary: "Read the upstreams' archives" };
  const report = await startWhenIdIsFree(() => executeChild(readArchives, { ...options, args: [request] }));
  await indexHistoryInTurn(store);
  return report;
}
