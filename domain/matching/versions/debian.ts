// https://www.debian.org/doc/debian-policy/ch-controlfields.html#version
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

/** Some characters, by their weights, and the number after them. */
type Run = [weights: number[], number: string];

interface Key {
  epoch: string;
  upstream: Run[];
  revision: Run[];
}

/** A tilde comes before the end of the text, and letters before other characters. */
function weight(character: string): number {
  return character === "~" ? -1 : character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

function runs(text: string): Run[] {
  return [...text.matchAll(/(?=.)(\D*)(\d*)/g)].map(([, letters = "", number]) => [
    letters.split("").map(weight),
    number ? digits(number) : "0",
  ]);
}

function compareRuns(a: Run[], b: Run[]): number {
  return compareLists<Run>(a, b, (x, y) => compareLists(x[0], y[0], (p, q) => p - q, 0) || compareDigits(x[1], y[1]), [
    [],
    "0",
  ]);
}

export const debian: Scheme<Key> = {
  name: "Debian",
  isRelease: (text) => /^(\d+:)?\d[\w.+~:-]*$/.test(text),
  parse(text) {
    const [, epoch = "0", rest] = /^(?:(\d+):)?([\w.+~:-]+)$/.exec(text) ?? [];
    if (rest === undefined) return null;
    const hyphen = rest.includes("-") ? rest.lastIndexOf("-") : rest.length;
    return { epoch: digits(epoch), upstream: runs(rest.slice(0, hyphen)), revision: runs(rest.slice(hyphen + 1)) };
  },
  compare: (a, b) =>
    compareDigits(a.epoch, b.epoch) || compareRuns(a.upstream, b.upstream) || compareRuns(a.revision, b.revision),
};
