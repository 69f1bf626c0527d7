import { workflowInfo } from "@temporalio/workflow";
import type { Activities, Published } from "../../activities/index.js";
import { iso } from "../../domain/common/time.js";
import { activitiesFor } from "../support/activities.js";
import { type Maintenance, runDueFollowers } from "./followers.js";
import { publishInTurn } from "./publish.js";

/** Derives everything again from the permanent data, or with `onlyIfOutdated` only what an upgrade has outdated. */
export async function rebuild({
  store,
  now,
  onlyIfOutdated,
}: Maintenance & { onlyIfOutdated?: boolean }): Promise<Published> {
  const rebuilt = await publishInTurn(store, {
    kind: "rebuild",
    onlyIfOutdated,
    id: `rebuild-${workflowInfo().runId}`,
    time: now ?? iso(Date.now()),
  });
  await runDueFollowers({ store, now }, true);
  return rebuilt;
}

/** Only the swap of the merged files waits its turn among the publishes. */
export async function compact({ store }: Maintenance): Promise<{ merged: string[] }> {
  const merges = await activitiesFor("merge small files").mergeSegments();
  if (merges.length > 0) await publishInTurn(store, { kind: "compaction", id: workflowInfo().runId, merges });
  return { merged: merges.map(({ dataset, replaced }) => `${dataset}: ${replaced.length} files into one`) };
}

export function cleanUp(): ReturnType<Activities["cleanUp"]> {
  return activitiesFor("remove what no kept generation names").cleanUp();
}
