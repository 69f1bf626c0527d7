// Finds and scores the documents of one segment that match all the clauses of a query.
import { sum } from "../../domain/common/lists.js";
import type { Clause } from "../../domain/search/query.js";
import { IN_DESCRIPTION, MAX_IMPACT, type SearchSegment } from "./segment.js";
import type { Postings } from "./term-block.js";

/** A term that only starts with the query's word counts for this share of its impact. */
const PREFIX_WEIGHT = 0.4;
const OWN_ID_WEIGHT = 1000;

export interface Matches {
  documents: number[];
  /** Indexed by a document's number in the segment. */
  scores: Float32Array;
}

function termWeight(impact: number, isExact: boolean): number {
  if (!isExact) return impact * PREFIX_WEIGHT;
  return impact === MAX_IMPACT ? OWN_ID_WEIGHT : impact;
}

/** Moves the cursors to the first document, at or after `from`, that all of them have. Returns it, or -1 if none. */
function nextSharedDocument(cursors: readonly Postings[], from: number): number {
  let target = from;
  for (;;) {
    const sought = target;
    for (const cursor of cursors) {
      while (cursor.document < target) if (!cursor.next()) return -1;
      target = cursor.document;
    }
    if (target === sought) return target;
  }
}

/** Tells whether the cursors' words follow one another somewhere in the document that they are all at. */
function areConsecutive(cursors: readonly Postings[]): boolean {
  const positionsByWord = cursors.map((cursor) => cursor.positions());
  const starts = positionsByWord[0] ?? [];
  return starts.some((start) => positionsByWord.every((positions, offset) => positions.includes(start + offset)));
}

/** Applies clauses one after another, and keeps each document's score. */
class Matcher implements Matches {
  /** The documents that match every clause so far. */
  documents: number[] = [];
  readonly scores: Float32Array;
  /** How many clauses each document has matched. One that misses a clause falls behind, and never counts again. */
  private readonly matchedClauses: Uint8Array;
  /** The weight of each document's best match of the current clause. */
  private readonly bestWeights: Float32Array;
  private clauseIndex = 0;

  constructor(
    private readonly segment: SearchSegment,
    /** The bits that a word's posting must have. Ids and facets match without them. */
    private readonly requiredBits: number,
  ) {
    const { count } = segment.keys;
    this.scores = new Float32Array(count);
    this.matchedClauses = new Uint8Array(count);
    this.bestWeights = new Float32Array(count);
  }

  apply({ words, term, prefix }: Clause): void {
    this.documents = [];
    if (term !== undefined) this.matchTerm(term, prefix, 0);
    if (words.length > 1) this.matchPhrase(words);
    else if (words[0] !== undefined) this.matchTerm(words[0], prefix, this.requiredBits);
    this.clauseIndex++;
  }

  /** Records that a document matches the current clause. If it does so in several ways, only the best one scores. */
  private recordMatch(document: number, weight: number): void {
    const { matchedClauses, scores, bestWeights, clauseIndex } = this;
    if (matchedClauses[document] === clauseIndex) {
      matchedClauses[document] = clauseIndex + 1;
      bestWeights[document] = 0;
      this.documents.push(document);
    } else if (matchedClauses[document] !== clauseIndex + 1 || weight <= (bestWeights[document] ?? 0)) return;
    scores[document] = (scores[document] ?? 0) + weight - (bestWeights[document] ?? 0);
    bestWeights[document] = weight;
  }

  /** Matches the term `text`, and with `prefix` also every term that starts with it. */
  private matchTerm(text: string, prefix: boolean, requiredBits: number): void {
    const { terms } = this.segment;
    for (let at = terms.firstAtLeast(text); at < terms.count; at++) {
      const term = terms.at(at);
      const isExact = term === text;
      if (!isExact && !(prefix && term.startsWith(text))) return;
      const postings = this.segment.postingsAt(at);
      while (postings.next()) {
        if ((postings.mark & requiredBits) === requiredBits)
          this.recordMatch(postings.document, termWeight(postings.mark & MAX_IMPACT, isExact));
      }
    }
  }

  /** Matches words in a row. The phrase weighs as much as its words together. */
  private matchPhrase(words: readonly string[]): void {
    const { requiredBits } = this;
    const cursors = words
      .map((word) => this.segment.postingsOf(word))
      .filter((postings): postings is Postings => postings?.next() === true);
    if (cursors.length < words.length) return;
    let document = nextSharedDocument(cursors, 0);
    while (document !== -1) {
      const isMatch =
        (this.matchedClauses[document] ?? 0) >= this.clauseIndex &&
        cursors.every(({ mark }) => (mark & requiredBits) === requiredBits) &&
        areConsecutive(cursors);
      if (isMatch) this.recordMatch(document, sum(cursors.map(({ mark }) => mark & MAX_IMPACT)));
      document = nextSharedDocument(cursors, document + 1);
    }
  }
}

/** Returns the documents that match every clause, including those that a newer layer replaces. */
export function matchClauses(segment: SearchSegment, clauses: readonly Clause[], inDescriptions: boolean): Matches {
  const matcher = new Matcher(segment, inDescriptions ? IN_DESCRIPTION : 0);
  for (const clause of clauses) {
    matcher.apply(clause);
    if (matcher.documents.length === 0) break;
  }
  return matcher;
}
