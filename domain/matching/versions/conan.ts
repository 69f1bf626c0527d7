// The order of Conan's versions: SemVer's shape, with any number of parts, each of which may end in letters.
import { compareText } from "../../common/lists.js";
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

/** A part between dots, such as `1w` in OpenSSL's `1.1.1w`. Its number is empty if it starts with a letter. */
type Part = [number: string, letters: string];

interface Key {
  main: Part[];
  prerelease: Part[];
  build: Part[];
}

const ZERO: Part = ["0", ""];

function partsOf(text: string | undefined): Part[] {
  return (text?.split(".") ?? []).map((part) => {
    const number = /^\d*/.exec(part)?.[0] ?? "";
    return [digits(number), part.slice(number.length)];
  });
}

/** Orders parts by their numbers and then by their letters. A word comes after every number. */
function comparePart([aNumber, aLetters]: Part, [bNumber, bLetters]: Part): number {
  const wordsLast = Number(aNumber === "") - Number(bNumber === "");
  return wordsLast || compareDigits(aNumber, bNumber) || compareText(aLetters, bLetters);
}

export const conan: Scheme<Key> = {
  name: "Conan",
  // ConanCenter gives a project without releases a version such as `cci.20230101`.
  isRelease: (text) => /^(\d|cci\.\d)/.test(text) && !/\.x(\.|$)/.test(text),
  parse(text) {
    const [, main, prerelease, build] = /^(\w+(?:\.\w+)*)(?:-([\w.-]+))?(?:\+([\w.-]+))?$/.exec(text) ?? [];
    return main === undefined ? null : { main: partsOf(main), prerelease: partsOf(prerelease), build: partsOf(build) };
  },
  compare: (a, b) =>
    compareLists(a.main, b.main, comparePart, ZERO) ||
    Number(a.prerelease.length === 0) - Number(b.prerelease.length === 0) ||
    compareLists(a.prerelease, b.prerelease, comparePart, ZERO) ||
    compareLists(a.build, b.build, comparePart, ZERO),
};
