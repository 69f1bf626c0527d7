// The order of Alpine's versions, from apk-package(5): number{.number}[letter]{_suffix[number]}[~hash][-rN]. Any other
// text has no order.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

type Suffix = [rank: number, number: string];

interface Key {
  numbers: string[];
  letter: string;
  /** The number after the letter, as in sudo 1.9.5p1, which older releases of apk accepted. */
  patch: string;
  suffixes: Suffix[];
  revision: string;
}

/** The suffixes, lowest first. The empty one stands for the release itself. */
const SUFFIXES = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];
const NO_SUFFIX: Suffix = [SUFFIXES.indexOf(""), "0"];
const VERSION =
  /^(\d+(?:\.\d+)*)(?:([a-zA-Z])(\d*))?((?:_(?:alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*)(?:~[\da-f]+)?(?:[-.]r(\d*))?$/;

/**
 * Compares two numbers of a version. If either has a leading zero, they compare as text, like the digits of a fraction.
 * `parse` removes the leading zeros of the first number, so this does not happen there.
 */
function compareNumbers(a: string, b: string): number {
  return a.startsWith("0") || b.startsWith("0") ? compareText(a, b) : compareDigits(a, b);
}

function compareSuffixes(a: Suffix, b: Suffix): number {
  return a[0] - b[0] || compareDigits(a[1], b[1]);
}

export const apk: Scheme<Key> = {
  name: "apk",
  isRelease: () => true,
  parse(text) {
    const [, numbers, letter = "", patch, suffixes = "", revision] = VERSION.exec(text) ?? [];
    if (numbers === undefined) return null;
    return {
      numbers: numbers.split(".").map((number, index) => (index === 0 ? digits(number) : number)),
      letter,
      patch: patch ? digits(patch) : "0",
      suffixes: [...suffixes.matchAll(/_([a-z]+)(\d*)/g)].map(([, name = "", number]) => [
        SUFFIXES.indexOf(name),
        number ? digits(number) : "0",
      ]),
      revision: revision ? digits(revision) : "0",
    };
  },
  compare: (a, b) =>
    compareLists(a.numbers, b.numbers, compareNumbers) ||
    compareText(a.letter, b.letter) ||
    compareDigits(a.patch, b.patch) ||
    compareLists(a.suffixes, b.suffixes, compareSuffixes, NO_SUFFIX) ||
    compareDigits(a.revision, b.revision),
};
