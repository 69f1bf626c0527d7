// Runs a query over a generation's segments.
import type { Segment } from "../../buckets/generations/manifest.js";
import { compareText, sum } from "../../domain/common/lists.js";
import type { Clause } from "../../domain/search/query.js";
import { type Generation, perGeneration } from "../generations/generation.js";
import { SEARCH } from "./dataset.js";
import { stackSegments } from "./layers.js";
import {
  DATE,
  FLAGS,
  IN_DESCRIPTION,
  MAX_IMPACT,
  OTHER_DATE,
  type Postings,
  PRIOR,
  SearchSegment,
  SEVERITY,
} from "./segment.js";

export interface Finder {
  clauses: readonly Clause[];
  /** Whether a document with these flags is wanted. */
  accepts: (flags: number) => boolean;
  /** `upstream` is by date, with redistributors' notices after all the rest. */
  order: "date" | "severity" | "relevance" | "upstream";
  /** Looks only into descriptions. */
  inDescriptions: boolean;
  /** Goes by each document's other date. */
  byOtherDate: boolean;
  /** The flag of the documents that the order `upstream` puts last. */
  lastFlag: number;
  /** Inclusive, in seconds. A document without a date is outside any range. */
  between: [number, number] | null;
  /** How many of the first are wanted. */
  keep: number;
}

const PREFIX_WEIGHT = 0.4;
const OWN_ID_WEIGHT = 1000;
const ABOVE_ANY_DATE = 2 ** 32;

// Generations share most of their segments.
let loaded = new Map<string, SearchSegment>();

export const searchStack = perGeneration((generation) => {
  const open = (file: Segment) => ({
    ...file,
    segment: loaded.get(file.key) ?? new SearchSegment(generation.pathOf(file)),
  });
  // The public and the confidential files each have layers of their own.
  const stacks = generation.files(SEARCH).map((files) => files.map(open));
  loaded = new Map(stacks.flat().map(({ key, segment }) => [key, segment]));
  return stacks.flatMap(stackSegments);
});

/** How many clauses each document of one segment has matched so far, and its score. */
class Tally {
  readonly matched: Uint8Array;
  readonly scores: Float32Array;
  /** Those that match every clause so far. */
  standing: number[] = [];
  private readonly best: Float32Array;
  private clause = 0;

  constructor(
    private readonly segment: SearchSegment,
    private readonly required: number,
  ) {
    const { count } = segment.keys;
    [this.matched, this.scores, this.best] = [new Uint8Array(count), new Float32Array(count), new Float32Array(count)];
  }

  apply({ words, term, prefix }: Clause): void {
    this.standing = [];
    if (term !== undefined) this.addTerm(term, prefix, 0);
    if (words.length > 1) this.addPhrase(words);
    else if (words[0] !== undefined) this.addTerm(words[0], prefix, this.required);
    this.clause++;
  }

  /** Of the ways in which a document matches one clause, the best counts. */
  private credit(document: number, weight: number): void {
    const { matched, scores, best, clause } = this;
    if (matched[document] === clause) {
      matched[document] = clause + 1;
      best[document] = 0;
      this.standing.push(document);
    } else if (matched[document] !== clause + 1 || weight <= (best[document] ?? 0)) return;
    scores[document] = (scores[document] ?? 0) + weight - (best[document] ?? 0);
    best[document] = weight;
  }

  private addTerm(text: string, prefix: boolean, required: number): void {
    const { terms } = this.segment;
    for (let at = terms.firstAtLeast(text); at < terms.count; at++) {
      const term = terms.at(at);
      const exact = term === text;
      if (!exact && !(prefix && term.startsWith(text))) return;
      for (const postings = this.segment.postingsAt(at); postings.next();) {
        const impact = postings.mark & MAX_IMPACT;
        if ((postings.mark & required) === required)
          this.credit(
            postings.document,
            !exact ? impact * PREFIX_WEIGHT : impact === MAX_IMPACT ? OWN_ID_WEIGHT : impact,
          );
      }
    }
  }

  private addPhrase(words: readonly string[]): void {
    const cursors = words
      .map((word) => this.segment.postingsOf(word))
      .filter((postings): postings is Postings => postings?.next() === true);
    if (cursors.length < words.length) return;
    for (let target = 0; ;) {
      let agreed = true;
      for (const cursor of cursors) {
        while (cursor.document < target) if (!cursor.next()) return;
        if (cursor.document > target) [target, agreed] = [cursor.document, false];
      }
      if (!agreed) continue;
      if (
        (this.matched[target] ?? 0) >= this.clause &&
        cursors.every(({ mark }) => (mark & this.required) === this.required)
      ) {
        const places = cursors.map((cursor) => cursor.positions());
        if (places[0]?.some((start) => places.every((positions, offset) => positions.includes(start + offset))))
          this.credit(target, sum(cursors.map(({ mark }) => mark & MAX_IMPACT)));
      }
      target++;
    }
  }
}

/** The number of matches, and the keys of the first. */
export function findDocuments(
  generation: Generation,
  { clauses, accepts, order, inDescriptions, byOtherDate, lastFlag, between, keep }: Finder,
): { total: number; keys: string[] } {
  let kept: { rank: number; key: string }[] = [];
  let [total, threshold] = [0, -Infinity];
  const trim = (): void => {
    kept = kept.sort((a, b) => b.rank - a.rank || compareText(b.key, a.key)).slice(0, keep);
    if (kept.length === keep) threshold = kept.at(-1)?.rank ?? threshold;
  };
  const wanted = Array.from({ length: 128 }, (_, flags) => accepts(flags));
  for (const { segment, replaced } of searchStack(generation)) {
    const tally = new Tally(segment, inDescriptions ? IN_DESCRIPTION : 0);
    for (const clause of clauses) {
      tally.apply(clause);
      if (tally.standing.length === 0) break;
    }
    for (const document of tally.standing) {
      const flags = segment.column(document, FLAGS);
      const date = segment.column(document, byOtherDate ? OTHER_DATE : DATE);
      if (replaced[document] || !wanted[flags] || (between && (date === 0 || date < between[0] || date > between[1])))
        continue;
      total++;
      const lead =
        order === "relevance"
          ? Math.round((tally.scores[document] ?? 0) * segment.column(document, PRIOR))
          : order === "severity"
            ? -segment.column(document, SEVERITY)
            : order === "upstream"
              ? -(flags & lastFlag)
              : 0;
      const rank = lead * ABOVE_ANY_DATE + date;
      if (rank >= threshold && kept.push({ rank, key: segment.keys.at(document) }) > 2 * keep + 64) trim();
    }
  }
  trim();
  return { total, keys: kept.map(({ key }) => key) };
}
