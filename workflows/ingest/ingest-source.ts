import {
  ApplicationFailure,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import type { StagedPart, StagedSource } from "../../activities/index.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import type { IngestRequest, SourceReport } from "../../domain/ingest/request.js";
import { activitiesFor } from "../support/activities.js";
import { rootMessage } from "../support/failures.js";

/** To the parent. */
export const staged = defineSignal<[StagedSource]>("staged");
/** From the parent. */
export const published = defineSignal<[SourceReport]>("published");

/** Few enough that one source's many files do not queue ahead of another's largest. */
const PARALLEL_PARTS = 3;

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

  const result = await stage(request, source);
  const parent = workflowInfo().parent;
  if (!parent || !result?.parts.some(({ read }) => read)) return result;
  await getExternalWorkflowHandle(parent.workflowId, parent.runId).signal(staged, result);
  await condition(() => outcome.report !== undefined);
  if (outcome.report?.outcome === "failed")
    throw ApplicationFailure.nonRetryable(outcome.report.errors.join("; "), "SourceFailed");
  return outcome.report ?? null;
}

async function stage(request: IngestRequest, source: string): Promise<StagedSource | null> {
  try {
    const planned = await activitiesFor(`find what is new in ${source}`).planSource(request, source);
    if (planned === null) return null;
    const parts = await mapConcurrently(planned, PARALLEL_PARTS, async ({ part, job, error }): Promise<StagedPart> => {
      if (!job) return { part, error };
      try {
        return { part, read: await activitiesFor(`read ${source} ${part}`).stagePart(request, { source, part, job }) };
      } catch (failure) {
        return { part, error: causeOf(failure) };
      }
    });
    return { source, parts };
  } catch (failure) {
    return { source, parts: [], error: causeOf(failure) };
  }
}

function causeOf(failure: unknown): string {
  if (isCancellation(failure)) throw failure;
  return rootMessage(failure);
}
