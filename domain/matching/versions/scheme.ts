/** One way of ordering versions. `Key` is a version taken apart, so that it is parsed once and compared often. */
export interface Scheme<Key = unknown> {
  readonly name: string;
  /** It orders SEMVER ranges too, in the ecosystem's own spelling. */
  readonly extendsSemver?: true;
  /** It places words among versions too, below every number. */
  readonly ordersAnyText?: true;
  /** Null when the text has no place in the order. Lenient, since advisories hold irregular bounds. */
  parse(text: string): Key | null;
  /** Whether the text names one release, and not a range, branch or placeholder that `parse` would still place. */
  isRelease(text: string): boolean;
  compare(a: Key, b: Key): number;
  /** Holds an installed version against a range's bound, where that differs from `compare`. */
  compareToBound?(version: Key, bound: Key): number;
}

/** Real versions are far shorter, and the limit bounds every parser's work. */
export const MAX_VERSION_LENGTH = 256;

/** A run of digits without its leading zeros. Runs can be longer than any number type. */
export function digits(run: string): string {
  return run.length > 1 && run.startsWith("0") ? run.replace(/^0+(?=.)/, "") : run;
}

export function compareDigits(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);
}

export function isDigits(text: string): boolean {
  return /^\d+$/.test(text);
}

/** Item by item. The shorter list is filled with `padding`; without one, it is the lesser. */
export function compareLists<T>(
  a: readonly T[],
  b: readonly T[],
  compare: (a: T, b: T) => number,
  padding?: T,
): number {
  for (let at = 0; at < a.length || at < b.length; at++) {
    const [left = padding, right = padding] = [a[at], b[at]];
    if (left === undefined || right === undefined) return a.length - b.length;
    const order = compare(left, right);
    if (order !== 0) return order;
  }
  return 0;
}
