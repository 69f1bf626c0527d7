// Turns text into search terms. The index and the queries must both use these functions.
import { foldId } from "../claims/ids.js";

const WORD = /[\p{L}\p{N}]+/gu;
const ASCII_WORD = /[a-z0-9]+/g;
const LONGEST_WORD = 48;

/** Splits text into words, in lower case and without accents, at anything that is no letter or digit. */
export function wordsOf(prose: string): string[] {
  const ascii = !/[\u0080-\uffff]/.test(prose);
  const words = ascii
    ? prose.toLowerCase().match(ASCII_WORD)
    : prose.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(WORD);
  for (let at = 0; words && at < words.length; at++) {
    const word = words[at] ?? "";
    if (word.length > LONGEST_WORD) words[at] = word.slice(0, LONGEST_WORD).toWellFormed();
  }
  return words ?? [];
}

/**
 * Returns a URL's path without the hashes and numbers that nobody types. The host is dropped too, because it would
 * match everything from one publisher.
 */
export function pathWords(url: string): string {
  return url.replace(/^\w+:\/\/[^/]*|%[\da-f]{2}|\b(?:[\da-f]{12,}|\d+|[a-z\d]{24,}|html?|php|cgi|cve)\b/gi, " ");
}

/** Returns the term for an id. Like that of a facet, it starts with a sign, so that no word can equal it. */
export const idTerm = (id: string): string =>
  `=${foldId(id).toLowerCase().slice(0, 200).toWellFormed().replace(/\s/g, "")}`;
export const facetTerm = (facet: "ecosystem" | "state", value: string): string =>
  `#${facet}:${value.toLowerCase().toWellFormed().replace(/\s/g, "_")}`;
