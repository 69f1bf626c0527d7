import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { crc32 } from "node:zlib";
import { DamagedFile } from "../storage/digests.js";
import { inflate } from "./deflate.js";
import {
  DEFLATED,
  ENCODING_AT,
  ENTRY_HEADER_BYTES,
  FOOTER_AT,
  FOOTER_BYTES,
  INDEX_BYTES_PER_ENTRY,
  KEY_LENGTH_AT,
  keyOfEntry,
  MAGIC,
} from "./format.js";

interface Index {
  offsets: Float64Array;
  lengths: Uint32Array;
  hashes: Uint32Array;
  /**
   * Has one bit for each value of a hash's top bits, set when some key has such a hash. It rules out most absent keys
   * with one read of memory, which matters because a look-up asks dozens of files.
   */
  filter: Uint8Array;
  /** How far a hash is shifted right to give its bit in `filter`. */
  filterShift: number;
  dictionary: Buffer;
}

const READ_AHEAD_BYTES = 64 << 10;

/** One pack on disk. Reads are synchronous: from the page cache they cost less than a turn of the event loop. */
export class PackFile {
  private readonly descriptor: number;
  private loadedIndex: Index | undefined;

  constructor(readonly path: string) {
    this.descriptor = openSync(path, "r");
  }

  get dictionary(): Buffer {
    return this.index.dictionary;
  }

  /** The hashes of all keys, in ascending order. */
  get hashes(): Uint32Array {
    return this.index.hashes;
  }

  /** Returns a key's raw entry, which may be a tombstone, or null when there is none. `hash` is `keyHash(key)`. */
  find(key: string, hash: number): Buffer | null {
    const { hashes, filter, filterShift } = this.index;
    const bit = hash >>> filterShift;
    if (((filter[bit >>> 3] ?? 0) & (1 << (bit & 7))) === 0) return null;
    for (let at = firstAtLeast(hashes, hash); hashes[at] === hash; at++) {
      const entry = this.readEntry(at);
      if (keyOfEntry(entry) === key) return entry;
    }
    return null;
  }

  /** Yields the raw entries in the order in which they were written. */
  *entries(): Generator<Buffer> {
    const { offsets, lengths } = this.index;
    const order = Uint32Array.from(offsets.keys()).sort((a, b) => (offsets[a] ?? 0) - (offsets[b] ?? 0));
    const fileSize = fstatSync(this.descriptor).size;
    // They lie one after another, so many are read at once.
    let window: Buffer = Buffer.alloc(0);
    let windowStart = 0;
    for (const at of order) {
      const offset = offsets[at] ?? 0;
      const length = lengths[at] ?? 0;
      if (offset + length > windowStart + window.length) {
        window = this.read(Buffer.allocUnsafe(Math.max(length, Math.min(READ_AHEAD_BYTES, fileSize - offset))), offset);
        windowStart = offset;
      }
      yield this.checked(window.subarray(offset - windowStart, offset - windowStart + length));
    }
  }

  /** Decodes the value of a raw entry as text. */
  textOf(entry: Buffer): string {
    return this.valueOf(entry).toString();
  }

  close(): void {
    closeSync(this.descriptor);
  }

  /** Returns the value of a raw entry, decompressed. */
  valueOf(entry: Buffer): Buffer {
    const value = entry.subarray(ENTRY_HEADER_BYTES + entry.readUInt16LE(KEY_LENGTH_AT));
    return entry[ENCODING_AT] === DEFLATED ? inflate(value, this.dictionary) : value;
  }

  private get index(): Index {
    this.loadedIndex ??= this.readIndex();
    return this.loadedIndex;
  }

  private readIndex(): Index {
    const end = fstatSync(this.descriptor).size - FOOTER_BYTES;
    if (end < 0) this.throwDamaged();
    const footer = this.read(Buffer.alloc(FOOTER_BYTES), end);
    const start = footer.readDoubleLE(FOOTER_AT.indexOffset);
    const count = footer.readUInt32LE(FOOTER_AT.count);
    const length = count * INDEX_BYTES_PER_ENTRY + footer.readUInt32LE(FOOTER_AT.dictionaryLength);
    if (footer.toString("latin1", FOOTER_AT.magic) !== MAGIC || start !== end - length || start < 0)
      this.throwDamaged();
    // This buffer does not come from Node's shared pool, because typed arrays need an aligned start.
    const tail = this.read(Buffer.allocUnsafeSlow(length), start);
    if (crc32(tail) !== footer.readUInt32LE(FOOTER_AT.checksum)) this.throwDamaged();
    const dictionary = tail.subarray(count * INDEX_BYTES_PER_ENTRY);
    const hashes = new Uint32Array(tail.buffer, count * 12, count);
    return {
      offsets: new Float64Array(tail.buffer, 0, count),
      lengths: new Uint32Array(tail.buffer, count * 8, count),
      hashes,
      ...buildFilter(hashes),
      dictionary,
    };
  }

  private readEntry(at: number): Buffer {
    const { offsets, lengths } = this.index;
    return this.checked(this.read(Buffer.allocUnsafe(lengths[at] ?? 0), offsets[at] ?? 0));
  }

  private checked(entry: Buffer): Buffer {
    if (crc32(entry.subarray(ENCODING_AT)) !== entry.readUInt32LE(0)) this.throwDamaged();
    return entry;
  }

  private read(into: Buffer, position: number): Buffer {
    if (readSync(this.descriptor, into, 0, into.length, position) !== into.length) this.throwDamaged();
    return into;
  }

  private throwDamaged(): never {
    throw new DamagedFile(`The pack ${this.path} is damaged. Run "vulnlake verify".`);
  }
}

function buildFilter(hashes: Uint32Array): Pick<Index, "filter" | "filterShift"> {
  const filterShift = Math.max(0, Math.clz32(hashes.length) - 3);
  const filter = new Uint8Array(2 ** (29 - filterShift));
  for (let at = 0; at < hashes.length; at++) {
    const bit = (hashes[at] ?? 0) >>> filterShift;
    filter[bit >>> 3] = (filter[bit >>> 3] ?? 0) | (1 << (bit & 7));
  }
  return { filter, filterShift };
}

/**
 * Returns the position of the first of the sorted hashes that is at least `hash`. Hashes are spread evenly, so the
 * binary search starts from a narrow window around the expected position.
 */
export function firstAtLeast(hashes: Uint32Array, hash: number): number {
  const guess = Math.floor((hash / 2 ** 32) * hashes.length);
  const margin = Math.ceil(Math.sqrt(hashes.length));
  let low = guess > margin && (hashes[guess - margin] ?? 0) < hash ? guess - margin : 0;
  let high = guess + margin < hashes.length && (hashes[guess + margin] ?? 0) >= hash ? guess + margin : hashes.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((hashes[middle] ?? 0) < hash) low = middle + 1;
    else high = middle;
  }
  return low;
}
