import { keyHash } from "../../buckets/pack/format.js";
import type { PackWriter } from "../../buckets/pack/writer.js";
import { cveIdsIn } from "../../domain/claims/ids.js";
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { SECOND } from "../../domain/common/time.js";
import { idTerm, wordsOf } from "../../domain/search/words.js";
import { IN_DESCRIPTION, MAX_IMPACT, SegmentEncoder } from "./segment.js";

export interface SearchDocument {
  /** Up to seven bits by which a search chooses among documents. At least one is set. */
  flags: number;
  severity: Severity;
  /** How much it matters whatever the query, in percent. */
  prior: number;
  date: string | null;
  /** A second date, which a search can go by in place of the first. */
  otherDate?: string | null;
  /** Its own id, then its other ids. */
  ids: string[];
  facets?: string[];
  titles: (string | null | undefined)[];
  names: string[];
  descriptions: (string | null | undefined)[];
  /** Words of links and exploit names. They have no positions, so they form no phrase. */
  hints: string;
  /** Set if a CVE id in its text must not find it, because only `ids` says what it is about. */
  onlyListedIds?: true;
}

const [OWN_ID, OTHER_ID, TITLE, NAME, DESCRIPTION, HINT] = [0, 1, 2, 3, 4, 5];
const MAX_TEXT = 64 << 10;

const secondsOf = (time: string | null | undefined): number =>
  time ? Math.min(2 ** 32 - 1, Math.max(1, Date.parse(time) / SECOND)) : 0;

/** From how often a term stands in each field. */
function markOf(counts: Int32Array): number {
  if (counts[OWN_ID]) return MAX_IMPACT;
  const [described = 0, hinted = 0] = [counts[DESCRIPTION], counts[HINT]];
  const impact =
    (counts[OTHER_ID] ? 12 : 0) +
    (counts[TITLE] ? 6 : 0) +
    (counts[NAME] ? 5 : 0) +
    (described ? 3 + Math.min(described, 3) : 0) +
    (32 - Math.clz32(hinted));
  return Math.min(impact, MAX_IMPACT - 1) + (described ? IN_DESCRIPTION : 0);
}

/** Collects documents as a flat log of tokens, and inverts it once. */
export class SearchWriter {
  private readonly encoder = new SegmentEncoder();
  private readonly termIds = new Map<string, number>();
  /** Three numbers a token: term, document, and position with field. */
  private log = new Int32Array(3 << 12);
  private length = 0;

  remove(key: string): void {
    this.encoder.document(key, [0, 0, 0, 0, 0, keyHash(key)]);
  }

  add(
    key: string,
    {
      flags,
      severity,
      prior,
      date,
      otherDate,
      ids,
      facets = [],
      titles,
      names,
      descriptions,
      hints,
      onlyListedIds,
    }: SearchDocument,
  ): void {
    const document = this.encoder.document(key, [
      flags,
      SEVERITIES.indexOf(severity),
      prior,
      secondsOf(date),
      secondsOf(otherDate),
      keyHash(key),
    ]);
    let position = 0;
    const addTexts = (field: number, some: (string | null | undefined)[]): void => {
      for (const prose of new Set(some)) {
        for (const word of wordsOf(prose?.slice(0, MAX_TEXT) ?? ""))
          this.token(word, document, (++position << 3) | field);
        // No phrase runs from one text into the next.
        position++;
      }
    };
    for (const [at, id] of ids.entries()) this.token(idTerm(id), document, at === 0 ? OWN_ID : OTHER_ID);
    for (const facet of facets) this.token(facet, document, HINT);
    addTexts(DESCRIPTION, descriptions);
    addTexts(TITLE, titles);
    addTexts(NAME, names);
    for (const word of wordsOf(`${ids[0] ?? ""} ${hints.slice(0, MAX_TEXT)}`)) this.token(word, document, HINT);
    const prose = onlyListedIds ? "" : [...titles, ...descriptions].join(" ");
    if (/cve.\d/i.test(prose)) for (const id of cveIdsIn(prose)) this.token(idTerm(id), document, DESCRIPTION);
  }

  writeTo(pack: PackWriter): void {
    const { log, length, termIds, encoder } = this;
    const ends = new Int32Array(termIds.size + 1);
    for (let at = 0; at < length; at += 3) {
      const next = (log[at] ?? 0) + 1;
      ends[next] = (ends[next] ?? 0) + 2;
    }
    for (let term = 1; term < ends.length; term++) ends[term] = (ends[term] ?? 0) + (ends[term - 1] ?? 0);
    // A counting sort by term, which keeps documents and positions in order.
    const sorted = new Int32Array((length / 3) * 2);
    for (let at = 0; at < length; at += 3) {
      const term = log[at] ?? 0;
      const to = ends[term] ?? 0;
      sorted[to] = log[at + 1] ?? 0;
      sorted[to + 1] = log[at + 2] ?? 0;
      ends[term] = to + 2;
    }
    const counts = new Int32Array(8);
    const positions: number[] = [];
    for (const term of [...termIds.keys()].sort()) {
      const id = termIds.get(term) ?? 0;
      for (let at = ends[id - 1] ?? 0, end = ends[id] ?? 0; at < end;) {
        const document = sorted[at] ?? 0;
        let placed = 0;
        for (let field = 0; field <= HINT; field++) counts[field] = 0;
        for (; at < end && sorted[at] === document; at += 2) {
          const place = sorted[at + 1] ?? 0;
          counts[place & 7] = (counts[place & 7] ?? 0) + 1;
          if (place > 7) positions[placed++] = place >> 3;
        }
        encoder.posting(document, markOf(counts), positions, placed);
      }
      encoder.endTerm(term);
    }
    encoder.writeTo(pack);
  }

  private token(term: string, document: number, place: number): void {
    let id = this.termIds.get(term);
    if (id === undefined) this.termIds.set(term, (id = this.termIds.size));
    if (this.length === this.log.length) {
      const grown = new Int32Array(this.length * 2);
      grown.set(this.log);
      this.log = grown;
    }
    this.log[this.length++] = id;
    this.log[this.length++] = document;
    this.log[this.length++] = place;
  }
}
