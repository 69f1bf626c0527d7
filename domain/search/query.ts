import { cveId, foldId } from "../claims/ids.js";
import { BadInput } from "../common/errors.js";
import { sum } from "../common/lists.js";
import { idTerm, wordsOf } from "./words.js";

/** One condition of a query. A document meets it if it has the words in a row, or has the term. It must meet all. */
export interface Clause {
  words: string[];
  /** An id or a facet. */
  term?: string;
  /** True when a single word, or the term, also matches longer ones that start with it. */
  prefix: boolean;
}

export const MAX_QUERY_LENGTH = 256;
const MAX_WORDS = 32;
const SHORTEST_PREFIX = 3;

function parseClause(chunk: string): Clause {
  const bare = chunk.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  const cve = cveId(bare);
  // A whole id is never the start of another.
  if (cve !== null) return { words: [], term: idTerm(cve), prefix: false };
  const words = wordsOf(bare);
  if (words.length > 1) {
    const looksLikeId = /^[a-z]+-[\w:.-]+$/i.test(foldId(bare));
    return { words, term: looksLikeId ? idTerm(bare) : undefined, prefix: true };
  }
  return { words, prefix: bare.length >= SHORTEST_PREFIX || (bare.length > 1 && chunk.endsWith("*")) };
}

/** Parses a query. Quotes make a phrase, and there are no operators, so no query has a syntax error. */
export function parseQuery(query: string): Clause[] {
  const pieces = query.replace(/[“”„]/g, '"').split('"');
  const clauses = pieces.flatMap((piece, at): Clause[] => {
    const quoted = at % 2 === 1 && at < pieces.length - 1 && cveId(piece) === null;
    return quoted ? [{ words: wordsOf(piece), prefix: false }] : piece.split(/[\s,;]+/).map(parseClause);
  });
  const usable = clauses.filter(({ words, term }) => words.length > 0 || term !== undefined);
  if (usable.length === 0) throw new BadInput("malformed", "The query has no letters or digits.");
  if (sum(usable.map(({ words }) => Math.max(1, words.length))) > MAX_WORDS)
    throw new BadInput("malformed", `The query has more than ${MAX_WORDS} words.`);
  return usable;
}
