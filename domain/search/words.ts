// How text becomes terms. The index and the queries must agree on it.
import { foldId } from "../claims/ids.js";

const WORD = /[\p{L}\p{N}]+/gu;
const ASCII_WORD = /[a-z0-9]+/g;
const LONGEST_WORD = 48;

/** In lower case and without accents. Anything that is no letter or digit separates. */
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

/** A URL's path, without the hashes and numbers that nobody types. Its host would match a whole publisher. */
export function pathWords(url: string): string {
  return url.replace(/^\w+:\/\/[^/]*|%[\da-f]{2}|\b(?:[\da-f]{12,}|\d+|[a-z\d]{24,}|html?|php|cgi|cve)\b/gi, " ");
}

/** Terms that no word can equal. */
export const idTerm = (id: string): string =>
  `=${foldId(id).toLowerCase().slice(0, 200).toWellFormed().replace(/\s/g, "")}`;
export const facetTerm = (facet: "ecosystem" | "state", value: string): string =>
  `#${facet}:${value.toLowerCase().toWellFormed().replace(/\s/g, "_")}`;
