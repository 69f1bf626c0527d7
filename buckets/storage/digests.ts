import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { Refusal } from "../../domain/common/errors.js";
import type { FileRef } from "../generations/manifest.js";

/** A stored file is missing, or is not what was written. */
export class DamagedFile extends Refusal {
  override readonly name = "DamagedFile";
}

/** Reads a stream to its end, and returns its size and SHA-256. */
export async function digest(chunks: AsyncIterable<Buffer>): Promise<Omit<FileRef, "key">> {
  const hash = createHash("sha256");
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
  }
  return { bytes, sha256: hash.digest("hex") };
}

export function digestFile(path: string): Promise<Omit<FileRef, "key">> {
  return digest(createReadStream(path, { highWaterMark: 1 << 20 }));
}

/** Passes a file's content on, and throws at its end unless it is the file that was published. */
export async function* checked(
  file: FileRef,
  chunks: AsyncIterable<Buffer> | null,
  where: string,
): AsyncGenerator<Buffer> {
  if (!chunks) throw new DamagedFile(`${file.key} is missing from ${where}.`);
  const hash = createHash("sha256");
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
    if (bytes > file.bytes) break;
    yield chunk;
  }
  if (hash.digest("hex") !== file.sha256)
    throw new DamagedFile(`${file.key} in ${where} is not the file that was published.`);
}
