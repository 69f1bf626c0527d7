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

export const packagist: Scheme<string[]> = {
  name: "Composer",
  parse: (text) =>
    text
      .toLowerCase()
      .replace(/^v/, "")
      .match(/\d+|[^\d._+-]+/g)
      ?.map((part) => (isDigits(part) ? digits(part) : part)) ?? null,
  // `dev-main` and `2.x-dev` are branches, which can be at any commit.
  isRelease: (text) => /^v?\d[\w.+-]*$/i.test(text) && !/\.x(-dev)?$/i.test(text),
  compare(a, b) {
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
  },
};
