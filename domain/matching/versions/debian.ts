// The order of Debian's versions (https://www.debian.org/doc/debian-policy/ch-controlfields.html#version), and opam's.
import { compareDigits, compareLists, digits, type Scheme } from "./scheme.js";

/** A piece of a version: the weights of some characters that are not digits, and the number after them. */
type Run = [weights: number[], number: string];

interface Key {
  epoch: string;
  upstream: Run[];
  revision: Run[];
}

/**
 * Returns a character's place in the order. A tilde comes before the end of the text, whose weight is 0, and letters
 * come before other characters.
 */
function weight(character: string): number {
  return character === "~" ? -1 : character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

function runs(text: string): Run[] {
  return [...text.matchAll(/(?=.)(\D*)(\d*)/g)].map(([, letters = "", number]) => [
    letters.split("").map(weight),
    number ? digits(number) : "0",
  ]);
}

const EMPTY_RUN: Run = [[], "0"];

function compareRun(a: Run, b: Run): number {
  return compareLists(a[0], b[0], (x, y) => x - y, 0) || compareDigits(a[1], b[1]);
}

function compareRuns(a: Run[], b: Run[]): number {
  return compareLists(a, b, compareRun, EMPTY_RUN);
}

export const debian: Scheme<Key> = {
  name: "Debian",
  isRelease: (text) => /^(\d+:)?\d[\w.+~:-]*$/.test(text) && !text.endsWith(":"),
  parse(text) {
    const [, epoch = "0", rest] = /^(?:(\d+):)?([\w.+~:-]+)$/.exec(text) ?? [];
    if (rest === undefined) return null;
    const hyphen = rest.includes("-") ? rest.lastIndexOf("-") : rest.length;
    return { epoch: digits(epoch), upstream: runs(rest.slice(0, hyphen)), revision: runs(rest.slice(hyphen + 1)) };
  },
  compare: (a, b) =>
    compareDigits(a.epoch, b.epoch) || compareRuns(a.upstream, b.upstream) || compareRuns(a.revision, b.revision),
};

/** opam's order is Debian's without epochs. A package's version may start with a `v`, which counts as a letter. */
export const opam: Scheme<Key> = {
  ...debian,
  name: "opam",
  isRelease: (text) => /^v?\d[\w.+~-]*$/.test(text),
  parse: (text) => (text.includes(":") ? null : debian.parse(text)),
};
