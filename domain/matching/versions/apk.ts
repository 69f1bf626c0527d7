// apk-package(5): number{.number}[letter]{_suffix[number]}[~hash][-rN]. Anything else has no order.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

interface Key {
  numbers: string[];
  letter: string;
  /** As in sudo 1.9.5p1, which older releases of apk accepted. */
  patch: string;
  suffixes: [rank: number, number: string][];
  revision: string;
}

/** The empty one is the release itself. */
const SUFFIXES = ["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"];
const VERSION =
  /^(\d+(?:\.\d+)*)(?:([a-zA-Z])(\d*))?((?:_(?:alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*)(?:~[\da-f]+)?(?:[-.]r(\d*))?$/;

/** After the first number, a leading zero makes both compare as text, like the digits of a fraction. */
function compareLater(a: string, b: string): number {
  return a.startsWith("0") || b.startsWith("0") ? compareText(a, b) : compareDigits(a, b);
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
    compareLists(a.numbers, b.numbers, compareLater) ||
    compareText(a.letter, b.letter) ||
    compareDigits(a.patch, b.patch) ||
    compareLists<Key["suffixes"][number]>(a.suffixes, b.suffixes, (x, y) => x[0] - y[0] || compareDigits(x[1], y[1]), [
      SUFFIXES.indexOf(""),
      "0",
    ]) ||
    compareDigits(a.revision, b.revision),
};
