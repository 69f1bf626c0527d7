import { describe, expect, test } from "vitest";
import { keyHash } from "../../../buckets/pack/format.js";
import { SearchSegment } from "../../../warehouse/search/segment.js";
import { described, find, generationWith, linesIn, merge, stack, writeSegment } from "./support.js";

const base = writeSegment({ a: described("stale text"), b: described("doomed text"), c: described("kept text") });
const middle = writeSegment({ a: described("interim text"), b: null, d: described("added text") });
const top = writeSegment({ a: described("fresh text") });

const keysFound = (paths, query) => find(generationWith(paths), query).keys;

/** Returns two keys that have the same hash. */
function collidingKeys() {
  const keysByHash = new Map();
  for (let number = 0; ; number++) {
    const key = `${(Math.imul(number, 2_654_435_761) >>> 0).toString(36)}-${number}`;
    if (keysByHash.has(keyHash(key))) return [keysByHash.get(keyHash(key)), key];
    keysByHash.set(keyHash(key), key);
  }
}

describe("a newer layer", () => {
  test("replaces the documents with its keys in every older one", () => {
    expect(stack([base, middle, top]).map(({ replaced }) => [...replaced])).toEqual([[1, 1, 0], [1, 0, 0], [0]]);
  });

  test.each([
    ["stale", []],
    ["interim", []],
    ["doomed", []],
    ["fresh", ["a"]],
    ["text", ["d", "c", "a"]],
  ])("decides what %s finds", (query, keys) => {
    expect(keysFound([base, middle, top], query)).toEqual(keys);
  });

  test("can bring back a removed document", () => {
    expect(keysFound([base, middle, writeSegment({ b: described("revived") })], "revived")).toEqual(["b"]);
  });

  test("does not replace another key that has the same hash", () => {
    const [first, second] = collidingKeys();
    const paths = [writeSegment({ [first]: described("text") }), writeSegment({ [second]: null })];
    expect(keysFound(paths, "text")).toEqual([first]);
  });

  test("replaces nothing in another stack", () => {
    expect(find(generationWith([base], [middle]), "doomed").keys).toEqual(["b"]);
  });
});

describe("a merge", () => {
  test("of all layers drops the removals, and the terms of replaced documents", () => {
    const merged = merge([base, middle, top], "drop");
    const segment = new SearchSegment(merged[0]);
    expect(linesIn(segment.keys)).toEqual(["c", "d", "a"]);
    expect(linesIn(segment.terms)).toEqual(["added", "fresh", "kept", "text"]);
    expect(keysFound(merged, '"fresh text"')).toEqual(["a"]);
  });

  test("of the upper layers keeps the removals, which still hide the base", () => {
    expect(keysFound([base, ...merge([middle, top], "keep")], "text")).toEqual(["d", "c", "a"]);
  });

  test("writes nothing when every document was removed", () => {
    expect(merge([top, writeSegment({ a: null })], "drop")).toEqual([]);
  });
});
