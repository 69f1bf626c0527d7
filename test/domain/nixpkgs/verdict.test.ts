import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compareUpstream } from "../../../domain/matching/versions/upstream.js";
import { VERDICTS } from "../../../domain/nixpkgs/packages.js";
import { rangeJudge } from "../../../domain/nixpkgs/verdict.js";
import { affected, evidenceOf, IN, OUT, recordOf, unaffected, UNKNOWN, verdicts } from "../cve/examples.js";

describe("a verdict", () => {
  const KERNEL = {
    defaultStatus: "affected",
    versions: [
      affected("5.8"),
      unaffected("0", { lessThan: "5.8" }),
      unaffected("6.1.77", { lessThanOrEqual: "6.1.*" }),
      unaffected("6.8", { lessThanOrEqual: "*" }),
    ],
  };
  const changes = [
    { at: "2.4", status: "affected" },
    { at: "2.3.1", status: "unaffected" },
    { at: "2.15.0", status: "unaffected" },
  ];

  test.each([
    [
      [affected("0", { lessThan: "2.32" })],
      {
        2.31: IN,
        2.32: OUT,
        "2.32-rc1": UNKNOWN,
        "2.31-rc1": IN,
        "2.30-unstable-2024-01-01": UNKNOWN,
        "2.32-unstable-2024-01-01": OUT,
        20240101: UNKNOWN,
        "": UNKNOWN,
        abc1234def: UNKNOWN,
      },
    ],
    [[affected("unspecified", { lessThan: "153.0.0" })], { "153.0": OUT, "152.0.4": IN, "128.3.1esr": IN }],
    [[affected("120.0.1", { lessThan: "120.0.1" })], { 119: IN, "120.0.1": OUT }],
    [[affected("8.5p1", { lessThanOrEqual: "9.7p1" })], { "9.7p1": IN, "9.7p2": OUT, "8.4p1": OUT, "10.3p1": OUT }],
    [[affected("1.1.1", { lessThan: "1.1.1w" })], { "1.1.1v": IN, "1.1.1w": OUT }],
    [
      [affected("< 2.39.4"), affected(">= 2.40.0, < 2.40.2"), affected("= 2.44.0")],
      { "2.38.5": IN, "2.39.4": OUT, "2.40.1": IN, "2.44.0": IN, "2.45.1": OUT },
    ],
    [[affected("Widget 1.2.x before 1.2.5, 3.1 through 3.4")], { 1.1: OUT, "1.2.4": IN, "1.2.5": OUT, 3.4: IN }],
    [[affected("3.1 and earlier")], { 3.1: IN, 3.2: OUT }],
    [[affected("1.0 - 1.4")], { 1.2: IN, 1.5: OUT }],
    [
      [affected("2.0", { lessThan: "unspecified" }), affected("unspecified", { lessThanOrEqual: "2.5" })],
      { 1.9: OUT, 2.3: IN, 2.6: OUT },
    ],
    [[affected("2.0-beta9", { lessThan: "widget*", changes })], { 2.2: IN, "2.3.2": OUT, "2.14.1": IN, "2.15.0": OUT }],
    [[affected("1.0")], { "1.0": IN, 1.1: UNKNOWN }],
    [[affected("all builds since spring")], { "1.0": UNKNOWN }],
    [[affected("a".repeat(40), { lessThan: "b".repeat(40), versionType: "git" })], { "1.0": UNKNOWN }],
    [KERNEL, { 5.4: OUT, "6.1.76": IN, "6.1.77": OUT, "6.6.1": IN, 6.9: OUT }],
  ])("%j", (entry, expected) => {
    const judgeVersion = rangeJudge([
      evidenceOf([{ product: "Widget", ...(Array.isArray(entry) ? { versions: entry } : entry) }]).cvelist.affected,
    ]);
    expect(Object.fromEntries(Object.keys(expected).map((version) => [version, judgeVersion(version).status]))).toEqual(
      expected,
    );
  });

  test("ignores a distribution's own builds", () => {
    const rhel = {
      product: "Enterprise Linux 9",
      packageName: "widget",
      defaultStatus: "affected",
      versions: [unaffected("0:1.0-3.el9", { lessThan: "*", versionType: "rpm" })],
    };
    expect(rangeJudge([evidenceOf([rhel]).cvelist.affected])("2.0").status).toBe(UNKNOWN);
  });

  test("the order is antisymmetric wherever both ways can be told, and no text breaks the reader", () => {
    const version = fc.stringMatching(/^\d{1,2}(\.\d{1,2}){0,3}(p\d|[a-c]|-rc\d)?$/);
    fc.assert(
      fc.property(
        version,
        version,
        (a, b) =>
          [compareUpstream(a, b), compareUpstream(b, a)].includes(null) ||
          compareUpstream(a, b) === -compareUpstream(b, a),
      ),
      { seed: 1 },
    );
    const prose = fc
      .array(fc.constantFrom("<", ">=", "=", "1.2", "2.*", "x", ",", " ", "before", "and earlier", "-", "*", "v3"), {
        maxLength: 12,
      })
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(prose, prose, version, (text, end, own) =>
        VERDICTS.includes(
          rangeJudge([
            evidenceOf([{ product: "W", versions: [affected(text), affected(text, { lessThan: end })] }]).cvelist
              .affected,
          ])(own).status,
        ),
      ),
      { seed: 2, numRuns: 500 },
    );
  });
});

test.each([
  [
    "disputes a clear",
    [affected("1.10.0", { lessThan: "1.15.11" })],
    affected("1.17.0", { lessThan: "1.17.2" }),
    { "1.17.1": UNKNOWN, "1.17.2": OUT },
  ],
  [
    "does not dispute an older branch's fix",
    [affected("1.0", { lessThan: "1.15.11" })],
    affected("0", { lessThan: "2.0.3" }),
    { "1.15.11": OUT },
  ],
  [
    "closes an open range",
    [affected("0", { lessThanOrEqual: "*" })],
    affected("0", { lessThan: "22.0.0" }),
    { "21.0.0": IN, "23.0.0": OUT },
  ],
])("GitHub's advisory %s", (_, versions, advised, expected) => {
  const judgeVersion = rangeJudge([recordOf({ versions }).affected], recordOf({ versions: [advised] }).affected);
  expect(Object.keys(expected).map((version) => judgeVersion(version).status)).toEqual(Object.values(expected));
});

test("another author settles what equal bounds leave open", () => {
  const authors = [
    [affected("18.18.1", { lessThanOrEqual: "18.18.1" })],
    [affected("18.0.0", { lessThan: "18.18.2" })],
  ];
  const expected = { "17.0.0": OUT, "18.17.1": IN };
  expect(
    verdicts(
      authors.map((versions) => recordOf({ versions }).affected),
      expected,
    ),
  ).toEqual(expected);
});
