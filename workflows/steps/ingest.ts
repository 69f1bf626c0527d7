import { isPresent, mapConcurrently } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { IngestRequest } from "../../domain/ingest/request.js";
import type { Batch, StagedPart, StagedSource } from "../../warehouse/publish/work.js";
import type { ActivitiesFor } from "./activities.js";

/** This is low, so that one source's many files do not queue ahead of another source's largest. */
const PARALLEL_PARTS = 3;
/** This covers the waves of a first load. What is left after that is read by the next ingest. */
const MAX_PASSES = 6;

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
    const parts = await mapConcurrently(
      planned,
      PARALLEL_PARTS,
      async ({ part, job, error, skipped }): Promise<StagedPart> => {
        if (!job) return { part, error, skipped };
        try {
          const { failure, ...read } = await activitiesFor(`read ${source} ${part}`).stagePart(request, {
            source,
            part,
            job,
          });
          return { part, read, error: failure };
        } catch (failure) {
          return { part, error: describeFailure(failure) };
        }
      },
    );
    return { source, parts };
  } catch (failure) {
    return { source, parts: [], error: describeFailure(failure) };
  }
}

/** Joins the staged sources of one ingest into the batch that is published. */
export function batchOf(request: IngestRequest, id: string, staged: (StagedSource | null)[]): Batch {
  const leftOut = (request.leftOut ?? []).map((source): StagedSource => ({ source, parts: [], leftOut: true }));
  return {
    kind: "batch",
    id,
    origin: request.origin.mirror === null ? "live" : "mirror",
    time: request.asOf ?? request.now ?? iso(Date.now()),
    backfilled: request.asOf !== undefined,
    sample: request.sample ?? false,
    sources: [...staged.filter(isPresent), ...leftOut],
  };
}

/** Returns the request for the pass that must follow a published one, or null if every source has been read to its end. */
export function nextPass(request: IngestRequest, { sources }: Batch, passesMade: number): IngestRequest | null {
  const isUnfinished = ({ skipped, read }: StagedPart): boolean => skipped === "waiting" || read?.hasMore === true;
  const unfinished = sources.filter(({ parts }) => parts.some(isUnfinished)).map(({ source }) => source);
  if (unfinished.length === 0 || passesMade >= MAX_PASSES) return null;
  const wave = request.wave === undefined ? undefined : request.wave + 1;
  // What the first pass has read in full is not read in full again.
  return { ...request, sources: unfinished, wave, full: false };
}
