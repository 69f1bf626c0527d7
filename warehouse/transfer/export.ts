// An export is a tar file: first the entry CONTENTS, and then the data files, each named by its key.
// It holds no subscribers, webhooks or watches, and nothing from a confidential source.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { pack } from "tar-stream";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { filesOf, type Manifest } from "../../buckets/generations/manifest.js";
import { checked } from "../../buckets/storage/digests.js";
import { NotLoaded, Refusal } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { withoutConfidential } from "../datasets/confidential.js";
import type { DatasetStore } from "../datasets/schema.js";
import type { ReportProgress } from "../datasets/writer.js";

export const CONTENTS = "vulnlake-export.json";

export interface Contents {
  /** The export leaves out the files that were added up to this generation. It is 0 for a whole export. */
  since: number;
  manifest: Manifest;
}

export interface Transferred {
  generation: number;
  files: number;
  bytes: number;
}

/** Writes the newest generation to `path`, with the files added after generation `since`. Checks each as it goes. */
export async function exportStore(
  store: DatasetStore,
  path: string,
  since: number,
  progress: ReportProgress,
): Promise<Transferred> {
  const newest = await readLatestManifest(store.bucket);
  const manifest = store.schema.parts.forTransfer(withoutConfidential(newest));
  const { generation } = manifest;
  if (generation === 0)
    throw new NotLoaded(`There is no store in ${store.bucket.location}, so there is nothing to export.`);
  if (since > generation) throw new Refusal(`--since ${since} is past the newest generation, which is ${generation}.`);
  const files = filesOf(manifest).filter(({ addedIn = generation }) => addedIn > since);
  const archive = pack();
  const addEntries = async (): Promise<void> => {
    archive.entry({ name: CONTENTS }, JSON.stringify({ since, manifest } satisfies Contents));
    for (const [done, file] of files.entries()) {
      progress(done, files.length);
      const content = checked(file, await store.bucket.stream(file.key), store.bucket.location);
      await pipeline(content, archive.entry({ name: file.key, size: file.bytes }));
    }
    archive.finalize();
  };
  await Promise.all([addEntries(), pipeline(archive, createWriteStream(path, { flush: true }))]);
  return { generation, files: files.length, bytes: sum(files.map(({ bytes }) => bytes)) };
}
