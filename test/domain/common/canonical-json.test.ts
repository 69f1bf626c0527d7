import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { canonicalJson } from "../../../domain/common/canonical-json.js";

const seeded = { seed: 1, numRuns: 300 };

describe("canonical JSON", () => {
  test("sorts by UTF-16 code units, digits included, and writes numbers as ECMAScript does", () => {
    const value = JSON.parse(
      '{"b":[1.0,1e21,-0,1E-7],"10":"\\u20ac\\n\\u000f","9":null,"\\ufb33":1,"\\ud83d\\ude00":2,"__proto__":true}',
    );
    expect(canonicalJson(value)).toBe(
      '{"10":"€\\n\\u000f","9":null,"__proto__":true,"b":[1,1e+21,0,1e-7],"😀":2,"\ufb33":1}',
    );
  });

  test("keeps every value, whatever the order of members", () => {
    const reversed = (_, value) =>
      value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
    fc.assert(
      fc.property(fc.json({ stringUnit: "binary" }), (text) => {
        const canonical = canonicalJson(JSON.parse(text));
        expect(JSON.parse(canonical)).toEqual(JSON.parse(text));
        expect(canonicalJson(JSON.parse(text, reversed))).toBe(canonical);
      }),
      seeded,
    );
  });

  test("refuses what it cannot write", () => {
    expect(() => canonicalJson(JSON.parse("[".repeat(500) + "]".repeat(500)))).toThrow("nested more than 100");
    expect(() => canonicalJson(JSON.parse("1e999"))).toThrow("out of range");
  });
});
