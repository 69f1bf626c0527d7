import { describe, expect, test } from "vitest";
import { cveId, cveIdsIn, cweId } from "../../../domain/claims/ids.js";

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
