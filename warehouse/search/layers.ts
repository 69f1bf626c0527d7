// Works out which documents newer layers have replaced, and merges several segments into one.
import type { PackWriter } from "../../buckets/pack/writer.js";
import { COLUMNS, FLAGS, KEY_HASH, type SearchSegment, SegmentEncoder } from "./segment.js";

export interface Layered {
  segment: SearchSegment;
  /** Holds 1 for each document that a newer layer replaces, and 0 for the others. */
  replaced: Uint8Array;
}

/** A set of documents' keys. It looks at a key's stored hash first, so most keys never have to be decoded. */
class KeySet {
  private readonly keys = new Set<string>();
  private readonly hashes = new Set<number>();

  get isEmpty(): boolean {
    return this.keys.size === 0;
  }

  has(segment: SearchSegment, document: number): boolean {
    return this.hashes.has(shortHash(segment, document)) && this.keys.has(segment.keys.at(document));
  }

  add(segment: SearchSegment, document: number): void {
    this.keys.add(segment.keys.at(document));
    this.hashes.add(shortHash(segment, document));
  }
}

/** Returns 30 bits of a key's hash. A Set holds integers that small without boxing them. */
function shortHash(segment: SearchSegment, document: number): number {
  return segment.column(document, KEY_HASH) >>> 2;
}

/**
 * Finds the documents of each segment that a newer layer replaces. The files and the result are both oldest first.
 * Segments of one layer never share a key, so the keys of the oldest layer are only looked up, and never collected.
 */
export function stackSegments(files: readonly { segment: SearchSegment; layer: number }[]): Layered[] {
  const newerKeys = new KeySet();
  const newestFirst = files.toReversed().map(({ segment, layer }) => {
    const replaced = new Uint8Array(segment.keys.count);
    const isBase = layer === files[0]?.layer;
    if (isBase && newerKeys.isEmpty) return { segment, replaced };
    for (let document = 0; document < replaced.length; document++) {
      if (newerKeys.has(segment, document)) replaced[document] = 1;
      else if (!isBase) newerKeys.add(segment, document);
    }
    return { segment, replaced };
  });
  return newestFirst.reverse();
}

type Removals = "keep" | "drop";

const LEFT_OUT = -1;

/** A segment that is being merged. */
interface MergeInput {
  segment: SearchSegment;
  /** Each document's number in the merged segment, or LEFT_OUT. */
  newNumbers: Int32Array;
  termIndex: number;
  /** The next term to copy, or null after the last. */
  term: string | null;
}

function termAt({ terms }: SearchSegment, index: number): string | null {
  return index < terms.count ? terms.at(index) : null;
}

/** Copies the keys and columns of the documents that stay. Returns their new numbers. */
function copyDocuments({ segment, replaced }: Layered, removals: Removals, encoder: SegmentEncoder): Int32Array {
  return Int32Array.from(replaced, (isReplaced, document) => {
    if (isReplaced || (removals === "drop" && segment.column(document, FLAGS) === 0)) return LEFT_OUT;
    const columns = segment.columns.subarray(document * COLUMNS, (document + 1) * COLUMNS);
    return encoder.document(segment.keys.at(document), columns);
  });
}

/** Copies the postings of an input's next term, and moves on to the term after it. */
function copyNextTerm(input: MergeInput, encoder: SegmentEncoder): void {
  const { segment, newNumbers } = input;
  const postings = segment.postingsAt(input.termIndex);
  while (postings.next()) {
    const document = newNumbers[postings.document] ?? LEFT_OUT;
    if (document !== LEFT_OUT) encoder.posting(document, postings.mark, postings.positions());
  }
  input.termIndex++;
  input.term = termAt(segment, input.termIndex);
}

function smallestTerm(inputs: readonly MergeInput[]): string | null {
  let smallest: string | null = null;
  for (const { term } of inputs) if (term !== null && (smallest === null || term < smallest)) smallest = term;
  return smallest;
}

/**
 * Writes a stack as one segment, without the documents that were replaced.
 * Removals may be dropped only if no older layer remains beneath the result.
 */
export function mergeSearchSegments(stack: readonly Layered[], removals: Removals, pack: PackWriter): void {
  const encoder = new SegmentEncoder();
  const inputs = stack.map((layered): MergeInput => ({
    segment: layered.segment,
    newNumbers: copyDocuments(layered, removals, encoder),
    termIndex: 0,
    term: termAt(layered.segment, 0),
  }));
  for (let term = smallestTerm(inputs); term !== null; term = smallestTerm(inputs)) {
    for (const input of inputs) if (input.term === term) copyNextTerm(input, encoder);
    encoder.endTerm(term, pack);
  }
  encoder.finish(pack);
}
