// The files of the last import. They outlast compaction here, because the next incremental export leaves them out.
import type { Bucket } from "../storage/bucket.js";
import { IMPORTED } from "../storage/keys.js";
import type { FileRef } from "./manifest.js";

export async function importedFiles(bucket: Bucket): Promise<FileRef[]> {
  return JSON.parse((await bucket.read(IMPORTED))?.toString() ?? "[]") as FileRef[];
}

export function keepImported(bucket: Bucket, files: FileRef[]): Promise<void> {
  return bucket.write(
    IMPORTED,
    Buffer.from(JSON.stringify(files.map(({ key, bytes, sha256 }) => ({ key, bytes, sha256 })))),
  );
}
