// One file of the search index. It is a pack with these entries:
//
//   keys       the documents' keys, one a line
//   columns    COLUMNS numbers for each document, as u32
//   terms      sorted, one a line
//   lengths    for each term, as varints: the bytes of its postings and of its positions
//   postings   for each term and document: varint gap to the document before · a byte · varint bytes of positions, if over 2.
//              The byte holds, from the top: in the description (1 bit), impact (5), bytes of positions, or 3 for more (2)
//   positions  varint gaps
//
// A document replaces those of the same key in older layers. One without flags is only a removal.
import { PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import type { PackWriter } from "../../buckets/pack/writer.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { ByteReader, ByteWriter } from "./bytes.js";

export const [FLAGS, SEVERITY, PRIOR, DATE, OTHER_DATE, KEY_HASH, COLUMNS] = [0, 1, 2, 3, 4, 5, 6];
export const IN_DESCRIPTION = 32;
export const MAX_IMPACT = 31;

/** Many short strings as one buffer. As one string they would take two bytes a letter, and make the heap grow in step. */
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

  firstAtLeast(text: string): number {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.at(middle) < text) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Walks the documents of one term. */
export class Postings {
  document = 0;
  /** The impact, with IN_DESCRIPTION. */
  mark = 0;
  private positionBytes = 0;

  constructor(
    private readonly reader: ByteReader,
    private readonly end: number,
    private readonly allPositions: Uint8Array,
    private positionsAt: number,
  ) {}

  next(): boolean {
    const { reader } = this;
    if (reader.at >= this.end) return false;
    this.positionsAt += this.positionBytes;
    this.document += reader.varint();
    const byte = reader.byte();
    this.mark = byte >> 2;
    this.positionBytes = (byte & 3) === 3 ? reader.varint() : byte & 3;
    return true;
  }

  positions(): number[] {
    const reader = new ByteReader(this.allPositions, this.positionsAt);
    const positions: number[] = [];
    for (let position = 0; reader.at < this.positionsAt + this.positionBytes;)
      positions.push((position += reader.varint()));
    return positions;
  }
}

export class SearchSegment {
  readonly keys: Lines;
  readonly terms: Lines;
  readonly columns: Uint32Array;
  private readonly postings: Buffer;
  private readonly positions: Buffer;
  /** For each term, where its postings and its positions start. */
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

/** Writes a segment. Terms must come in order, and each term's documents too. */
export class SegmentEncoder {
  private keys = "";
  private terms = "";
  private readonly columns: number[] = [];
  private readonly lengths = new ByteWriter();
  private readonly postings = new ByteWriter();
  private readonly positions = new ByteWriter();
  private termStart = [0, 0];
  private lastDocument = 0;

  /** Gives the document's number. */
  document(key: string, columns: Iterable<number>): number {
    this.keys += `${key}\n`;
    return this.columns.push(...columns) / COLUMNS - 1;
  }

  posting(document: number, mark: number, positions: readonly number[], count = positions.length): void {
    const before = this.positions.length;
    for (let at = 0, last = 0; at < count; at++) {
      const position = positions[at] ?? 0;
      this.positions.varint(position - last);
      last = position;
    }
    const bytes = this.positions.length - before;
    this.postings.varint(document - this.lastDocument);
    this.postings.byte((mark << 2) | Math.min(bytes, 3));
    if (bytes > 2) this.postings.varint(bytes);
    this.lastDocument = document;
  }

  /** Names the postings given since the last call. */
  endTerm(term: string): void {
    const [postings = 0, positions = 0] = this.termStart;
    if (this.postings.length === postings) return;
    this.terms += `${term}\n`;
    this.lengths.varint(this.postings.length - postings);
    this.lengths.varint(this.positions.length - positions);
    this.termStart = [this.postings.length, this.positions.length];
    this.lastDocument = 0;
  }

  writeTo(pack: PackWriter): void {
    if (this.keys === "") return;
    pack.put("keys", this.keys);
    pack.put("terms", this.terms);
    pack.put("columns", Buffer.from(Uint32Array.from(this.columns).buffer));
    for (const name of ["lengths", "postings", "positions"] as const) pack.put(name, this[name].written);
  }
}
