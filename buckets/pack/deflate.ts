// Deflate for many small values. Setting zlib up takes longer than packing a record, and Node's synchronous functions
// do it on every call. So this keeps one stream and drives its handle, and falls back on them if a Node release has none.
import {
  constants,
  createDeflateRaw,
  createInflateRaw,
  deflateRawSync,
  inflateRawSync,
  type Zlib,
  type ZlibReset,
} from "node:zlib";

interface Internals {
  _handle?: {
    onerror?: () => void;
    writeSync?: (
      flush: number,
      input: Buffer,
      from: number,
      length: number,
      output: Buffer,
      to: number,
      room: number,
    ) => void;
  };
  /** After a write: the room left in the output, and the input not yet taken. */
  _writeState?: Uint32Array;
}

/** The result is a view of a shared buffer, good until the next call of any codec. */
export type Codec = (input: Buffer) => Buffer;

const LEVEL = 3;
const room = Buffer.allocUnsafeSlow(1 << 20);

function reusing(open: () => Zlib & ZlibReset, oneOff: Codec): Codec {
  let stream: (Zlib & ZlibReset & Internals) | undefined;
  return (input) => {
    stream ??= open();
    const { _handle: handle, _writeState: state } = stream;
    if (!handle?.writeSync || !state) return oneOff(input);
    const outcome = { failed: false };
    handle.onerror = () => void (outcome.failed = true);
    handle.writeSync(constants.Z_FINISH, input, 0, input.length, room, 0, room.length);
    const left = state[0] ?? 0;
    stream.reset();
    // A value that outgrows the buffer goes the ordinary way, and so does a faulty one, for its error.
    return outcome.failed || left === 0 ? oneOff(input) : room.subarray(0, room.length - left);
  };
}

function perDictionary(make: (dictionary: Buffer) => Codec): (dictionary: Buffer) => Codec {
  const codecs = new Map<string, Codec>();
  return (dictionary) => {
    const key = dictionary.toString("latin1");
    const codec = codecs.get(key) ?? make(Buffer.from(dictionary));
    codecs.set(key, codec);
    return codec;
  };
}

export const deflaterFor = perDictionary((dictionary) => {
  const options = { dictionary, level: LEVEL };
  return reusing(
    () => createDeflateRaw(options),
    (input) => deflateRawSync(input, options),
  );
});

export const inflaterFor = perDictionary((dictionary) =>
  reusing(
    () => createInflateRaw({ dictionary }),
    (input) => inflateRawSync(input, { dictionary }),
  ),
);
