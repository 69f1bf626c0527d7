// Compresses an answer's body.
import { promisify } from "node:util";
import { brotliCompress, constants, crc32, gzip, gzipSync } from "node:zlib";

/** A part of a body that is at hand as deflate blocks already. */
export interface DeflatedPart {
  start: number;
  end: number;
  blocks: Buffer;
}

/** Up to this size, handing a body to another thread costs more than compressing it. */
const MAX_BYTES_IN_PLACE = 32 << 10;
/** The most that a deflate block can hold as it is. */
const MAX_STORED_BYTES = 0xffff;
/** Says: deflate, no name, no time, from an unknown system. */
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);

const gzipAsync = promisify(gzip);
const brotliAsync = promisify(brotliCompress);

/** Returns the header of a deflate block that holds some bytes as they are (RFC 1951, section 3.2.4). */
function storedBlockHeader(length: number, isLast: boolean): Buffer {
  const header = Buffer.allocUnsafe(5);
  header[0] = Number(isLast);
  header.writeUInt16LE(length, 1);
  header.writeUInt16LE(MAX_STORED_BYTES - length, 3);
  return header;
}

/** Makes a gzip file around a part that is deflated already. The little that is before and after it is only stored. */
function gzipAround(body: Buffer, { start, end, blocks }: DeflatedPart): Buffer {
  const trailer = Buffer.allocUnsafe(8);
  trailer.writeUInt32LE(crc32(body), 0);
  trailer.writeUInt32LE(body.length, 4);
  const before = [storedBlockHeader(start, false), body.subarray(0, start)];
  const after = [storedBlockHeader(body.length - end, true), body.subarray(end)];
  return Buffer.concat([GZIP_HEADER, ...before, blocks, ...after, trailer]);
}

export function compress(body: Buffer, encoding: "gzip" | "br", part?: DeflatedPart): Buffer | Promise<Buffer> {
  if (encoding === "br") return brotliAsync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 3 } });
  if (part && body.length - (part.end - part.start) <= MAX_STORED_BYTES) return gzipAround(body, part);
  if (body.length > MAX_BYTES_IN_PLACE) return gzipAsync(body, { level: 4 });
  return gzipSync(body, { level: 1, chunkSize: Math.max(constants.Z_MIN_CHUNK, body.length >> 1) });
}
