// Segments as layers: which documents still count, and how several segments become one.
import type { PackWriter } from "../../buckets/pack/writer.js";
import { COLUMNS, FLAGS, KEY_HASH, type SearchSegment, SegmentEncoder } from "./segment.js";

export interface Layered {
  segment: SearchSegment;
  /** 1 for each document that a newer layer replaces. */
  replaced: Uint8Array;
}

/** Oldest first. Segments of one layer never share a key, so the base is only ever looked into. */
export function stackSegments(files: readonly { segment: SearchSegment; layer: number }[]): Layered[] {
  const [newerKeys, newerHashes] = [new Set<string>(), new Set<number>()];
  // Small integers, which a Set holds without boxing.
  const hashOf = (segment: SearchSegment, document: number): number => segment.column(document, KEY_HASH) >>> 2;
  const stacked = files.toReversed().map(({ segment, layer }) => {
    const replaced = new Uint8Array(segment.keys.count);
    const isBase = layer === files[0]?.layer;
    for (let document = 0; document < replaced.length && (!isBase || newerKeys.size > 0); document++) {
      if (newerHashes.has(hashOf(segment, document)) && newerKeys.has(segment.keys.at(document)))
        replaced[document] = 1;
      else if (!isBase) {
        newerKeys.add(segment.keys.at(document));
        newerHashes.add(hashOf(segment, document));
      }
    }
    return { segment, replaced };
  });
  return stacked.reverse();
}

/** Removals may go only when no older layer remains beneath the result. */
export function mergeSearchSegments(stack: readonly Layered[], removals: "keep" | "drop", pack: PackWriter): void {
  const encoder = new SegmentEncoder();
  const inputs = stack.map(({ segment, replaced }) => {
    const renumbered = Int32Array.from(replaced, (gone, document) =>
      gone || (removals === "drop" && segment.column(document, FLAGS) === 0)
        ? -1
        : encoder.document(
            segment.keys.at(document),
            segment.columns.subarray(document * COLUMNS, (document + 1) * COLUMNS),
          ),
    );
    return { segment, renumbered, at: 0, term: segment.terms.count > 0 ? segment.terms.at(0) : null };
  });
  for (;;) {
    let least: string | null = null;
    for (const { term } of inputs) if (term !== null && (least === null || term < least)) least = term;
    if (least === null) break;
    for (const input of inputs) {
      if (input.term !== least) continue;
      const { segment, renumbered } = input;
      for (const postings = segment.postingsAt(input.at); postings.next();) {
        const document = renumbered[postings.document] ?? -1;
        if (document >= 0) encoder.posting(document, postings.mark, postings.positions());
      }
      input.term = ++input.at < segment.terms.count ? segment.terms.at(input.at) : null;
    }
    encoder.endTerm(least);
  }
  encoder.writeTo(pack);
}
