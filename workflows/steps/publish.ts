import type { FileRef } from "../../buckets/generations/manifest.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { PARALLEL_SHARDS, shardsOf } from "../../domain/ingest/shards.js";
import type { PublishReport, PublishRequest, ShardResult } from "../../warehouse/publish/work.js";
import { type ActivitiesFor, describeShard, discardStaged } from "./activities.js";

type StagedFile = FileRef | null | undefined;

function filesBetweenSteps(results: ShardResult[]): StagedFile[] {
  return results.flatMap(({ touched, confidentialTouched, changes }) => [touched, confidentialTouched, changes]);
}

function stagedFilesOf(request: PublishRequest): StagedFile[] {
  if (request.kind === "batch") return request.sources.flatMap(({ parts }) => parts.map(({ read }) => read?.sightings));
  return request.kind === "results" ? filesBetweenSteps(request.derived) : [];
}

/** Runs the steps that build a pending generation: first by record, and then by key. */
async function build(
  activitiesFor: ActivitiesFor,
  { draft, shards: count, epssChanged }: { draft: FileRef; shards: number; epssChanged: boolean },
): Promise<ShardResult[]> {
  const shards = shardsOf(count);
  const [byRecord, indexes] = await Promise.all([
    mapConcurrently(shards, PARALLEL_SHARDS, (shard) =>
      activitiesFor(`record observations, ${describeShard(shard)}`).observe(draft, shard),
    ),
    Promise.all(epssChanged ? [activitiesFor("index the new EPSS days").indexEpss(draft)] : []),
  ]);
  const hasDirtyKeys = byRecord.some(({ touched, confidentialTouched }) => touched ?? confidentialTouched);
  const byKey = await mapConcurrently(hasDirtyKeys ? shards : [], PARALLEL_SHARDS, (shard) =>
    activitiesFor(`reconcile, ${describeShard(shard)}`).reconcile(draft, byRecord, shard),
  );
  return [...byRecord, ...indexes, ...byKey];
}

/** Makes the next generation. If another publisher takes its number first, builds it again on top of the winner's. */
export async function publishSteps(activitiesFor: ActivitiesFor, request: PublishRequest): Promise<PublishReport> {
  const staged = stagedFilesOf(request);
  let report: PublishReport | null = null;
  while (!report) {
    const prepared = await activitiesFor("work out the next generation").preparePublish(request);
    if ("done" in prepared) report = prepared.done;
    else {
      const results = await build(activitiesFor, prepared);
      staged.push(prepared.draft, ...filesBetweenSteps(results));
      report = await activitiesFor("create the generation").commitPublish(prepared.draft, results);
    }
  }
  await discardStaged(activitiesFor, staged);
  return report;
}
