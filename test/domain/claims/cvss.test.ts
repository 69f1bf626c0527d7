import { describe, expect, test } from "vitest";
import { scoreOf, versionOfVector } from "../../../domain/claims/cvss.js";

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
