// Copies a whole store, private state included. A back-up and a restore are the same copy in opposite directions.
import { NotLoaded, Refusal } from "../../domain/common/errors.js";
import { mapConcurrently, sum } from "../../domain/common/lists.js";
import { commitManifest, readLatestManifest, storeName } from "../generations/generations.js";
import { importedFiles } from "../generations/imported.js";
import { type FileRef, filesOf } from "../generations/manifest.js";
import { allPrivateDocuments, PRIVATE } from "../private/document.js";
import { digest } from "../storage/digests.js";
import { DATA, generationKey, GENERATIONS, IDENTITY, IMPORTED } from "../storage/keys.js";
import type { Store } from "../store.js";

const PARALLEL_COPIES = 4;

export interface Copied {
  generation: number;
  files: number;
  bytes: number;
  privateDocuments: number;
}

/** What `to` holds in sound form is not copied again, and it stays a whole store at every moment. */
export async function copyStore(
  from: Store,
  to: Store,
  progress: (done: number, total: number) => void,
): Promise<Copied> {
  // Read before the manifest, so that no webhook's cursor is ahead of the change log.
  const documents = await mapConcurrently(await allPrivateDocuments(from.bucket), PARALLEL_COPIES, (document) =>
    document.stored(),
  );
  const [manifest, held] = [await readLatestManifest(from.bucket), await readLatestManifest(to.bucket)];
  if (manifest.generation === 0) throw new NotLoaded(`There is no store in ${from.bucket.location}.`);
  const name = await storeName(from.bucket);
  const used = held.generation > 0 || (await to.bucket.list(PRIVATE)).length > 0;
  if (used && name !== (await storeName(to.bucket)))
    throw new Refusal(`${to.bucket.location} holds another store, which would be lost.`);
  if (held.generation >= manifest.generation && held.createdAt !== manifest.createdAt)
    throw new Refusal(
      `${to.bucket.location} is at generation ${held.generation}, which would be lost to generation ${manifest.generation}.`,
    );

  await to.bucket.write(IDENTITY, Buffer.from(JSON.stringify({ name })));
  const imported = await from.bucket.read(IMPORTED);

  const files = [
    ...new Map([...filesOf(manifest), ...(await importedFiles(from.bucket))].map((file) => [file.key, file])).values(),
  ];
  const lacking: FileRef[] = [];
  let done = 0;
  await mapConcurrently(files, PARALLEL_COPIES, async (file) => {
    const copy = await to.bucket.stream(file.key);
    if (!copy || (await digest(copy)).sha256 !== file.sha256) {
      await to.receive(file, await from.bucket.stream(file.key), from.bucket.location);
      lacking.push(file);
    }
    progress(++done, files.length);
  });
  if (imported) await to.bucket.write(IMPORTED, imported);
  for (const { key, bytes } of documents) await to.bucket.write(key, bytes);
  await commitManifest(to.bucket, manifest);

  // Among these are older versions of private documents, which may hold addresses that were deleted since.
  const wanted = new Set([...files, ...documents, { key: generationKey(manifest.generation) }].map(({ key }) => key));
  // Files that no manifest named are not an earlier copy's, and may be all that is left of a store.
  for (const prefix of held.generation > 0 ? [GENERATIONS, DATA, PRIVATE] : [])
    for (const { key } of await to.bucket.list(prefix)) if (!wanted.has(key)) await to.bucket.remove(key);
  return {
    generation: manifest.generation,
    files: lacking.length,
    bytes: sum(lacking.map(({ bytes }) => bytes)),
    privateDocuments: documents.length,
  };
}
