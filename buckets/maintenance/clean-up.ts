import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "../../domain/common/lists.js";
import { DAY } from "../../domain/common/time.js";
import { listGenerations, readManifest } from "../generations/generations.js";
import { importedFiles } from "../generations/imported.js";
import { filesOf } from "../generations/manifest.js";
import { removeEmptiedVersions } from "../private/document.js";
import type { Bucket } from "../storage/bucket.js";
import { unlessMissing } from "../storage/directory.js";
import { DATA, generationKey, STAGING } from "../storage/keys.js";
import type { Store } from "../store.js";

/** How long readers may go on using a generation after it was replaced. */
const REPLACED_GENERATION_KEPT = DAY;
/** How long a staged file may wait to be published. Older ones are refused, since clean-up is about to remove them. */
export const STAGED_FILE_USABLE = DAY;
/** How old a file that no manifest refers to must be before it is removed. */
const UNREFERENCED_FILE_KEPT = 2 * DAY;

/** How much a clean-up removed from the bucket. */
export interface CleanUpReport {
  generations: number;
  files: number;
  bytes: number;
}

/** Removes expired generations, unreferenced files, emptied versions of private documents and stale local files. */
export async function cleanUp(store: Store, now: number): Promise<CleanUpReport> {
  const { bucket } = store;
  // The files are listed before the manifests are read, so one that is published meanwhile is referenced or unlisted.
  const dataFiles = await bucket.list(DATA);
  const stagedFiles = await bucket.list(STAGING);
  const { referenced, expired } = await readRetention(bucket, now);
  for (const generation of expired) await bucket.remove(generationKey(generation));

  // With no manifest at all, the data files may be all that is left of a store.
  const candidates = referenced.size > 0 ? [...dataFiles, ...stagedFiles] : stagedFiles;
  const unwanted = candidates.filter(
    ({ key, modifiedAt }) => !referenced.has(key) && now - modifiedAt > UNREFERENCED_FILE_KEPT,
  );
  for (const { key } of unwanted) await bucket.remove(key);
  await removeEmptiedVersions(bucket, now);
  await pruneCache(store, now);
  return { generations: expired.length, files: unwanted.length, bytes: sum(unwanted.map(({ bytes }) => bytes)) };
}

/** Finds the keys of the files that are still needed, and the generations that no reader may use any more. */
async function readRetention(bucket: Bucket, now: number): Promise<{ referenced: Set<string>; expired: number[] }> {
  const generations = await listGenerations(bucket);
  const referenced = new Set<string>();
  let expired: number[] = [];
  for (const generation of generations.toReversed()) {
    const manifest = await readManifest(bucket, generation);
    if (!manifest) continue;
    for (const { key } of filesOf(manifest)) referenced.add(key);
    // Every earlier generation had been replaced by the time this one was created.
    if (now - Date.parse(manifest.createdAt) > REPLACED_GENERATION_KEPT) {
      expired = generations.filter((earlier) => earlier < generation);
      break;
    }
  }
  if (referenced.size > 0) {
    for (const { key } of await importedFiles(bucket)) referenced.add(key);
  }
  return { referenced, expired };
}

/** Drops the local copies of files that the bucket no longer has, and what killed processes left behind. */
export async function pruneCache({ bucket, cache, scratchRoot }: Store, now: number): Promise<void> {
  for (const prefix of [DATA, STAGING]) {
    const cached = await cache.list(prefix);
    const stored = await bucket.list(prefix);
    const storedKeys = new Set(stored.map(({ key }) => key));
    for (const { key, modifiedAt } of cached) {
      if (!storedKeys.has(key) && now - modifiedAt > DAY) await cache.remove(key);
    }
  }
  const scratchFolders = await unlessMissing(readdir(scratchRoot));
  for (const name of scratchFolders ?? []) {
    const path = join(scratchRoot, name);
    const stats = await unlessMissing(stat(path));
    if (stats && now - stats.mtimeMs > DAY) await rm(path, { recursive: true, force: true });
  }
}
