import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import type { Batch, StagedPart, StagedSource } from "../../warehouse/publish/work.js";
import type { ActivitiesFor } from "./activities.js";

/** This is low, so that one source's many files do not queue ahead of another source's largest. */
const PARALLEL_PARTS = 3;

/**
 * Plans a source and stages each of its parts. Returns null when there is nothing to read the source from.
 * `describeFailure` words an activity's failure for the report, or throws one that must end the run.
 */
export async function stageSource(
  activitiesFor: ActivitiesFor,
  { request, source }: { request: IngestRequest; source: string },
  describeFailure: (failure: unknown) => string,
): Promise<StagedSource | null> {
  try {
    const planned = await activitiesFor(`find what is new in ${source}`).planSource(request, source);
    if (planned === null) return null;
    const parts = await mapConcurrently(planned, PARALLEL_PARTS, async ({ part, job, error }): Promise<StagedPart> => {
      if (!job) return { part, error };
      try {
        return { part, read: await activitiesFor(`read ${source} ${part}`).stagePart(request, { source, part, job }) };
      } catch (failure) {
        return { part, error: describeFailure(failure) };
      }
    });
    return { source, parts };
  } catch (failure) {
    return { source, parts: [], error: describeFailure(failure) };
  }
}

/** Joins the staged sources of one ingest into the batch that is published. */
export function batchOf(request: IngestRequest, id: string, staged: (StagedSource | null)[]): Batch {
  return {
    kind: "batch",
    id,
    origin: request.origin.mirror === null ? "live" : "mirror",
    time: request.asOf ?? request.now ?? iso(Date.now()),
    backfilled: request.asOf !== undefined,
    sample: request.sample ?? false,
    sources: staged.filter(isPresent),
  };
}
