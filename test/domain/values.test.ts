import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scoreOf, versionOfVector } from "../../domain/claims/cvss.js";
import { cveId, cveIdsIn, cweId } from "../../domain/claims/ids.js";
import { canonicalJson } from "../../domain/common/canonical-json.js";
import { diffPaths } from "../../domain/common/diff.js";
import { decodeText, printable } from "../../domain/common/text.js";
import { instant, instantOrEndOfDay } from "../../domain/common/time.js";

const seeded = { seed: 1, numRuns: 300 };

describe("ids", () => {
  test.each([
    ["CVE-2014-0160", "CVE-2014-0160"],
    [" cve-2021-44228\n", "CVE-2021-44228"],
    ["CVE\u20132021\u201144228", "CVE-2021-44228"],
    [`CVE-2024-${"9".repeat(19)}`, `CVE-2024-${"9".repeat(19)}`],
    [`CVE-2024-${"9".repeat(20)}`, null],
    ["CVE-2024-123", null],
    ["CVE-2024-1234' OR 1=1", null],
    [20241234, null],
  ])("%j is %s", (given, id) => expect(cveId(given)).toBe(id));

  test("prose gives each whole id once", () => {
    expect(cveIdsIn("See\u00a0cve-2020-1234, CVE-2020-1234 and XCVE-2020-9999.")).toEqual(["CVE-2020-1234"]);
  });

  test("NVD's placeholders are no weaknesses", () => {
    expect(["CWE-79: XSS", "cwe-020", "NVD-CWE-noinfo", "NVD-CWE-Other"].map(cweId)).toEqual([
      "CWE-79",
      "CWE-20",
      null,
      null,
    ]);
  });
});

describe("timestamps", () => {
  test("these tests run far from UTC", () => expect(new Date(2021, 2, 4).getTimezoneOffset()).not.toBe(0));

  test.each([
    "2021-03-04T05:06:07",
    "2021-03-04T05:06:07Z",
    "2021-03-04T05:06:07.000000Z",
    "2021-03-04 05:06:07",
    "2021-03-04T00:06:07-05:00",
    "2021-03-04T10:36:07+0530",
  ])("%s is one and the same instant", (text) => expect(instant(text)).toBe("2021-03-04T05:06:07.000Z"));

  test.each(["2023-02-29", "2024-13-01", "2024-04-31", "2024-01-01T25:00:00", "01/02/2024", "2024", "", null])(
    "%j is none",
    (text) => {
      expect(instant(text)).toBeNull();
    },
  );

  test("a bare date can stand for the end of its day", () => {
    expect(["2024-02-29", "2024-04-01T10:00Z"].map(instantOrEndOfDay)).toEqual([
      "2024-02-29T23:59:59.999Z",
      "2024-04-01T10:00:00.000Z",
    ]);
  });

  test("any instant survives losing its zone", () => {
    const dates = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
    fc.assert(
      fc.property(dates, (date) => instant(date.toISOString().slice(0, -1)) === date.toISOString()),
      seeded,
    );
  });
});

describe("CVSS", () => {
  const V4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N";

  test.each([
    ["AV:N/AC:L/Au:N/C:C/I:C/A:C", "2.0", 10, "high"],
    ["(AV:N/AC:L/Au:N/C:P/I:N/A:N)", "2.0", 5, "medium"],
    ["CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N", "3.0", 6.1, "medium"],
    ["CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H/E:U/RL:O", "3.1", 9.8, "critical"],
    [V4, "4.0", 9.3, "critical"],
    [`${V4}/E:X/CR:X/IR:X/AR:X/MAV:X/MSI:X/S:X/AU:X/R:X/V:X/RE:X/U:X`, "4.0", 9.3, "critical"],
    [`${V4}/E:U`, "4.0", 9.3, "critical"],
  ])("%s has a base score", (vector, version, score, severity) => {
    expect(scoreOf("osv", versionOfVector(vector), vector)).toMatchObject({ version, score, severity });
  });

  test.each([
    "CVSS:3.1/AV:N/AC:L",
    "CVSS:3.1/AV:Q/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
    "CVSS:3.1/AV:X/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
  ])("%s has no score, which is not zero", (vector) => expect(scoreOf("osv", "3.1", vector)).toBeNull());

  test("a stated 0.0 is of unknown severity, in the range none", () => {
    expect(scoreOf("cna", "3.1", null, 0)).toMatchObject({ score: 0, severity: "unknown", range: "none" });
  });
});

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

describe("text", () => {
  const text = '{"é":"😀"}';
  test.each([
    ["UTF-8 with a mark", Buffer.from(`\ufeff${text}`)],
    ["UTF-16 LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16 BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["UTF-16 without a mark", Buffer.from(text, "utf16le")],
  ])("%s decodes like plain UTF-8", (_, bytes) => expect(decodeText(bytes)).toBe(text));

  test("a terminal is given nothing to obey", () => expect(printable("a\x1b[2J\r\nb\u202ec")).toBe("a [2J b c"));
});

test("a diff names the innermost paths", () => {
  expect(diffPaths({ a: [{ b: 1 }], c: [1], d: 1 }, { a: [{ b: 2 }], c: [1, 2], d: 1, e: "new" })).toEqual([
    { field: "a[0].b", from: 1, to: 2 },
    { field: "c", from: [1], to: [1, 2] },
    { field: "e", from: null, to: "new" },
  ]);
});
