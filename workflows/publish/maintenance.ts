import { workflowInfo } from "@temporalio/workflow";
import type { Activities } from "../../activities/index.js";
import { iso } from "../../domain/common/time.js";
import type { PublishReport } from "../../warehouse/publish/work.js";
import { activitiesFor } from "../support/activities.js";
import { type Maintenance, runDueFollowers } from "./followers.js";
import { publishInTurn } from "./publish.js";

/** Derives everything again from the permanent data, or with `onlyIfOutdated` only what an upgrade has outdated. */
export async function rebuild({
  store,
  now,
  onlyIfOutdated,
}: Maintenance & { onlyIfOutdated?: boolean }): Promise<PublishReport> {
  const rebuilt = await publishInTurn(store, {
    kind: "rebuild",
    onlyIfOutdated,
    id: `rebuild-${workflowInfo().runId}`,
    time: now ?? iso(Date.now()),
  });
  await runDueFollowers({ store, now }, true);
  return rebuilt;
}

/** Merges small files. Other publishes go on meanwhile; only putting the merged files in place waits its turn. */
export async function compact({ store }: Maintenance): Promise<{ merged: string[] }> {
  const merges = await activitiesFor("merge small files").mergeSegments();
  if (merges.length > 0) await publishInTurn(store, { kind: "compaction", id: workflowInfo().runId, merges });
  return { merged: merges.map(({ dataset, replaced }) => `${dataset}: ${replaced.length} files into one`) };
}

export function cleanUp(): ReturnType<Activities["cleanUp"]> {
  return activitiesFor("remove what no kept generation names").cleanUp();
}
