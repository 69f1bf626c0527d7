// The list of the last import's files. Clean-up keeps these files even after compaction has replaced them, because the
// next incremental export leaves them out.
import type { Bucket } from "../storage/bucket.js";
import { IMPORTED } from "../storage/keys.js";
import type { FileRef } from "./manifest.js";

/** Reads the list, which is empty for a store that never imported anything. */
export async function importedFiles(bucket: Bucket): Promise<FileRef[]> {
  const stored = await bucket.read(IMPORTED);
  return JSON.parse(stored?.toString() ?? "[]") as FileRef[];
}

/** Replaces the list. */
export function keepImported(bucket: Bucket, files: FileRef[]): Promise<void> {
  const listed = files.map(({ key, bytes, sha256 }) => ({ key, bytes, sha256 }));
  return bucket.write(IMPORTED, Buffer.from(JSON.stringify(listed)));
}
