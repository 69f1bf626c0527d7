// A segment is one file of the search index. It is a pack with these entries:
//
//   keys         The documents' keys, one on each line. A document's number is the number of its line.
//   columns      COLUMNS numbers for each document, as unsigned 32-bit integers.
//   first terms  The first term of each block, one on each line. The terms are sorted, and cut into blocks.
//   block ends   For each block, how many terms there are up to its end, as unsigned 32-bit integers.
//   terms N      Block N: its terms, and the documents that have each. term-block.ts gives the bytes.
//   positions N  Where those terms occur in those documents.
//
// A server holds the first four in memory, and reads a block when a query needs it.
// A term's impact is its weight in one document.
// A document replaces those with the same key in older layers. A document without flags only removes them.
import { firstAtLeast, PackFile } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import type { PackWriter } from "../../buckets/pack/writer.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { Lines } from "./lines.js";
import { type Postings, TermBlock, TermBlockEncoder } from "./term-block.js";

// The columns of a document, in their stored order.
export const FLAGS = 0;
export const SEVERITY = 1;
export const PRIOR = 2;
export const DATE = 3;
export const OTHER_DATE = 4;
export const KEY_HASH = 5;
export const GROUP = 6;
export const COLUMNS = 7;

/** The bit above a posting's impact, which is set if the term occurs in a description. */
export const IN_DESCRIPTION = 32;
/** The impact of a document's own id, which no other term reaches. It is also the mask of the impact's bits. */
export const MAX_IMPACT = 31;
/** A segment may be in use by any generation that has its file, so the file is closed when the segment is collected. */
const openFiles = new FinalizationRegistry<PackFile>((file) => file.close());

/** The bytes are copied, because a Uint32Array must start at an aligned offset. */
const asNumbers = (bytes: Buffer): Uint32Array => new Uint32Array(new Uint8Array(bytes).buffer);

export class SearchSegment {
  readonly keys: Lines;
  readonly columns: Uint32Array;
  /** The terms in sorted order. */
  readonly terms: Pick<Lines, "count" | "at" | "firstAtLeast">;
  private readonly file: PackFile;
  private readonly firstTerms: Lines;
  private readonly blockEnds: Uint32Array;
  /** The block that was read last, with the index of its first term. */
  private current: { number: number; start: number; block: TermBlock } | undefined;

  constructor(path: string) {
    this.file = new PackFile(path);
    openFiles.register(this, this.file);
    this.keys = new Lines(this.read("keys"));
    this.columns = asNumbers(this.read("columns"));
    this.firstTerms = new Lines(this.read("first terms"));
    this.blockEnds = asNumbers(this.read("block ends"));
    this.terms = {
      count: this.blockEnds.at(-1) ?? 0,
      at: (index) => {
        const { start, block } = this.blockWithTerm(index);
        return block.terms.at(index - start);
      },
      firstAtLeast: (text) => this.firstTermAtLeast(text),
    };
  }

  column(document: number, column: number): number {
    return this.columns[document * COLUMNS + column] ?? 0;
  }

  /** Returns the postings of the term at an index of `terms`. */
  postingsAt(term: number): Postings {
    const { start, block } = this.blockWithTerm(term);
    return block.postingsAt(term - start);
  }

  postingsOf(term: string): Postings | null {
    const at = this.terms.firstAtLeast(term);
    return at < this.terms.count && this.terms.at(at) === term ? this.postingsAt(at) : null;
  }

  private firstTermAtLeast(text: string): number {
    const next = this.firstTerms.firstAtLeast(text);
    if (next === 0) return 0;
    const { start, block } = this.blockNumbered(next - 1);
    return start + block.terms.firstAtLeast(text);
  }

  private blockWithTerm(index: number): { start: number; block: TermBlock } {
    const { current } = this;
    if (current && index >= current.start && index < current.start + current.block.terms.count) return current;
    return this.blockNumbered(firstAtLeast(this.blockEnds, index + 1));
  }

  private blockNumbered(number: number): { start: number; block: TermBlock } {
    if (this.current?.number !== number) {
      const block = new TermBlock(this.read(`terms ${number}`), () => this.read(`positions ${number}`));
      this.current = { number, start: this.blockEnds[number - 1] ?? 0, block };
    }
    return this.current;
  }

  private read(name: string): Buffer {
    const found = this.file.find(name, keyHash(name));
    if (!found) throw new DamagedFile(`The search segment ${this.file.path} has no ${name}. Run "vulnlake verify".`);
    return this.file.valueOf(found);
  }
}

/** Writes a segment into a pack. All documents come first, and then the terms in sorted order. */
export class SegmentEncoder {
  private keys = "";
  private readonly columns: number[] = [];
  private firstTerms = "";
  private readonly blockEnds: number[] = [];
  private block = new TermBlockEncoder();

  /** Adds a document, and returns its number. */
  document(key: string, columns: Iterable<number>): number {
    this.keys += `${key}\n`;
    return this.columns.push(...columns) / COLUMNS - 1;
  }

  /** Adds a document to the current term. The documents of a term must be given in ascending order. */
  posting(document: number, mark: number, positions: readonly number[], count?: number): void {
    this.block.posting(document, mark, positions, count);
  }

  /** Assigns the postings added since the last call to `term`. */
  endTerm(term: string, pack: PackWriter): void {
    this.block.endTerm(term);
    if (this.block.isFull) this.endBlock(pack);
  }

  /** Writes what is left, or nothing if there is no document. */
  finish(pack: PackWriter): void {
    if (this.keys === "") return;
    this.endBlock(pack);
    pack.put("keys", this.keys);
    pack.put("columns", Buffer.from(Uint32Array.from(this.columns).buffer));
    pack.put("first terms", this.firstTerms);
    pack.put("block ends", Buffer.from(Uint32Array.from(this.blockEnds).buffer));
  }

  private endBlock(pack: PackWriter): void {
    const { block, blockEnds } = this;
    const [firstTerm] = block.terms;
    if (firstTerm === undefined) return;
    // Blocks are not compressed, because a query reads one from every segment.
    pack.putPlain(`terms ${blockEnds.length}`, block.encode());
    pack.putPlain(`positions ${blockEnds.length}`, block.positions.written);
    this.firstTerms += `${firstTerm}\n`;
    blockEnds.push((blockEnds.at(-1) ?? 0) + block.terms.length);
    this.block = new TermBlockEncoder();
  }
}
