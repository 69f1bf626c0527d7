import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, messageOf } from "../../domain/common/errors.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { readCheckedHead } from "../http/files.js";

const CHUNK_BYTES = 1 << 18;

/** Streams a gzip file's content. A file that a browser or proxy has already unpacked is read as it is. */
export async function* readGzipFile(name: string, path: string, maxBytes: number): AsyncGenerator<Buffer> {
  const head = await readCheckedHead(name, path);
  const stored = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const zipped = head[0] === 0x1f && head[1] === 0x8b;
  const content = zipped ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined) : stored;
  let bytes = 0;
  try {
    for await (const chunk of content as AsyncIterable<Buffer>) {
      if (bytes === 0) rejectEmptyOrHtml(name, chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) throw new BadDownload(`${name} unpacks to more than ${maxBytes / 2 ** 20} MiB`);
      yield chunk;
    }
  } catch (error) {
    const code = codeOf(error);
    if (!code?.startsWith("Z_")) throw error;
    throw new BadDownload(`${name} is ${code === "Z_BUF_ERROR" ? "cut short" : "damaged"}: ${messageOf(error)}`);
  }
  if (bytes === 0) throw new BadDownload(`${name} is empty`);
}
