// A follower is a workflow that builds datasets from published generations, outside the publish. It keeps a cursor in
// the manifest that says how far it has come.
import { readLatestManifest } from "../../buckets/generations/generations.js";
import type { Manifest } from "../../buckets/generations/manifest.js";
import type { JsonObject } from "../../domain/common/json.js";
import { withoutConfidential } from "./confidential.js";
import type { Dataset } from "./dataset.js";
import type { DatasetStore, Schema } from "./schema.js";
import { outdatedDatasets, withEmptied } from "./upgrade.js";

/** Returns the cursor that a follower had before a rebuild emptied its datasets. */
export function cursorBeforeRebuild({ followers }: Manifest, follower: string): JsonObject | undefined {
  return followers[`${follower}BeforeRebuild`];
}

/** Whether a follower's inputs were rebuilt. It must then go over everything, and its files answer until it has. */
export function mustStartOver({ followers }: Manifest, follower: string): boolean {
  return followers[follower]?.startOver === true;
}

/**
 * Prepares the followers for a rebuild. One that has a dataset among `unreadable` loses all its files, because they
 * are kept in step with one another. One that only has a dataset among `rebuilt` keeps them.
 */
export function withFollowersReset(
  schema: Schema,
  manifest: Manifest,
  { rebuilt, unreadable }: { rebuilt: readonly Dataset[]; unreadable: readonly Dataset[] },
): Manifest {
  const followers = { ...manifest.followers };
  const emptied: Dataset[] = [];
  for (const name of new Set(rebuilt.flatMap(({ follower }) => follower ?? []))) {
    const cursor = followers[name];
    if (unreadable.some(({ follower }) => follower === name)) {
      emptied.push(...schema.derived.filter(({ follower }) => follower === name));
      followers[`${name}BeforeRebuild`] = cursor ?? cursorBeforeRebuild(manifest, name);
      followers[name] = undefined;
    } else if (cursor) followers[name] = { ...cursor, startOver: true };
  }
  return { ...withEmptied(manifest, emptied), followers };
}

/** Returns the manifest that a follower works from: the newest, with public data only. Null while a rebuild is due. */
export async function readManifestToFollow({ bucket, schema }: DatasetStore): Promise<Manifest | null> {
  const manifest = await readLatestManifest(bucket);
  return outdatedDatasets(schema, manifest).length > 0 ? null : withoutConfidential(manifest);
}
