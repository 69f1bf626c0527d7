import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../domain/common/lists.js";
import { DAY } from "../../domain/common/time.js";
import { listGenerations, readManifest } from "../generations/generations.js";
import { importedFiles } from "../generations/imported.js";
import { filesOf } from "../generations/manifest.js";
import { removeEmptiedVersions } from "../private/document.js";
import { unlessMissing } from "../storage/directory.js";
import { DATA, generationKey, STAGING } from "../storage/keys.js";
import type { Store } from "../store.js";

/** How long readers may go on using a generation after it was replaced. */
const REPLACED_GENERATION_KEPT = DAY;
/** Publishing refuses older files, since clean-up is about to take them. */
export const STAGED_FILE_USABLE = DAY;
const UNNAMED_FILE_KEPT = 2 * DAY;

export interface CleanUpReport {
  generations: number;
  files: number;
  bytes: number;
}

export async function cleanUp(store: Store, now: number): Promise<CleanUpReport> {
  const { bucket } = store;
  // Listed before the manifests are read, so that a file published meanwhile is either named or unlisted.
  const files = [...(await bucket.list(DATA)), ...(await bucket.list(STAGING))];
  const named = new Set<string>();
  const expired = await listGenerations(bucket);
  for (let generation = expired.pop(); generation !== undefined; generation = expired.pop()) {
    const manifest = await readManifest(bucket, generation);
    if (!manifest) continue;
    for (const { key } of filesOf(manifest)) named.add(key);
    // Every earlier generation was replaced by then.
    if (now - Date.parse(manifest.createdAt) > REPLACED_GENERATION_KEPT) break;
  }
  if (named.size > 0) for (const { key } of await importedFiles(bucket)) named.add(key);
  for (const generation of expired) await bucket.remove(generationKey(generation));
  // With no manifest at all, the files may be all that is left of a store.
  const unwanted = files.filter(
    ({ key, modifiedAt }) =>
      !named.has(key) && now - modifiedAt > UNNAMED_FILE_KEPT && (named.size > 0 || key.startsWith(STAGING)),
  );
  for (const { key } of unwanted) await bucket.remove(key);
  await removeEmptiedVersions(bucket, now);
  await pruneCache(store, now);
  return { generations: expired.length, files: unwanted.length, bytes: sum(unwanted.map(({ bytes }) => bytes)) };
}

/** Drops the local copies of files that the bucket no longer has, and what killed processes left behind. */
export async function pruneCache({ bucket, cache, scratchRoot }: Store, now: number): Promise<void> {
  for (const prefix of [DATA, STAGING]) {
    const cached = await cache.list(prefix);
    const stored = new Set((await bucket.list(prefix)).map(({ key }) => key));
    for (const { key, modifiedAt } of cached) if (!stored.has(key) && now - modifiedAt > DAY) await cache.remove(key);
  }
  for (const name of (await unlessMissing(readdir(scratchRoot))) ?? []) {
    const path = join(scratchRoot, name);
    const modifiedAt = (await unlessMissing(stat(path)))?.mtimeMs ?? now;
    if (now - modifiedAt > DAY) await rm(path, { recursive: true, force: true });
  }
}
