// Runs the version vectors. Each scheme has a file in this folder, named after it, with one case a line:
//   A < B, A = B, A > B   how two versions compare
//   A ? B                 their order cannot be told (only in upstream.txt)
//   invalid A             the text names no release
//   bound A < B           how the version A compares with an interval's bound B, where a scheme has a rule for that
// A line that starts with # is a comment. Expectations come from the ecosystem's rules, never from running this code.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ECOSYSTEMS } from "../../../../domain/matching/ecosystems/ecosystems.js";
import { compareToBound, Installed, parseBound, releaseKey } from "../../../../domain/matching/ranges/bounds.js";
import { compareUpstream, isUpstreamVersion } from "../../../../domain/matching/versions/upstream.js";

const SCHEMES = [...new Map(ECOSYSTEMS.flatMap(({ scheme }) => (scheme ? [[scheme.name, scheme]] : []))).values()];
const SIGNS = { "<": -1, "=": 0, ">": 1, "?": null };
const MIN_CASES = 40;

const fileNameOf = (scheme) => `${scheme.name.toLowerCase().replaceAll(" ", "-")}.txt`;

function readCases(fileName) {
  const lines = readFileSync(join(import.meta.dirname, fileName), "utf8").split("\n");
  return lines.filter((line) => line !== "" && !line.startsWith("#"));
}

/** Returns -1, 0 or 1 for two versions, or null if either names no release. */
function compareIn(scheme, a, b) {
  const keys = [a, b].map((text) => releaseKey(text, scheme));
  // Adding zero turns -0 into 0.
  return keys.includes(null) ? null : Math.sign(scheme.compare(...keys)) + 0;
}

test("every scheme has a file of vectors, and every file has a scheme", () => {
  const files = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".txt"));
  expect(files.sort()).toEqual([...SCHEMES.map(fileNameOf), "upstream.txt"].sort());
});

describe.each(SCHEMES.map((scheme) => [scheme.name, scheme]))("%s", (name, scheme) => {
  const cases = readCases(fileNameOf(scheme));

  test(`has at least ${MIN_CASES} distinct cases, and invalid versions among them`, () => {
    expect(new Set(cases).size).toBeGreaterThanOrEqual(MIN_CASES);
    expect(cases.some((line) => line.startsWith("invalid "))).toBe(true);
  });

  test.each(cases)("%s", (line) => {
    const words = line.split(" ");
    if (words[0] === "invalid") return expect(releaseKey(words[1], scheme)).toBeNull();
    const [a, operator, b] = words.slice(-3);
    expect(["<", "=", ">"]).toContain(operator);
    if (words[0] === "bound")
      return expect(Math.sign(compareToBound(new Installed(a), parseBound(b, scheme), scheme)) + 0).toBe(
        SIGNS[operator],
      );
    expect([compareIn(scheme, a, b), compareIn(scheme, b, a)]).toEqual([SIGNS[operator], 0 - SIGNS[operator]]);
  });

  test.each([
    ["an empty text", ""],
    ["a text with a space", "1.0 2.0"],
    ["a text of 300 digits", "1".repeat(300)],
    ["a commit hash", "3f786850e387550fdab836ed7e6dc881de23001b"],
  ])("%s names no release", (_title, text) => expect(releaseKey(text, scheme)).toBeNull());

  test("is a total order, and parses any text without throwing", () => {
    const pieces = ["0", "1", "10", "2", "a", "rc", "dev", "_p", "~", "+b", "-r", "-", ".", ".", ".", "1:"];
    // Maven's own order has cycles where one version has a dot before a qualifier and another a hyphen.
    const word =
      name === "Maven" ? fc.constantFrom(".0", ".1", ".10", "-rc1", "-2", "-jre") : fc.constantFrom(...pieces);
    const key = fc
      .array(word, { maxLength: 5 })
      .map((parts) => scheme.parse(`1${parts.join("")}`))
      .filter((parsed) => parsed !== null);
    const sign = (a, b) => Math.sign(scheme.compare(a, b)) + 0;
    fc.assert(
      fc.property(key, key, key, fc.string(), (a, b, c, junk) => {
        scheme.parse(junk);
        expect(sign(a, b) + sign(b, a)).toBe(0);
        if (sign(a, b) <= 0 && sign(b, c) <= 0) expect(sign(a, c)).toBeLessThanOrEqual(0);
      }),
      { seed: 5, numRuns: 400 },
    );
  });
});

describe("upstream versions", () => {
  test.each(readCases("upstream.txt"))("%s", (line) => {
    const words = line.split(" ");
    if (words[0] === "invalid") return expect(isUpstreamVersion(words[1])).toBe(false);
    const [version, operator, bound] = words;
    expect(compareUpstream(version, bound)).toBe(SIGNS[operator]);
  });
});
