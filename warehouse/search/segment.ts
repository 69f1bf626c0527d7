// A segment is one file of the search index. It is a pack with these entries:
//
//   keys       The documents' keys, one on each line. A document's number is the number of its line.
//   columns    COLUMNS numbers for each document, as unsigned 32-bit integers.
//   terms      The terms in sorted order, one on each line.
//   lengths    Two varints for each term: the size in bytes of its postings, and of its positions.
//   postings   For each term, and each document that has it:
//                - a varint with the gap from the previous document's number;
//                - a byte that holds, from the top, whether the term is in a description (1 bit), its impact (5 bits),
//                  and the size in bytes of its positions (2 bits);
//                - if those two bits say 3, a varint with the true size.
//   positions  Where the term occurs in the document, as varint gaps.
//
// A term's impact is its weight in one document.
// A document replaces those with the same key in older layers. A document without flags only removes them.
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import type { PackWriter } from "../../buckets/pack/writer.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { ByteReader, ByteWriter } from "./bytes.js";

// The columns of a document, in their stored order.
export const FLAGS = 0;
export const SEVERITY = 1;
export const PRIOR = 2;
export const DATE = 3;
export const OTHER_DATE = 4;
export const KEY_HASH = 5;
export const COLUMNS = 6;

/** The bit above a posting's impact, which is set if the term occurs in a description. */
export const IN_DESCRIPTION = 32;
/** The impact of a document's own id, which no other term reaches. It is also the mask of the impact's bits. */
export const MAX_IMPACT = 31;
/** Positions of at least this many bytes have their size in a varint of its own. */
const LONG_POSITIONS = 3;

/**
 * Holds many short strings in one buffer. As a JavaScript string they would take two bytes for each letter, and the
 * heap would grow with them.
 */
class Lines {
  private readonly starts: Uint32Array;

  constructor(private readonly joined: Buffer) {
    const starts = [0];
    for (let at = 0; at < joined.length; at++) if (joined[at] === 0x0a) starts.push(at + 1);
    this.starts = Uint32Array.from(starts);
  }

  get count(): number {
    return this.starts.length - 1;
  }

  at(index: number): string {
    return this.joined.toString("utf8", this.starts[index], (this.starts[index + 1] ?? 0) - 1);
  }

  /** Returns the index of the first line that does not sort before `text`. The lines must be sorted. */
  firstAtLeast(text: string): number {
    let low = 0;
    let high = this.count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.at(middle) < text) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A cursor over the documents that have one term. It starts before the first, so call `next` before reading it. */
export class Postings {
  document = 0;
  /** The term's impact in the current document, together with the bit IN_DESCRIPTION. */
  mark = 0;
  private positionBytes = 0;

  constructor(
    private readonly reader: ByteReader,
    private readonly end: number,
    private readonly allPositions: Uint8Array,
    private positionsAt: number,
  ) {}

  /** Moves to the next document. Returns false if there is none. */
  next(): boolean {
    const { reader } = this;
    if (reader.at >= this.end) return false;
    this.positionsAt += this.positionBytes;
    this.document += reader.varint();
    const byte = reader.byte();
    this.mark = byte >> 2;
    const size = byte & 3;
    this.positionBytes = size === LONG_POSITIONS ? reader.varint() : size;
    return true;
  }

  /** Returns where the term occurs in the current document, in ascending order. */
  positions(): number[] {
    const reader = new ByteReader(this.allPositions, this.positionsAt);
    const positions: number[] = [];
    let position = 0;
    while (reader.at < this.positionsAt + this.positionBytes) {
      position += reader.varint();
      positions.push(position);
    }
    return positions;
  }
}

/** A segment, read whole into memory. */
export class SearchSegment {
  readonly keys: Lines;
  readonly terms: Lines;
  readonly columns: Uint32Array;
  private readonly postings: Buffer;
  private readonly positions: Buffer;
  /** Two offsets for each term: where its postings start, and where its positions do. A last pair gives the ends. */
  private readonly starts: Uint32Array;

  constructor(path: string) {
    const file = new PackFile(path);
    try {
      const entry = (name: string): Buffer => {
        const found = file.find(name, keyHash(name));
        if (!found) throw new DamagedFile(`The search segment ${path} has no ${name}. Run "vulnlake verify".`);
        return file.valueOf(found);
      };
      this.keys = new Lines(entry("keys"));
      this.terms = new Lines(entry("terms"));
      // The bytes are copied, because a Uint32Array must start at an aligned offset.
      this.columns = new Uint32Array(new Uint8Array(entry("columns")).buffer);
      this.postings = entry("postings");
      this.positions = entry("positions");
      const lengths = new ByteReader(entry("lengths"));
      this.starts = new Uint32Array(2 * this.terms.count + 2);
      for (let at = 2; at < this.starts.length; at++) this.starts[at] = (this.starts[at - 2] ?? 0) + lengths.varint();
    } finally {
      file.close();
    }
  }

  column(document: number, column: number): number {
    return this.columns[document * COLUMNS + column] ?? 0;
  }

  /** Returns the postings of the term at an index of `terms`. */
  postingsAt(term: number): Postings {
    const { starts } = this;
    return new Postings(
      new ByteReader(this.postings, starts[2 * term]),
      starts[2 * term + 2] ?? 0,
      this.positions,
      starts[2 * term + 1] ?? 0,
    );
  }

  postingsOf(term: string): Postings | null {
    const at = this.terms.firstAtLeast(term);
    return at < this.terms.count && this.terms.at(at) === term ? this.postingsAt(at) : null;
  }
}

/** Encodes a segment. Terms must be given in sorted order, and the documents of each term in ascending order. */
export class SegmentEncoder {
  private keys = "";
  private terms = "";
  private readonly columns: number[] = [];
  private readonly lengths = new ByteWriter();
  private readonly postings = new ByteWriter();
  private readonly positions = new ByteWriter();
  /** Where the current term's postings and positions start. */
  private postingsStart = 0;
  private positionsStart = 0;
  private lastDocument = 0;

  /** Adds a document, and returns its number. */
  document(key: string, columns: Iterable<number>): number {
    this.keys += `${key}\n`;
    return this.columns.push(...columns) / COLUMNS - 1;
  }

  /** Adds a document to the current term. Only the first `count` positions are used, so a caller can reuse its list. */
  posting(document: number, mark: number, positions: readonly number[], count = positions.length): void {
    const before = this.positions.length;
    for (let at = 0, last = 0; at < count; at++) {
      const position = positions[at] ?? 0;
      this.positions.varint(position - last);
      last = position;
    }
    const bytes = this.positions.length - before;
    this.postings.varint(document - this.lastDocument);
    this.postings.byte((mark << 2) | Math.min(bytes, LONG_POSITIONS));
    if (bytes >= LONG_POSITIONS) this.postings.varint(bytes);
    this.lastDocument = document;
  }

  /** Assigns the postings added since the last call to `term`. A term without postings is left out. */
  endTerm(term: string): void {
    if (this.postings.length === this.postingsStart) return;
    this.terms += `${term}\n`;
    this.lengths.varint(this.postings.length - this.postingsStart);
    this.lengths.varint(this.positions.length - this.positionsStart);
    this.postingsStart = this.postings.length;
    this.positionsStart = this.positions.length;
    this.lastDocument = 0;
  }

  /** Writes the entries into a pack, or nothing if there is no document. */
  writeTo(pack: PackWriter): void {
    if (this.keys === "") return;
    pack.put("keys", this.keys);
    pack.put("terms", this.terms);
    pack.put("columns", Buffer.from(Uint32Array.from(this.columns).buffer));
    for (const name of ["lengths", "postings", "positions"] as const) pack.put(name, this[name].written);
  }
}
