// The order of PHP's version_compare (https://www.php.net/version_compare), on which Composer builds.
import { compareDigits, digits, isDigits, type Scheme } from "./scheme.js";

/** The rank of a number among the words of `PREFIXES`. PHP writes it as `#`. */
const NUMBER = 4;
const PREFIXES = [
  ["dev", 0],
  ["a", 1],
  ["b", 2],
  ["rc", 3],
  ["#", NUMBER],
  ["p", 5],
] as const;

function rank(part: string): number {
  return isDigits(part) ? NUMBER : (PREFIXES.find(([prefix]) => part.startsWith(prefix))?.[1] ?? 0);
}

interface Key {
  /** The parts as they are written. By those alone, `6.4` is below `6.4.0`. */
  parts: string[];
  /** The parts as Composer normalises them: four numbers, then any suffix but `stable` and build metadata. */
  normalised: string[];
}

const NUMBERS_IN_NORMAL_FORM = 4;

function split(text: string): string[] {
  const parts =
    text
      .toLowerCase()
      .replace(/^v/, "")
      .match(/\d+|[^\d._+-]+/g) ?? [];
  return parts.map((part) => (isDigits(part) ? digits(part) : part));
}

function normalise(text: string): string[] {
  const parts = split(text.replace(/\+.*/, "").replace(/[._-]?stable$/i, ""));
  const firstWord = parts.findIndex((part) => !isDigits(part));
  const numbers = firstWord < 0 ? parts.length : firstWord;
  const padding = Array<string>(Math.max(0, NUMBERS_IN_NORMAL_FORM - numbers)).fill("0");
  return parts.toSpliced(numbers, 0, ...padding);
}

function compareParts(a: string[], b: string[]): number {
  for (let at = 0; ; at++) {
    const left = a[at];
    const right = b[at];
    if (left === undefined && right === undefined) return 0;
    // Where one version has ended, the other is higher if a number follows. A word is ranked against a number.
    if (left === undefined && isDigits(right ?? "")) return -1;
    if (right === undefined && isDigits(left ?? "")) return 1;
    const numbers = left !== undefined && right !== undefined && isDigits(left) && isDigits(right);
    const order = numbers ? compareDigits(left, right) : rank(left ?? "#") - rank(right ?? "#");
    if (order !== 0) return order;
  }
}

export const packagist: Scheme<Key> = {
  name: "Composer",
  parse(text) {
    const parts = split(text);
    return parts.length === 0 ? null : { parts, normalised: normalise(text) };
  },
  // `dev-main` and `2.x-dev` are branches, which can be at any commit.
  isRelease: (text) => /^v?\d[\w.+-]*$/i.test(text) && !/\.x(-dev)?$/i.test(text),
  compare: (a, b) => compareParts(a.parts, b.parts),
  // To Composer, `6.4` and `6.4.0` are one release, so an interval that starts at one contains the other.
  compareToBound: (version, bound) => compareParts(version.normalised, bound.normalised),
};
