// The ranges that the dossier shows must agree with the Nixpkgs verdicts, so these tests check both.
import { describe, expect, test } from "vitest";
import { readNvdRecord } from "../../../sources/nvd/record.js";
import { nvd } from "../../support/fixtures.js";
import { affected, ID, IN, OUT, recordOf, shown, unaffected, UNKNOWN, verdicts } from "./examples.js";

test.each([
  [
    "a default of affected starts where the unaffected versions end",
    {
      defaultStatus: "affected",
      versions: [
        affected("6.4"),
        unaffected("0", { lessThan: "6.4" }),
        unaffected("6.6.14", { lessThanOrEqual: "6.6.*" }),
        unaffected("6.8", { lessThanOrEqual: "*" }),
      ],
    },
    { ranges: [">=6.4, <6.6.14", ">=6.7, <6.8"], fixedVersions: ["6.6.14", "6.8"] },
    { 6.3: OUT, "6.6.13": IN, "6.6.14": OUT, "6.7.1": IN, 6.9: OUT },
  ],
  [
    "a default of affected keeps a stated end",
    { defaultStatus: "affected", versions: [affected("0", { lessThanOrEqual: "24.4.2" })] },
    { ranges: ["<=24.4.2"], fixedVersions: [] },
    { "24.4.2": IN, 24.5: UNKNOWN },
  ],
  [
    "a default of affected does not reach past a fix",
    {
      defaultStatus: "affected",
      versions: [affected("8.1.*", { lessThan: "8.1.29" }), affected("8.2.*", { lessThan: "8.2.20" })],
    },
    { fixedVersions: ["8.1.29", "8.2.20"] },
    { "8.1.29": OUT, "8.2.19": IN, "8.2.20": OUT, "8.4.22": OUT },
  ],
  [
    "a version that was never affected is no fix",
    {
      defaultStatus: "unaffected",
      versions: [unaffected("9.0.0"), unaffected("10.1.0"), affected("10.2.0", { lessThan: "10.2.9" })],
    },
    { fixedVersions: ["10.2.9"] },
    { "10.1.0": OUT, "10.2.8": IN },
  ],
  [
    "fixes are sorted by version",
    { versions: [affected("1.10.0", { lessThan: "1.10.2" }), affected("1.9.0", { lessThan: "1.9.7" })] },
    { fixedVersions: ["1.9.7", "1.10.2"] },
    { "1.9.8": OUT },
  ],
  [
    "equal bounds clear nothing below them",
    { versions: [affected("18.18.1", { lessThanOrEqual: "18.18.1" })] },
    { ranges: ["=18.18.1", "possibly <18.18.1"] },
    { "18.17.1": UNKNOWN, "18.18.1": IN, "18.18.2": OUT },
  ],
  [
    "a project's own range counts, whatever its versionType",
    { versions: [affected("14", { lessThan: "14.14", versionType: "rpm" })] },
    { ranges: [">=14, <14.14"] },
    { 14.9: IN, 14.14: OUT },
  ],
  [
    "a bound that repeats the start with a star has no end",
    { versions: [affected("1.3.0", { lessThan: "1.3.0*" })] },
    { ranges: [">=1.3.0"], fixedVersions: [] },
    { "1.2.0": OUT, "1.4.0": IN },
  ],
  [
    "a default of unknown clears nothing",
    { defaultStatus: "unknown", versions: [affected("2.0", { lessThan: "2.5" })] },
    { ranges: [">=2.0, <2.5"] },
    { 1.9: UNKNOWN, 2.4: IN },
  ],
  [
    "an address is no bound",
    { versions: [affected("16.0.1", { lessThan: "https://example.com/releases/2" })] },
    { ranges: [">=16.0.1, end not stated"], fixedVersions: [] },
    { "15.0": OUT, "17.0": UNKNOWN },
  ],
  [
    "a record for other platforms says so",
    { platforms: ["Windows"], versions: [affected("0", { lessThan: "2.0" })] },
    { platforms: ["Windows"] },
    { "1.0": UNKNOWN, "2.0": OUT },
  ],
  [
    "a record that names only its fix clears nothing else",
    { versions: [unaffected("21.1.2")] },
    { ranges: [] },
    { "21.1.1": UNKNOWN, "21.1.2": OUT },
  ],
  [
    "changes are the fixes of older branches where the range ends in a patch release",
    { versions: [affected("1.7.7", { lessThan: "1.17.6", changes: [{ at: "1.16.10", status: "unaffected" }] })] },
    { fixedVersions: ["1.16.10", "1.17.6"] },
    { "1.16.9": IN, "1.16.10": OUT, "1.17.5": IN },
  ],
  [
    "a change below the start loses nothing",
    { versions: [affected("1.15.5", { lessThan: "1.16.0", changes: [{ at: "1.14.10", status: "unaffected" }] })] },
    { ranges: [">=1.15.5, <1.16.0", "possibly <1.14.10"] },
    { "1.13.0": UNKNOWN, "1.15.6": IN },
  ],
  [
    "a sign in a bound is no part of it",
    { versions: [affected(">= 1.0.0", { lessThan: "< 4.4.13." })] },
    { ranges: [">=1.0.0, <4.4.13"] },
    { "4.4.12": IN },
  ],
])("%s", (_, product, described, expected) => {
  const cvelist = recordOf(product);
  expect(shown({ cvelist })).toMatchObject([described]);
  expect(verdicts([cvelist.affected], expected)).toEqual(expected);
});

describe("NVD's configurations", () => {
  const cpe = (product, more = {}, target = "*") => ({
    vulnerable: true,
    criteria: `cpe:2.3:a:example:${product}:*:*:*:*:*:${target}:*:*`,
    ...more,
  });
  const node = (...cpeMatch) => ({ operator: "OR", cpeMatch });
  const below = (versionEndExcluding, target = "*") => cpe("widget", { versionEndExcluding }, target);

  test.each([
    [
      "are all read",
      [
        { nodes: [node(below("2.6.13"))] },
        { nodes: [node(cpe("widget", { versionStartIncluding: "2.7.0", versionEndExcluding: "2.7.10" }))] },
      ],
      { "2.6.13": OUT, "2.7.0": IN },
    ],
    [
      "keep an exclusive start",
      [{ nodes: [node(cpe("widget", { versionStartExcluding: "1.0", versionEndIncluding: "1.4" }))] }],
      { "1.0": OUT, 1.1: IN },
    ],
    [
      "leave out a negated node",
      [{ nodes: [node(below("2.0")), { ...node(below("9.0")), negate: true }] }],
      { 1.9: IN, "3.0": OUT },
    ],
    [
      "keep the system that an AND needs",
      [{ operator: "AND", nodes: [node(below("2.0")), node(cpe("windows", { vulnerable: false }))] }],
      { 1.9: UNKNOWN },
    ],
    ["keep a target system", [{ nodes: [node(below("2.0", "iphone_os"))] }], { 1.9: UNKNOWN }],
  ])("%s", (_, configurations, expected) => {
    expect(verdicts([readNvdRecord({ ...nvd(ID), configurations }).products], expected)).toEqual(expected);
  });
});
