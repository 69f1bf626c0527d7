import { describe, expect, test } from "vitest";
import { facetTerm } from "../../../domain/search/words.js";
import { day, described, find, generationWith, seconds, writeSegment } from "./support.js";

const indexWith = (documents) => generationWith([writeSegment(documents)]);

describe("matching", () => {
  const index = indexWith({
    heap: described("A heap buffer overflow in the Café parser.", { ids: ["CVE-2024-1234", "GHSA-abcd-efgh-ijkl"] }),
    stack: described("Overflow of a stack buffer, unlike CVE-2024-1234.", { ids: ["CVE-2024-12345"] }),
    listed: described("See CVE-2024-1234.", { onlyListedIds: true }),
    split: { descriptions: ["ends in buffer", "overflow starts this"] },
    titled: { titles: ["Buffer overflow"], names: ["libpng"], facets: [facetTerm("ecosystem", "npm")] },
    hinted: { hints: "buffer overflow" },
    echo: described("very very bad"),
  });

  test.each([
    ["a word in any field", "overflow", ["heap", "hinted", "split", "stack", "titled"]],
    ["a name", "libpng", ["titled"]],
    ["a word without its case and accents", "CAFE", ["heap"]],
    ["every word, in any order", "overflow heap", ["heap"]],
    ["nothing if one word is absent", "absent overflow", []],
    ["a prefix of three letters", "par", ["heap"]],
    ["no prefix of two letters", "pa", []],
    ["a prefix of two letters with a star", "pa*", ["heap"]],
    ["no prefix in quotes", '"par"', []],
    ["no middle of a word", "flow", []],
    ["a phrase, but not across texts or in hints", '"buffer overflow"', ["heap", "titled"]],
    ["hyphenated words as a phrase", "stack-buffer", ["stack"]],
    ["no phrase in reverse", '"overflow buffer"', []],
    ["no phrase with a gap", '"heap overflow"', []],
    ["no phrase with an unknown word", '"buffer absent"', []],
    ["a phrase that repeats a word", '"very very bad"', ["echo"]],
    ["no phrase that repeats it too often", '"very very very"', []],
    ["a phrase together with a word", 'libpng "buffer overflow"', ["titled"]],
    ["a whole CVE id, also in text unless only listed ids count", "cve-2024-1234", ["heap", "stack"]],
    ["the start of another id", "GHSA-abcd", ["heap"]],
    ["the number of a document's own id", "12345", ["stack"]],
    ["a facet", [{ words: [], term: facetTerm("ecosystem", "npm"), prefix: false }], ["titled"]],
    ["no facet by its word", "npm", []],
  ])("finds %s", (_title, query, keys) => {
    expect(find(index, query).keys.sort()).toEqual(keys);
  });

  test.each([
    ["overflow", ["heap", "split", "stack"]],
    ['"buffer overflow"', ["heap"]],
    ["GHSA-abcd-efgh-ijkl", ["heap"]],
  ])("a search of descriptions for %s ignores other text, but not ids", (query, keys) => {
    expect(find(index, query, { inDescriptions: true }).keys.sort()).toEqual(keys);
  });

  test("an index without segments finds nothing", () => {
    expect(find(generationWith([]), "overflow")).toEqual({ total: 0, keys: [] });
  });
});

describe("filters and orders", () => {
  const index = indexWith({
    a: described("bug", { flags: 1, severity: "critical", date: day(1), otherDate: day(9) }),
    b: described("bug", { flags: 1, severity: "low", date: day(2), otherDate: day(8) }),
    c: described("bug", { flags: 65, severity: "low", date: day(3) }),
    undated: described("bug", { flags: 2 }),
  });

  test.each([
    ["by date, newest first", {}, ["c", "b", "a", "undated"]],
    ["by the other date, and then by key, descending", { byOtherDate: true }, ["a", "b", "undated", "c"]],
    ["by severity, and then by date", { order: "severity" }, ["a", "c", "b", "undated"]],
    ["with one flag last", { order: "upstream", lastFlag: 64 }, ["b", "a", "undated", "c"]],
    ["only accepted flags", { accepts: (flags) => flags > 1 }, ["c", "undated"]],
    ["both ends of a range", { between: [seconds(day(2)), seconds(day(3))] }, ["c", "b"]],
    ["no undated document in a range", { between: [0, seconds(day(1))] }, ["a"]],
    ["a range of the other date", { byOtherDate: true, between: [0, seconds(day(8))] }, ["b"]],
  ])("lists %s", (_title, options, keys) => {
    expect(find(index, "bug", options)).toEqual({ total: keys.length, keys });
  });

  test.each([0, 1, 5])("counts every match while it keeps the first %i of many with equal dates", (keep) => {
    const keys = Array.from({ length: 500 }, (_, number) => `k${1000 + number}`);
    const many = indexWith(Object.fromEntries(keys.map((key) => [key, described("bug", { date: day(1) })])));
    expect(find(many, "bug", { keep })).toEqual({ total: 500, keys: keys.toReversed().slice(0, keep) });
  });
});

describe("relevance", () => {
  test.each([
    ["a title over a name", "zip", { titles: ["zip"] }, { names: ["zip"] }],
    ["a name over a description", "zip", { names: ["zip"] }, described("zip")],
    ["a description over a hint", "zip", described("zip"), { hints: "zip" }],
    ["a whole word over any number of prefixes", "zip", described("zip"), described("zipa zipb zipc zipd")],
    ["a higher prior", "zip", described("zip"), described("zip", { prior: 50 })],
    ["the sum over all clauses", "zip tar", { titles: ["zip tar"] }, described("zip", { titles: ["tar"] })],
    [
      "its own id over an alias",
      "CVE-2024-1234",
      { ids: ["CVE-2024-1234"], prior: 5 },
      { ids: ["X", "CVE-2024-1234"] },
    ],
  ])("prefers %s", (_title, query, better, worse) => {
    const index = indexWith({ better, worse: { ...worse, date: day(1) } });
    expect(find(index, query, { order: "relevance" }).keys).toEqual(["better", "worse"]);
  });
});
