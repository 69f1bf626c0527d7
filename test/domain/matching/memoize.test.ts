import { expect, test, vi } from "vitest";
import { memoize } from "../../../domain/matching/memoize.js";

test.each([null, false, 0, "text"])("a result of %j is computed once for each argument", (result) => {
  const compute = vi.fn(() => result);
  const memoized = memoize(compute);
  expect([memoized("a"), memoized("b"), memoized("a")]).toEqual([result, result, result]);
  expect(compute).toHaveBeenCalledTimes(2);
});
