import {
  ApplicationFailure,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";

import type { IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import type { StagedSource } from "../../warehouse/publish/work.js";
import { stageSource } from "../steps/ingest.js";
import { activitiesFor } from "../support/activities.js";
import { rootMessage } from "../support/failures.js";

/** Tells the parent what this child has staged. */
export const staged = defineSignal<[StagedSource]>("staged");
/** Tells a child that its data is published, so that it may end. */
export const published = defineSignal<[SourceReport]>("published");

/**
 * Stages one source. If there is data to publish, the workflow stays open until its parent has published it, which
 * keeps the next run for this source out. Otherwise it returns at once: what it found, or null if the mirror lacks
 * the source.
 */
export async function ingestSource(
  request: IngestRequest,
  source: string,
): Promise<StagedSource | SourceReport | null> {
  const outcome: { report?: SourceReport } = {};
  setHandler(published, (report) => void (outcome.report = report));

  const result = await stageSource(activitiesFor, { request, source }, describeFailure);
  const parent = workflowInfo().parent;
  if (!parent || !result?.parts.some(({ read }) => read)) return result;
  await getExternalWorkflowHandle(parent.workflowId, parent.runId).signal(staged, result);
  await condition(() => outcome.report !== undefined);
  if (outcome.report?.outcome === "failed")
    throw ApplicationFailure.nonRetryable(outcome.report.errors.join("; "), "SourceFailed");
  return outcome.report ?? null;
}

/** Returns the message of a failure. A cancellation is thrown again, because it must end the workflow. */
function describeFailure(failure: unknown): string {
  if (isCancellation(failure)) throw failure;
  return rootMessage(failure);
}
