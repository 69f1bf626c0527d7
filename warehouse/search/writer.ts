import { keyHash } from "../../buckets/pack/format.js";
import type { PackWriter } from "../../buckets/pack/writer.js";
import { cveIdsIn } from "../../domain/claims/ids.js";
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { SECOND } from "../../domain/common/time.js";
import { idTerm, wordsOf } from "../../domain/search/words.js";
import { IN_DESCRIPTION, MAX_IMPACT, SegmentEncoder } from "./segment.js";

export interface SearchDocument {
  /** Up to eight bits by which a search filters documents. At least one must be set. */
  flags: number;
  severity: Severity;
  /** How much the document matters whatever the query, in percent. Its score is multiplied by this. */
  prior: number;
  date: string | null;
  /** A second date, by which a search can filter and sort instead. */
  otherDate?: string | null;
  /** Documents about the same thing share this 32-bit number, and can be listed as one. Without it, one stands alone. */
  group?: number;
  /** The document's own id, followed by its other ids. */
  ids: string[];
  facets?: string[];
  titles: (string | null | undefined)[];
  names: string[];
  descriptions: (string | null | undefined)[];
  /** Words from links and exploit names. They are indexed without positions, so no phrase matches them. */
  hints: string;
  /** Set if only `ids` says what the document is about, so that a CVE id in its text must not find it. */
  onlyListedIds?: true;
}

// The fields in which a term can occur.
const OWN_ID = 0;
const OTHER_ID = 1;
const TITLE = 2;
const NAME = 3;
const DESCRIPTION = 4;
const HINT = 5;

// A token's place is one number: its position in the upper bits, and its field in the lowest three.
// Positions count from 1, and 0 means that the token has none.
const FIELD_BITS = 3;
const FIELD_MASK = 7;

/** Only this many characters of a text are indexed. */
const MAX_TEXT = 64 << 10;

/** Converts a time to seconds that fit a column. 0 means that there is no date, so any date gives at least 1. */
function toStoredSeconds(time: string | null | undefined): number {
  return time ? Math.min(2 ** 32 - 1, Math.max(1, Date.parse(time) / SECOND)) : 0;
}

/** Returns a term's impact in a document, with the bit IN_DESCRIPTION, from how often it occurs in each field. */
function weighTerm(counts: Int32Array): number {
  if (counts[OWN_ID]) return MAX_IMPACT;
  const inDescriptions = counts[DESCRIPTION] ?? 0;
  // Hints count by the logarithm of their number.
  const hintImpact = 32 - Math.clz32(counts[HINT] ?? 0);
  const impact =
    (counts[OTHER_ID] ? 12 : 0) +
    (counts[TITLE] ? 6 : 0) +
    (counts[NAME] ? 5 : 0) +
    (inDescriptions ? 3 + Math.min(inDescriptions, 3) : 0) +
    hintImpact;
  return Math.min(impact, MAX_IMPACT - 1) + (inDescriptions ? IN_DESCRIPTION : 0);
}

interface TokensByTerm {
  /** Two numbers for each token: its document and its place. */
  pairs: Int32Array;
  /** By term id, where the term's pairs end. They start where those of the id before it end. */
  ends: Int32Array;
}

/** Groups tokens by term with a counting sort, which keeps each term's documents and positions in order. */
function groupByTerm(tokens: Int32Array, termCount: number): TokensByTerm {
  const { length } = tokens;
  const offsets = new Int32Array(termCount + 1);
  for (let at = 0; at < length; at += 3) {
    const nextTerm = (tokens[at] ?? 0) + 1;
    offsets[nextTerm] = (offsets[nextTerm] ?? 0) + 2;
  }
  for (let term = 1; term < offsets.length; term++) offsets[term] = (offsets[term] ?? 0) + (offsets[term - 1] ?? 0);

  // Each offset is now the start of its term's pairs, and moves to their end as they are filled in.
  const pairs = new Int32Array((length / 3) * 2);
  for (let at = 0; at < length; at += 3) {
    const term = tokens[at] ?? 0;
    const to = offsets[term] ?? 0;
    pairs[to] = tokens[at + 1] ?? 0;
    pairs[to + 1] = tokens[at + 2] ?? 0;
    offsets[term] = to + 2;
  }
  return { pairs, ends: offsets };
}

/** Builds one segment. It collects the documents' tokens in a flat list, and groups them by term once, at the end. */
export class SearchWriter {
  private readonly encoder = new SegmentEncoder();
  private readonly termIds = new Map<string, number>();
  /** Three numbers for each token: its term's id, its document and its place. The first `length` are in use. */
  private tokens = new Int32Array(3 << 12);
  private length = 0;

  get tokenCount(): number {
    return this.length / 3;
  }

  /** Adds a document without flags, which hides the document with this key in older layers. */
  remove(key: string): void {
    this.encoder.document(key, [0, 0, 0, 0, 0, keyHash(key), 0]);
  }

  add(key: string, content: SearchDocument): void {
    const { ids, facets = [], hints } = content;
    const document = this.encoder.document(key, [
      content.flags,
      SEVERITIES.indexOf(content.severity),
      content.prior,
      toStoredSeconds(content.date),
      toStoredSeconds(content.otherDate),
      keyHash(key),
      content.group ?? 0,
    ]);
    for (const [at, id] of ids.entries()) this.addToken(idTerm(id), document, at === 0 ? OWN_ID : OTHER_ID);
    for (const facet of facets) this.addToken(facet, document, HINT);
    this.addTexts(document, content);
    for (const word of wordsOf(`${ids[0] ?? ""} ${hints.slice(0, MAX_TEXT)}`)) this.addToken(word, document, HINT);
    if (!content.onlyListedIds) this.addMentionedCves(document, content);
  }

  writeTo(pack: PackWriter): void {
    const { termIds, encoder } = this;
    const { pairs, ends } = groupByTerm(this.tokens.subarray(0, this.length), termIds.size);
    // These two are reused for every posting.
    const countsByField = new Int32Array(FIELD_MASK + 1);
    const positions: number[] = [];
    for (const term of [...termIds.keys()].sort()) {
      const id = termIds.get(term) ?? 0;
      const end = ends[id] ?? 0;
      let at = ends[id - 1] ?? 0;
      while (at < end) {
        const document = pairs[at] ?? 0;
        let positionCount = 0;
        for (let field = 0; field <= HINT; field++) countsByField[field] = 0;
        for (; at < end && pairs[at] === document; at += 2) {
          const place = pairs[at + 1] ?? 0;
          const field = place & FIELD_MASK;
          const position = place >> FIELD_BITS;
          countsByField[field] = (countsByField[field] ?? 0) + 1;
          if (position > 0) positions[positionCount++] = position;
        }
        encoder.posting(document, weighTerm(countsByField), positions, positionCount);
      }
      encoder.endTerm(term, pack);
    }
    encoder.finish(pack);
  }

  /** Adds the words that have positions, and so can form phrases. A text that repeats within a field counts once. */
  private addTexts(document: number, { descriptions, titles, names }: SearchDocument): void {
    let position = 0;
    const addField = (field: number, texts: (string | null | undefined)[]): void => {
      for (const text of new Set(texts)) {
        for (const word of wordsOf(text?.slice(0, MAX_TEXT) ?? ""))
          this.addToken(word, document, (++position << FIELD_BITS) | field);
        // A position is skipped, so that no phrase runs from one text into the next.
        position++;
      }
    };
    addField(DESCRIPTION, descriptions);
    addField(TITLE, titles);
    addField(NAME, names);
  }

  private addMentionedCves(document: number, { titles, descriptions }: SearchDocument): void {
    const prose = [...titles, ...descriptions].join(" ");
    if (!/cve.\d/i.test(prose)) return;
    for (const id of cveIdsIn(prose)) this.addToken(idTerm(id), document, DESCRIPTION);
  }

  private addToken(term: string, document: number, place: number): void {
    let id = this.termIds.get(term);
    if (id === undefined) {
      id = this.termIds.size;
      this.termIds.set(term, id);
    }
    if (this.length === this.tokens.length) {
      const grown = new Int32Array(this.length * 2);
      grown.set(this.tokens);
      this.tokens = grown;
    }
    this.tokens[this.length++] = id;
    this.tokens[this.length++] = document;
    this.tokens[this.length++] = place;
  }
}
