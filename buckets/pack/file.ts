import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { crc32 } from "node:zlib";
import { DamagedFile } from "../storage/digests.js";
import { inflate } from "./deflate.js";
import { DEFLATED, ENTRY_HEADER_BYTES, FOOTER_BYTES, INDEX_BYTES_PER_ENTRY, keyOfEntry, MAGIC } from "./format.js";

interface Index {
  offsets: Float64Array;
  lengths: Uint32Array;
  hashes: Uint32Array;
  /** A bit for each hash's top bits, which rules most other keys out with one read. A look-up asks dozens of files. */
  filter: Uint8Array;
  filterShift: number;
  dictionary: Buffer;
}

/** One pack on disk. Reads are synchronous: from the page cache they cost less than a turn of the event loop. */
export class PackFile {
  private readonly descriptor: number;
  private loaded: Index | undefined;

  constructor(readonly path: string) {
    this.descriptor = openSync(path, "r");
  }

  get dictionary(): Buffer {
    return this.index.dictionary;
  }

  get hashes(): Uint32Array {
    return this.index.hashes;
  }

  find(key: string, hash: number): Buffer | null {
    const { hashes, filter, filterShift } = this.index;
    const bit = hash >>> filterShift;
    if (((filter[bit >>> 3] ?? 0) & (1 << (bit & 7))) === 0) return null;
    for (let at = firstAtLeast(hashes, hash); hashes[at] === hash; at++) {
      const entry = this.entryAt(at);
      if (keyOfEntry(entry) === key) return entry;
    }
    return null;
  }

  /** In the order they were written. */
  *entries(): Generator<Buffer> {
    const { offsets } = this.index;
    const order = Uint32Array.from(offsets.keys()).sort((a, b) => (offsets[a] ?? 0) - (offsets[b] ?? 0));
    for (const at of order) yield this.entryAt(at);
  }

  textOf(entry: Buffer): string {
    return this.valueOf(entry).toString();
  }

  close(): void {
    closeSync(this.descriptor);
  }

  valueOf(entry: Buffer): Buffer {
    const value = entry.subarray(ENTRY_HEADER_BYTES + entry.readUInt16LE(5));
    return entry[4] === DEFLATED ? inflate(value, this.dictionary) : value;
  }

  private get index(): Index {
    return (this.loaded ??= this.readIndex());
  }

  private readIndex(): Index {
    const end = fstatSync(this.descriptor).size - FOOTER_BYTES;
    if (end < 0) this.damaged();
    const footer = this.read(Buffer.alloc(FOOTER_BYTES), end);
    const start = footer.readDoubleLE(0);
    const count = footer.readUInt32LE(8);
    const length = count * INDEX_BYTES_PER_ENTRY + footer.readUInt32LE(12);
    if (footer.toString("latin1", 20) !== MAGIC || start !== end - length || start < 0) this.damaged();
    // Its own memory, since typed arrays need an aligned start.
    const tail = this.read(Buffer.allocUnsafeSlow(length), start);
    if (crc32(tail) !== footer.readUInt32LE(16)) this.damaged();
    const dictionary = tail.subarray(count * INDEX_BYTES_PER_ENTRY);
    const hashes = new Uint32Array(tail.buffer, count * 12, count);
    const filterShift = Math.max(0, Math.clz32(count) - 3);
    const filter = new Uint8Array(2 ** (29 - filterShift));
    for (let at = 0; at < count; at++) {
      const bit = (hashes[at] ?? 0) >>> filterShift;
      filter[bit >>> 3] = (filter[bit >>> 3] ?? 0) | (1 << (bit & 7));
    }
    return {
      offsets: new Float64Array(tail.buffer, 0, count),
      lengths: new Uint32Array(tail.buffer, count * 8, count),
      hashes,
      filter,
      filterShift,
      dictionary,
    };
  }

  private entryAt(at: number): Buffer {
    const { offsets, lengths } = this.index;
    const entry = this.read(Buffer.allocUnsafe(lengths[at] ?? 0), offsets[at] ?? 0);
    if (crc32(entry.subarray(4)) !== entry.readUInt32LE(0)) this.damaged();
    return entry;
  }

  private read(into: Buffer, position: number): Buffer {
    if (readSync(this.descriptor, into, 0, into.length, position) !== into.length) this.damaged();
    return into;
  }

  private damaged(): never {
    throw new DamagedFile(`The pack ${this.path} is damaged. Run "vulnlake verify".`);
  }
}

/** Hashes are spread evenly, so the search starts from a narrow window around the expected place. */
export function firstAtLeast(hashes: Uint32Array, hash: number): number {
  const guess = Math.floor((hash / 2 ** 32) * hashes.length);
  const reach = Math.ceil(Math.sqrt(hashes.length));
  let low = guess > reach && (hashes[guess - reach] ?? 0) < hash ? guess - reach : 0;
  let high = guess + reach < hashes.length && (hashes[guess + reach] ?? 0) >= hash ? guess + reach : hashes.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((hashes[middle] ?? 0) < hash) low = middle + 1;
    else high = middle;
  }
  return low;
}
