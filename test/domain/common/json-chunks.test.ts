import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonChunks, totalLength } from "../../../domain/common/json-chunks.js";

test("the chunks are the bytes of JSON.stringify, wherever a list is shared", () => {
  const list = fc.array(fc.jsonValue({ maxDepth: 2 }), { maxLength: 20, size: "max" });
  fc.assert(
    fc.property(list, list, fc.constantFrom(0, 2), (shared, other, indent) => {
      const holders = other.map((value) => ({ value, left: undefined, shared }));
      const value = { a: shared, b: { holders, when: new Date(0) }, c: [shared, [], {}, undefined, shared], other };
      expect(Buffer.concat(jsonChunks(value, indent)).toString()).toBe(JSON.stringify(value, null, indent));
    }),
    { seed: 1 },
  );
});

test("a list that occurs many times takes memory once", () => {
  const findings = Array.from({ length: 500 }, (_, id) => ({ id, text: "x".repeat(500) }));
  const chunks = jsonChunks({ components: Array.from({ length: 4000 }, () => ({ findings })) });
  expect(totalLength(chunks)).toBeGreaterThan(1e9);
  expect(totalLength(new Set(chunks))).toBeLessThan(1e6);
});
