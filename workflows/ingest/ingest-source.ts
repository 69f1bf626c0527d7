import {
  ApplicationFailure,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { StagedSource } from "../../activities/index.js";
import type { IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import { stageSource } from "../steps/ingest.js";
import { activitiesFor } from "../support/activities.js";
import { rootMessage } from "../support/failures.js";

/** Tells the parent what this child has staged. */
export const staged = defineSignal<[StagedSource]>("staged");
/** Tells a child that its data is published, so that it may end. */
export const published = defineSignal<[SourceReport]>("published");

/**
 * Reads one source. If that staged anything, it stays open until the publish, which keeps the next run out.
 * Otherwise it returns at once: what it found, or null when the mirror lacks the source.
 */
export async function ingestSource(
  request: IngestRequest,
  source: string,
): Promise<StagedSource | SourceReport | null> {
  const outcome: { report?: SourceReport } = {};
  setHandler(published, (report) => void (outcome.report = report));

  const result = await stageSource(activitiesFor, { request, source }, causeOf);
  const parent = workflowInfo().parent;
  if (!parent || !result?.parts.some(({ read }) => read)) return result;
  await getExternalWorkflowHandle(parent.workflowId, parent.runId).signal(staged, result);
  await condition(() => outcome.report !== undefined);
  if (outcome.report?.outcome === "failed")
    throw ApplicationFailure.nonRetryable(outcome.report.errors.join("; "), "SourceFailed");
  return outcome.report ?? null;
}

function causeOf(failure: unknown): string {
  if (isCancellation(failure)) throw failure;
  return rootMessage(failure);
}
