import { describe, expect, test } from "vitest";
import { keyHash } from "../../../buckets/pack/format.js";
import { DamagedFile } from "../../../buckets/storage/digests.js";
import { IN_DESCRIPTION, MAX_IMPACT, SearchSegment, SegmentEncoder } from "../../../warehouse/search/segment.js";
import { SearchWriter } from "../../../warehouse/search/writer.js";
import { day, described, linesIn, seconds, writePack, writeSegment } from "./support.js";

const segmentWith = (documents) => new SearchSegment(writeSegment(documents));

/** Lists a term's postings as [document, impact with the description bit, positions]. */
function postingsIn(segment, term) {
  const rows = [];
  const postings = segment.postingsOf(term);
  while (postings?.next()) rows.push([postings.document, postings.mark, postings.positions()]);
  return rows;
}

describe("a segment", () => {
  test("gives back what was encoded, and leaves out a term without postings", () => {
    const encoder = new SegmentEncoder();
    for (let number = 0; number < 300; number++)
      expect(encoder.document(`clé-${number}`, [1, 2, 3, 2 ** 32 - 1, 5, number, 7])).toBe(number);
    // Their positions take 0, 1, 2, 3 and 200 bytes. From 3 on, the length is stored apart.
    const postings = [
      [0, 1, []],
      [1, MAX_IMPACT, [7]],
      [2, IN_DESCRIPTION + MAX_IMPACT, [200]],
      [3, 4, [1, 2, 3]],
      [299, 5, Array.from({ length: 200 }, (_, index) => index + 1)],
    ];
    const { path } = writePack((pack) => {
      for (const [document, impact, positions] of postings) encoder.posting(document, impact, positions);
      encoder.endTerm("alpha", pack);
      encoder.endTerm("unused", pack);
      encoder.posting(1, 9, [4, 5, 6], 2);
      encoder.endTerm("ωmega", pack);
      encoder.finish(pack);
    });

    const segment = new SearchSegment(path);
    expect(segment.keys.count).toBe(300);
    expect(segment.keys.at(299)).toBe("clé-299");
    expect([0, 1, 2, 3, 4, 5].map((column) => segment.column(299, column))).toEqual([1, 2, 3, 2 ** 32 - 1, 5, 299]);
    expect(linesIn(segment.terms)).toEqual(["alpha", "ωmega"]);
    expect(postingsIn(segment, "alpha")).toEqual(postings);
    expect(postingsIn(segment, "ωmega")).toEqual([[1, 9, [4, 5]]]);
    for (const absent of ["a", "alph", "unused", "ωω"]) expect(segment.postingsOf(absent)).toBeNull();
  });

  test("that lacks an entry is reported as damaged", () => {
    const { path } = writePack((pack) => pack.put("keys", "a\n"));
    expect(() => new SearchSegment(path)).toThrow(DamagedFile);
    expect(() => new SearchSegment(path)).toThrow("has no columns");
  });
});

describe("the writer", () => {
  test("writes nothing without documents", () => {
    expect(writePack((pack) => new SearchWriter().writeTo(pack)).size).toBe(0);
  });

  test("stores the columns in a fixed order, and a removal without flags", () => {
    const { columns } = segmentWith({
      a: { flags: 5, severity: "high", prior: 80, date: day(1), otherDate: day(2), group: 9 },
      b: null,
    });
    expect([...columns.subarray(0, 7)]).toEqual([5, 1, 80, seconds(day(1)), seconds(day(2)), keyHash("a"), 9]);
    expect([...columns.subarray(7)]).toEqual([0, 0, 0, 0, 0, keyHash("b"), 0]);
  });

  test.each([
    [null, 0],
    ["1960-01-01T00:00:00.000Z", 1],
    ["2200-01-01T00:00:00.000Z", 2 ** 32 - 1],
  ])("stores the date %s as %i", (date, stored) => {
    expect(segmentWith({ a: { date } }).columns[3]).toBe(stored);
  });

  test.each([
    ["its own id", { ids: ["X"] }, "=x", MAX_IMPACT],
    ["another id", { ids: ["Y", "X"] }, "=x", 12],
    ["a title", { titles: ["x"] }, "x", 6],
    ["a name", { names: ["x"] }, "x", 5],
    ["a description", described("x"), "x", IN_DESCRIPTION + 4],
    ["a description, up to three times", described("x x x x x"), "x", IN_DESCRIPTION + 6],
    ["a repeated description, once", { descriptions: ["x", null, "x"] }, "x", IN_DESCRIPTION + 4],
    ["hints, by their logarithm", { hints: "x x x x" }, "x", 3],
    ["several fields, together", { titles: ["x"], names: ["x"], hints: "x" }, "x", 12],
  ])("weighs a term in %s", (_title, document, term, impact) => {
    expect(postingsIn(segmentWith({ a: document }), term)[0][1]).toBe(impact);
  });

  test("leaves a gap between the positions of two texts, and gives hints none", () => {
    const segment = segmentWith({ a: { descriptions: ["x y x"], titles: ["x"], names: ["x"], hints: "x" } });
    expect(postingsIn(segment, "x")[0][2]).toEqual([1, 3, 5, 7]);
  });

  test("indexes only the first 65,536 characters of a text", () => {
    const segment = segmentWith({ a: described(`early${" ".repeat(65_536)}late`) });
    expect(linesIn(segment.terms)).toEqual(["early"]);
  });

  test("keeps every token of many documents", () => {
    const numbers = Array.from({ length: 5000 }, (_, number) => number);
    const segment = segmentWith(Object.fromEntries(numbers.map((n) => [`k${n}`, described(`common w${n}`)])));
    expect(postingsIn(segment, "common").map(([document]) => document)).toEqual(numbers);
    expect(postingsIn(segment, "w4999")).toEqual([[4999, IN_DESCRIPTION + 4, [2]]]);
    expect(linesIn(segment.terms)).toEqual(["common", ...numbers.map((n) => `w${n}`).sort()]);
  });
});
