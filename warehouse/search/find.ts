// Runs a query over a generation's segments.
import type { Segment } from "../../buckets/generations/manifest.js";
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { compareText } from "../../domain/common/lists.js";
import type { Clause } from "../../domain/search/query.js";
import { type Generation, perGeneration } from "../generations/generation.js";
import { SEARCH } from "./dataset.js";
import { stackSegments } from "./layers.js";
import { matchClauses } from "./matcher.js";
import { DATE, FLAGS, GROUP, OTHER_DATE, PRIOR, SearchSegment, SEVERITY } from "./segment.js";

/** A query, with the filters and the order of its results. */
export interface Finder {
  clauses: readonly Clause[];
  /** Tells whether a document with these flags is wanted. */
  accepts: (flags: number) => boolean;
  /** `upstream` sorts by date, but puts redistributors' notices after all the rest. */
  order: "date" | "severity" | "relevance" | "upstream";
  /** Whether words count only if they occur in a description. */
  inDescriptions: boolean;
  /** Whether to filter and sort by each document's other date. */
  byOtherDate: boolean;
  /** The flag of the documents that the order `upstream` puts last. */
  lastFlag: number;
  /** The earliest and the latest date, both included, in seconds. A document without a date is outside any range. */
  between: [number, number] | null;
  severities: readonly Severity[] | null;
  /**
   * Lists each group once, as the member that has this flag. That member is filtered and sorted in place of the others,
   * with their flags and their best score. With null, every document stands alone.
   */
  groupLeadFlag: number | null;
  /** A condition that any one member of a group may meet for all, whether or not it matches the other clauses. */
  groupClause?: Clause;
  /** How many results to return, counted from the first. */
  keep: number;
}

const ABOVE_ANY_DATE = 2 ** 32;
/** A document has eight bits of flags. */
const FLAG_COMBINATIONS = 256;

/** The segments of the generation that was loaded last, by file key. The next one shares most of them. */
let loadedSegments = new Map<string, SearchSegment>();

/** Loads a generation's segments, and works out which of their documents are replaced. */
export const loadSearchSegments = perGeneration((generation) => {
  const open = (file: Segment) => ({
    ...file,
    segment: loadedSegments.get(file.key) ?? new SearchSegment(generation.pathOf(file)),
  });
  // The public and the confidential files each have layers of their own.
  const stacks = generation.files(SEARCH).map((files) => files.map(open));
  loadedSegments = new Map(stacks.flat().map(({ key, segment }) => [key, segment]));
  return stacks.flatMap(stackSegments);
});

/** Keeps the documents with the highest ranks, without sorting them all. Among equal ranks, the greater key wins. */
class TopDocuments {
  private candidates: { rank: number; key: string }[] = [];
  /** A document that ranks below this can no longer be among the first. */
  private threshold = -Infinity;

  constructor(private readonly limit: number) {}

  offer(rank: number, segment: SearchSegment, document: number): void {
    if (rank < this.threshold) return;
    this.candidates.push({ rank, key: segment.keys.at(document) });
    if (this.candidates.length > 2 * this.limit + 64) this.trim();
  }

  sortedKeys(): string[] {
    this.trim();
    return this.candidates.map(({ key }) => key);
  }

  private trim(): void {
    this.candidates = this.candidates.sort((a, b) => b.rank - a.rank || compareText(b.key, a.key)).slice(0, this.limit);
    if (this.candidates.length === this.limit) this.threshold = this.candidates.at(-1)?.rank ?? this.threshold;
  }
}

/** Returns the value by which documents are sorted before their dates are compared. The highest comes first. */
function primaryRank({ order, lastFlag }: Finder, segment: SearchSegment, document: number, score: number): number {
  switch (order) {
    case "relevance":
      return Math.round(score * segment.column(document, PRIOR));
    case "severity":
      return -segment.column(document, SEVERITY);
    case "upstream":
      return -(segment.column(document, FLAGS) & lastFlag);
    case "date":
      return 0;
  }
}

/** The best match among a group's members, with the flags of all that matched. */
interface GroupMatch {
  segment: SearchSegment;
  document: number;
  flags: number;
  score: number;
}

function addToGroup(groups: Map<number, GroupMatch>, group: number, match: GroupMatch): void {
  const earlier = groups.get(group) ?? match;
  const best = match.score > earlier.score ? match : earlier;
  best.flags = match.flags | earlier.flags;
  groups.set(group, best);
}

/** Puts each group's lead in the place of its best match. A lead need not have matched the query itself. */
function moveToLeads(generation: Generation, groups: Map<number, GroupMatch>, leadFlag: number): void {
  for (const { segment, replaced } of loadSearchSegments(generation)) {
    for (let document = 0; document < replaced.length; document++) {
      const flags = segment.column(document, FLAGS);
      const match = flags & leadFlag && !replaced[document] ? groups.get(segment.column(document, GROUP)) : undefined;
      if (match) Object.assign(match, { segment, document, flags: match.flags | flags });
    }
  }
}

/** Returns a test of whether a document, or any other member of its group, meets a clause. */
function meetsAsGroup(generation: Generation, clause: Clause): (segment: SearchSegment, document: number) => boolean {
  const groups = new Set<number>();
  const alone = new Map<SearchSegment, Set<number>>();
  for (const { segment, replaced } of loadSearchSegments(generation)) {
    const documents = new Set<number>();
    for (const document of matchClauses(segment, [clause], false).documents) {
      const group = segment.column(document, GROUP);
      if (group === 0) documents.add(document);
      else if (!replaced[document]) groups.add(group);
    }
    alone.set(segment, documents);
  }
  return (segment, document) =>
    groups.has(segment.column(document, GROUP)) || alone.get(segment)?.has(document) === true;
}

/** Returns the number of documents that match, and the keys of the first `keep` of them in order. */
export function findDocuments(generation: Generation, finder: Finder): { total: number; keys: string[] } {
  const { clauses, accepts, inDescriptions, between, severities, groupLeadFlag } = finder;
  const dateColumn = finder.byOtherDate ? OTHER_DATE : DATE;
  const isAccepted = Array.from({ length: FLAG_COMBINATIONS }, (_, flags) => accepts(flags));
  const isSeverityWanted = SEVERITIES.map((severity) => severities?.includes(severity) ?? true);
  const top = new TopDocuments(finder.keep);
  let total = 0;

  function consider(segment: SearchSegment, document: number, flags: number, score: number): void {
    if (!isAccepted[flags] || !isSeverityWanted[segment.column(document, SEVERITY)]) return;
    const date = segment.column(document, dateColumn);
    if (between && (date === 0 || date < between[0] || date > between[1])) return;
    total++;
    top.offer(primaryRank(finder, segment, document, score) * ABOVE_ANY_DATE + date, segment, document);
  }

  const groups = new Map<number, GroupMatch>();
  const meetsGroupClause = finder.groupClause && meetsAsGroup(generation, finder.groupClause);
  for (const { segment, replaced } of loadSearchSegments(generation)) {
    const { documents, scores } = matchClauses(segment, clauses, inDescriptions);
    for (const document of documents) {
      if (replaced[document] || meetsGroupClause?.(segment, document) === false) continue;
      const flags = segment.column(document, FLAGS);
      const score = scores[document] ?? 0;
      const group = groupLeadFlag === null ? 0 : segment.column(document, GROUP);
      if (group === 0) consider(segment, document, flags, score);
      else addToGroup(groups, group, { segment, document, flags, score });
    }
  }
  if (groupLeadFlag !== null && groups.size > 0) moveToLeads(generation, groups, groupLeadFlag);
  for (const { segment, document, flags, score } of groups.values()) consider(segment, document, flags, score);
  return { total, keys: top.sortedKeys() };
}
