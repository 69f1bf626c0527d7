// Compresses the values of a pack one by one, as raw deflate streams with the pack's preset dictionary.
import { constants, deflateRawSync, inflateRawSync } from "node:zlib";

/** Higher levels cost time and save almost nothing on values this small. */
const LEVEL = 3;
/** JSON rarely shrinks to less than a sixth of its size. */
const USUAL_RATIO = 6;

/** Sizes zlib's output buffer for the value at hand. The default of 16 KiB would be allocated anew for each value. */
const bufferFor = (expectedBytes: number): number => Math.max(constants.Z_MIN_CHUNK, Math.ceil(expectedBytes));

export function deflate(value: Buffer, dictionary: Buffer): Buffer {
  return deflateRawSync(value, { dictionary, level: LEVEL, chunkSize: bufferFor(value.length / 2) });
}

export function inflate(deflated: Buffer, dictionary: Buffer): Buffer {
  return inflateRawSync(deflated, { dictionary, chunkSize: bufferFor(deflated.length * USUAL_RATIO) });
}
