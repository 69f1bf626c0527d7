import { compareText } from "../../common/lists.js";

/** One way of ordering versions. `Key` is a version taken apart, so that it is parsed once and compared often. */
export interface Scheme<Key = unknown> {
  readonly name: string;
  /** Set when the scheme orders SEMVER ranges too, in the ecosystem's own spelling. */
  readonly extendsSemver?: true;
  /** Set when the scheme orders words too, and puts them below every number. */
  readonly ordersAnyText?: true;
  /**
   * Parses a version, or returns null if it has no place in the order. It is lenient, since advisories have irregular
   * bounds.
   */
  parse(text: string): Key | null;
  /** Tells whether the text names one release, and not a range, branch or placeholder that `parse` would still place. */
  isRelease(text: string): boolean;
  /** Returns a negative number if `a` is the lower version, zero if they are equal, and otherwise a positive one. */
  compare(a: Key, b: Key): number;
  /** Compares an installed version with a range's bound. It is defined only where that differs from `compare`. */
  compareToBound?(version: Key, bound: Key): number;
}

/** The longest text that can be a version. Real ones are far shorter, and the limit bounds every parser's work. */
export const MAX_VERSION_LENGTH = 256;

/** Returns a run of digits without its leading zeros. It stays text, since it can be too long for a number. */
export function digits(run: string): string {
  return run.length > 1 && run.startsWith("0") ? run.replace(/^0+(?=.)/, "") : run;
}

/** Compares two results of `digits` as numbers. */
export function compareDigits(a: string, b: string): number {
  return a.length - b.length || compareText(a, b);
}

export function isDigits(text: string): boolean {
  return /^\d+$/.test(text);
}

/** Compares two segments of a version, in a scheme that puts every number above every word. */
export function compareNumbersAboveWords(a: string, b: string): number {
  if (isDigits(a)) return isDigits(b) ? compareDigits(digits(a), digits(b)) : 1;
  return isDigits(b) ? -1 : compareText(a, b);
}

/**
 * Compares two lists item by item. The shorter list is filled up with `padding`. Without padding, a list that is the
 * start of the other is the lower.
 */
export function compareLists<T>(
  a: readonly T[],
  b: readonly T[],
  compare: (a: T, b: T) => number,
  padding?: T,
): number {
  for (let at = 0; at < a.length || at < b.length; at++) {
    const left = a[at] ?? padding;
    const right = b[at] ?? padding;
    if (left === undefined || right === undefined) return a.length - b.length;
    const order = compare(left, right);
    if (order !== 0) return order;
  }
  return 0;
}
