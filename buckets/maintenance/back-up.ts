// Copies a whole store, private state included. A back-up and a restore are the same copy in opposite directions.
import { NotLoaded, Refusal } from "../../domain/common/errors.js";
import { mapConcurrently, sum } from "../../domain/common/lists.js";
import { commitManifest, readLatestManifest, storeName } from "../generations/generations.js";
import { importedFiles } from "../generations/imported.js";
import { type FileRef, filesOf, type Manifest } from "../generations/manifest.js";
import { allPrivateDocuments, PRIVATE } from "../private/document.js";
import type { Bucket } from "../storage/bucket.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { PRIVATE_FILES } from "../private/files.js";
import { PRIVATE_LOGS } from "../private/log.js";
import { DamagedFile, digest } from "../storage/digests.js";
import { DATA, generationKey, GENERATIONS, IDENTITY, IMPORTED } from "../storage/keys.js";
import type { Store } from "../store.js";

const PARALLEL_COPIES = 4;

/** What a copy did. `files` and `bytes` count only the files that had to be transferred. */
export interface CopyReport {
  generation: number;
  files: number;
  bytes: number;
  privateDocuments: number;
}

type OnProgress = (done: number, total: number) => void;

/**
 * Copies the newest generation and the private documents, and removes what an earlier copy left in `to`.
 * Files that `to` already has intact are not copied again, and it remains a complete store at every moment.
 */
export async function copyStore(from: Store, to: Store, progress: OnProgress): Promise<CopyReport> {
  // The documents are read before the manifest, so that no webhook's cursor is ahead of the change log.
  const allDocuments = await allPrivateDocuments(from.bucket);
  const documents = await mapConcurrently(allDocuments, PARALLEL_COPIES, (document) => document.readNewestObject());
  const manifest = await readLatestManifest(from.bucket);
  const targetManifest = await readLatestManifest(to.bucket);
  if (manifest.generation === 0) throw new NotLoaded(`There is no store in ${from.bucket.location}.`);
  const name = await storeName(from.bucket);
  await refuseAnotherStore(to.bucket, targetManifest, name);
  refuseNewerGeneration(to.bucket, targetManifest, manifest);

  await to.bucket.write(IDENTITY, Buffer.from(JSON.stringify({ name })));
  const importList = await from.bucket.read(IMPORTED);
  const imported = await importedFiles(from.bucket);
  const files = [...new Map([...filesOf(manifest), ...imported].map((file) => [file.key, file])).values()];
  const copied = await copyMissingFiles(from, to, files, progress);
  if (importList) await to.bucket.write(IMPORTED, importList);
  const privateKeys = await copyPrivateObjects(from.bucket, to.bucket);
  await mapConcurrently(documents, PARALLEL_COPIES, ({ key, bytes }) => to.bucket.write(key, bytes));
  await commitManifest(to.bucket, manifest);

  // If the target had no manifest, its files are not an earlier copy's, and may be all that is left of a store.
  if (targetManifest.generation > 0) {
    const keys = [...files, ...documents].map(({ key }) => key);
    await removeAllExcept(to.bucket, new Set([...keys, ...privateKeys, generationKey(manifest.generation)]));
  }
  return {
    generation: manifest.generation,
    files: copied.length,
    bytes: sum(copied.map(({ bytes }) => bytes)),
    privateDocuments: documents.length,
  };
}

/**
 * Copies the private files and logs, and returns their keys. It runs after the documents were read, and a replaced file
 * is kept for a day, so every file that those documents name is among them.
 */
async function copyPrivateObjects(from: Bucket, to: Bucket): Promise<string[]> {
  const keys = [...(await from.list(PRIVATE_FILES)), ...(await from.list(PRIVATE_LOGS))].map(({ key }) => key);
  const isNamedByHash = (key: string, bytes: Buffer | null): boolean => bytes !== null && key.endsWith(sha256(bytes));
  await mapConcurrently(keys, PARALLEL_COPIES, async (key) => {
    const isFile = key.startsWith(PRIVATE_FILES);
    if (isFile && isNamedByHash(key, await to.read(key))) return;
    // It may have been removed since the listing, with its project or by clean-up.
    const bytes = await from.read(key);
    if (bytes === null) return;
    if (isFile && !isNamedByHash(key, bytes)) throw new DamagedFile(`${key} in ${from.location} is damaged.`);
    await to.write(key, bytes);
  });
  return keys;
}

async function refuseAnotherStore(target: Bucket, targetManifest: Manifest, name: string): Promise<void> {
  const isInUse = targetManifest.generation > 0 || (await target.list(PRIVATE)).length > 0;
  if (isInUse && name !== (await storeName(target)))
    throw new Refusal(`${target.location} holds another store, which would be lost.`);
}

function refuseNewerGeneration(target: Bucket, targetManifest: Manifest, manifest: Manifest): void {
  if (targetManifest.generation >= manifest.generation && targetManifest.createdAt !== manifest.createdAt) {
    throw new Refusal(
      `${target.location} is at generation ${targetManifest.generation}, ` +
        `which would be lost to generation ${manifest.generation}.`,
    );
  }
}

/** Copies the files that are missing or corrupt in `to`, and returns them. */
async function copyMissingFiles(from: Store, to: Store, files: FileRef[], progress: OnProgress): Promise<FileRef[]> {
  const copied: FileRef[] = [];
  let done = 0;
  await mapConcurrently(files, PARALLEL_COPIES, async (file) => {
    if (!(await hasIntactCopy(to.bucket, file))) {
      const content = await from.bucket.stream(file.key);
      await to.receive(file, content, from.bucket.location);
      copied.push(file);
    }
    done++;
    progress(done, files.length);
  });
  return copied;
}

async function hasIntactCopy(bucket: Bucket, file: FileRef): Promise<boolean> {
  const content = await bucket.stream(file.key);
  if (!content) return false;
  const stored = await digest(content);
  return stored.sha256 === file.sha256;
}

/**
 * Removes every other manifest, data file and private object. That includes the older versions of private documents,
 * which may hold addresses that have been deleted since.
 */
async function removeAllExcept(bucket: Bucket, keptKeys: ReadonlySet<string>): Promise<void> {
  for (const prefix of [GENERATIONS, DATA, PRIVATE, PRIVATE_FILES, PRIVATE_LOGS]) {
    for (const { key } of await bucket.list(prefix)) {
      if (!keptKeys.has(key)) await bucket.remove(key);
    }
  }
}
