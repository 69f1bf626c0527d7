// A block holds some neighbouring terms of a segment. It has these parts, in order:
//
//   sizes      Two u32: the bytes of the next two parts.
//   terms      The terms in sorted order, one on each line.
//   lengths    Two varints for each term: the size in bytes of its postings, and of its positions.
//   postings   For each term, and each document that has it:
//                - a varint with the gap from the previous document's number;
//                - a byte that holds, from the top, whether the term is in a description (1 bit), its impact (5 bits),
//                  and the size in bytes of its positions (2 bits);
//                - if those two bits say 3, a varint with the true size.
//
// The positions, which are varint gaps, are kept apart from it, because only a phrase needs them.
import { ByteReader, ByteWriter } from "./bytes.js";
import { Lines } from "./lines.js";

const SIZES_BYTES = 8;
const MAX_TERMS = 64;
const MAX_POSTING_BYTES = 8 << 10;

/** Positions of at least this many bytes have their size in a varint of its own. */
const LONG_POSITIONS = 3;

/** A cursor over the documents that have one term. It starts before the first, so call `next` before reading it. */
export class Postings {
  document = 0;
  /** The term's impact in the current document, together with the bit IN_DESCRIPTION. */
  mark = 0;
  private positionBytes = 0;

  constructor(
    private readonly reader: ByteReader,
    private readonly end: number,
    private readonly readPositions: () => Uint8Array,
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
    const reader = new ByteReader(this.readPositions(), this.positionsAt);
    const positions: number[] = [];
    let position = 0;
    while (reader.at < this.positionsAt + this.positionBytes) {
      position += reader.varint();
      positions.push(position);
    }
    return positions;
  }
}

export class TermBlock {
  readonly terms: Lines;
  /** Two offsets for each term: where its postings start, and where its positions do. A last pair gives the ends. */
  private readonly starts: Uint32Array;
  private positions: Uint8Array | undefined;

  constructor(
    private readonly bytes: Buffer,
    private readonly readPositions: () => Uint8Array,
  ) {
    const termsEnd = SIZES_BYTES + bytes.readUInt32LE(0);
    this.terms = new Lines(bytes.subarray(SIZES_BYTES, termsEnd));
    const lengths = new ByteReader(bytes, termsEnd);
    this.starts = new Uint32Array(2 * this.terms.count + 2);
    this.starts[0] = termsEnd + bytes.readUInt32LE(4);
    for (let at = 2; at < this.starts.length; at++) this.starts[at] = (this.starts[at - 2] ?? 0) + lengths.varint();
  }

  /** Returns the postings of the term at an index of `terms`. */
  postingsAt(term: number): Postings {
    const { starts } = this;
    return new Postings(
      new ByteReader(this.bytes, starts[2 * term]),
      starts[2 * term + 2] ?? 0,
      () => (this.positions ??= this.readPositions()),
      starts[2 * term + 1] ?? 0,
    );
  }
}

/** Encodes one block. Terms must be given in sorted order, and the documents of each term in ascending order. */
export class TermBlockEncoder {
  readonly terms: string[] = [];
  readonly positions = new ByteWriter();
  private readonly lengths = new ByteWriter();
  private readonly postings = new ByteWriter();
  /** Where the current term's postings and positions start. */
  private postingsStart = 0;
  private positionsStart = 0;
  private lastDocument = 0;

  get isFull(): boolean {
    return this.terms.length >= MAX_TERMS || this.postings.length >= MAX_POSTING_BYTES;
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
    this.terms.push(term);
    this.lengths.varint(this.postings.length - this.postingsStart);
    this.lengths.varint(this.positions.length - this.positionsStart);
    this.postingsStart = this.postings.length;
    this.positionsStart = this.positions.length;
    this.lastDocument = 0;
  }

  /** Returns the block's bytes, without its positions. */
  encode(): Buffer {
    const terms = Buffer.from(`${this.terms.join("\n")}\n`);
    const sizes = Buffer.alloc(SIZES_BYTES);
    sizes.writeUInt32LE(terms.length, 0);
    sizes.writeUInt32LE(this.lengths.length, 4);
    return Buffer.concat([sizes, terms, this.lengths.written, this.postings.written]);
  }
}
