import { expect, test } from "vitest";
import { diffPaths } from "../../../domain/common/diff.js";

test("a diff names the innermost paths", () => {
  expect(diffPaths({ a: [{ b: 1 }], c: [1], d: 1 }, { a: [{ b: 2 }], c: [1, 2], d: 1, e: "new" })).toEqual([
    { field: "a[0].b", from: 1, to: 2 },
    { field: "c", from: [1], to: [1, 2] },
    { field: "e", from: null, to: "new" },
  ]);
});
