// Streams the files of a tar archive that is compressed with Zstandard.
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { messageOf } from "../../domain/common/errors.js";
import { BadDownload } from "../errors.js";
import { readCheckedHead } from "../http/files.js";

export interface TarFile {
  path: string;
  /** Null for a file that is larger than the limit. */
  bytes: Buffer | null;
}

/** Little is unpacked at a time, because a few bytes can stand for a great many. */
const INPUT_BYTES = 4096;

async function* unpack(path: string): AsyncGenerator<Uint8Array> {
  const { Decompress } = await import("fzstd");
  const unpacked: Uint8Array[] = [];
  const decoder = new Decompress((chunk) => unpacked.push(chunk));
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    for (let start = 0; start < chunk.length; start += INPUT_BYTES) {
      decoder.push(chunk.subarray(start, start + INPUT_BYTES));
      yield* unpacked.splice(0);
    }
  }
  decoder.push(new Uint8Array(0), true);
  yield* unpacked;
}

export async function* readTarZst(name: string, path: string, maxFileBytes: number): AsyncGenerator<TarFile> {
  await readCheckedHead(name, path);
  const { extract } = await import("tar-stream");
  const archive = extract();
  pipeline(unpack(path), archive, () => undefined);
  try {
    for await (const entry of archive) {
      const { name: member, type, size } = entry.header;
      const isWanted = type === "file" && size <= maxFileBytes;
      const chunks: Buffer[] = [];
      for await (const chunk of entry as AsyncIterable<Buffer>) if (isWanted) chunks.push(chunk);
      if (type === "file") yield { path: member, bytes: isWanted ? Buffer.concat(chunks) : null };
    }
  } catch (error) {
    throw new BadDownload(`${name} is cut short or damaged: ${messageOf(error)}`);
  }
}
