// The files in this folder give the order of a workflow's activities, and import nothing from Temporal. So the quick
// tests run the same order without a server.
import type { Activities } from "../../activities/index.js";
import type { FileRef } from "../../buckets/generations/manifest.js";
import { isPresent } from "../../domain/common/lists.js";
import type { Shard } from "../../domain/ingest/shards.js";

/** Returns the activities, labelled with what the call is for. */
export type ActivitiesFor = (summary: string) => Activities;

export const describeShard = ({ index, count }: Shard): string => `shard ${index + 1} of ${count}`;

/** Removes staged files that have served their purpose. A failure is ignored, since clean-up takes what is left. */
export async function discardStaged(
  activitiesFor: ActivitiesFor,
  files: (FileRef | null | undefined)[],
): Promise<void> {
  const keys = files.filter(isPresent).map(({ key }) => key);
  if (keys.length === 0) return;
  await activitiesFor("remove the staged files")
    .discardStaged(keys)
    .catch(() => undefined);
}
