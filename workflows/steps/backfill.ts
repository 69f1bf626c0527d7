import { mapConcurrently } from "../../domain/common/lists.js";
import { Refusal } from "../../domain/common/errors.js";
import type { ArchiveReport, ArchiveRequest, BackfillReport, BackfillRequest } from "../../domain/history/request.js";
import { shardsOf } from "../../domain/ingest/shards.js";
import { describeShard, discardStaged } from "./activities.js";
import type { FollowerRun } from "./followers.js";

export interface BackfillRun extends Omit<FollowerRun, "time"> {
  /** Waits while an ordinary ingest is running. */
  giveWay(): Promise<void>;
}

/** Few shards run at a time, so that an ingest never queues behind many of them. */
const PARALLEL_INDEX_SHARDS = 2;
const MAX_NOTES = 5;

/** Reads one archive, and publishes it a step at a time. It counts in `report`, so that a failure keeps the counts. */
async function readOneArchive(
  run: BackfillRun,
  request: BackfillRequest,
  archive: ArchiveRequest,
  report: ArchiveReport,
) {
  const { activitiesFor } = run;
  const { steps, ...about } = await activitiesFor(`fetch and plan ${report.name}`).planArchive(request, archive);
  Object.assign(report, about);
  let compactionDue = false;
  for (const [index, step] of steps.entries()) {
    await run.giveWay();
    const label = `${about.name}, step ${index + 1} of ${steps.length}`;
    const { counts, problems, results } = await activitiesFor(label).readArchive(step, label);
    const publication = await run.publish({ ...results, id: `${run.id}/${step.key}` });
    if (!publication.published) throw new Refusal("The store changed under the backfill. Run it again to go on.");
    compactionDue = publication.compactionDue;
    report.read += counts.read;
    report.stored += counts.stored;
    report.skipped += counts.skipped;
    report.notes = [...report.notes, ...problems.map((problem) => `Skipped ${problem}`)].slice(0, MAX_NOTES);
  }
  await discardStaged(activitiesFor, steps);
  return compactionDue;
}

/** Reads each archive in turn. One that fails is reported, and does not stop the others. */
export async function backfillSteps(
  run: BackfillRun,
  request: BackfillRequest,
  describeFailure: (error: unknown) => string,
): Promise<BackfillReport> {
  const result: BackfillReport = { archives: [], compactionDue: false };
  for (const archive of request.archives) {
    const { source, location: name } = archive;
    const report: ArchiveReport = {
      source,
      name,
      read: 0,
      stored: 0,
      skipped: 0,
      from: null,
      through: null,
      notes: [],
    };
    result.archives.push(report);
    try {
      if (await readOneArchive(run, request, archive, report)) result.compactionDue = true;
    } catch (error) {
      Object.assign(report, { from: null, through: null, error: describeFailure(error) });
    }
  }
  return result;
}

/** Builds the index of the archives, unless it is up to date. The old index answers until the new one is published. */
export async function historyIndexSteps(run: Omit<FollowerRun, "time">): Promise<void> {
  const { activitiesFor } = run;
  const plan = await activitiesFor("sort the archives by record").planHistoryIndex();
  if (!plan) return;
  const shards = shardsOf(plan.shards);
  const records = await mapConcurrently(shards, PARALLEL_INDEX_SHARDS, (shard) =>
    activitiesFor(`index the revisions, ${describeShard(shard)}`).indexRevisions(plan, shard),
  );
  const files = await mapConcurrently(shards, PARALLEL_INDEX_SHARDS, (shard) =>
    activitiesFor(`index the CVEs and packages, ${describeShard(shard)}`).indexKeys(plan, records, shard),
  );
  const results = await activitiesFor("put the index together").finishHistoryIndex(plan, records, files.flat());
  await run.publish({ ...results, id: `${run.id}/index` });
  await discardStaged(activitiesFor, [plan.manifest, plan.events, ...records.map(({ links }) => links)]);
}
