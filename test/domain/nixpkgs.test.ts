import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isCveId } from "../../domain/claims/ids.js";
import { compareUpstream } from "../../domain/matching/versions/upstream.js";
import { releaseByCalendar } from "../../domain/nixpkgs/channels.js";
import { fixEstimate, healthOf, rebuildRisk } from "../../domain/nixpkgs/estimates.js";
import { identify } from "../../domain/nixpkgs/identity/identity.js";
import { profileOf } from "../../domain/nixpkgs/identity/profile.js";
import { subjectOf } from "../../domain/nixpkgs/identity/subject.js";
import { readIssueContent, rebuildsInLabels } from "../../domain/nixpkgs/issues.js";
import { VERDICTS } from "../../domain/nixpkgs/packages.js";
import { rangeJudge } from "../../domain/nixpkgs/verdict.js";
import { readCveRecord } from "../../sources/cvelist/record.js";
import { cve, ids } from "../support/fixtures.js";

const evidenceOf = (affected, urls = [], description = "A flaw.") => ({
  id: "CVE-2024-1000",
  cvelist: readCveRecord(
    cve("CVE-2024-1000", { description, cna: { affected, references: urls.map((url) => ({ url })) } }),
  ),
  nvd: null,
  kev: null,
  mentions: [],
});

describe("a verdict", () => {
  const [IN, OUT, UNKNOWN] = ["in_affected_range", "not_in_affected_range", "unknown"];
  const affected = (version, more = {}) => ({ version, status: "affected", ...more });
  const unaffected = (version, more = {}) => ({ version, status: "unaffected", ...more });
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
    "flex",
    "https://github.com/westes/flex",
    { vendor: "Apache", product: "Flex" },
    ["https://lists.apache.org/x"],
    "name_only",
  ],
  [
    "helm",
    "https://tytel.org/helm",
    { vendor: "helm", product: "helm" },
    ["https://github.com/helm/helm/commit/1"],
    "name_only",
  ],
  [
    "kubernetes-helm",
    "https://github.com/helm/helm",
    { vendor: "helm", product: "helm" },
    ["https://github.com/helm/helm/commit/1"],
    "repository",
  ],
  [
    "rubyPackages.openssl",
    "https://github.com/ruby/openssl",
    { vendor: "OpenSSL", product: "OpenSSL" },
    ["https://openssl.org/news"],
    "name_only",
  ],
  [
    "firefox",
    "https://www.mozilla.com/en-US/firefox/",
    { vendor: "Mozilla", product: "Firefox" },
    [],
    "vendor_and_product",
  ],
  ["widget", "https://widget.example.co.uk", { product: "Widget" }, ["https://other.co.uk"], "name_only"],
  [
    "widget",
    "https://a.github.io/widget",
    { packageName: "libwidget", repo: "https://github.com/A/widget.git" },
    [],
    "repository",
  ],
  ["meshkit", "https://github.com/meshkit/meshkit", { vendor: "meshkit", product: "meshkit" }, [], "own_name"],
  ["cloud-cli", "https://github.com/cloud/cloud-cli", { vendor: "Bigcorp", product: "Cloud CLI" }, [], "own_name"],
  ["ledger-core", "https://ledger.org", { vendor: "ledger", product: "ledger-core" }, [], "vendor_and_product"],
  ["warden", "https://warden.fm", { vendor: "Apache", product: "Warden" }, [], "name_only"],
  [
    "calendard",
    "https://calendard.org",
    { vendor: "n/a", product: "calendard" },
    ["https://github.com/someone/calendard"],
    "own_name",
  ],
  [
    "pebbles",
    "https://github.com/one/pebbles",
    { vendor: "other", product: "pebbles" },
    ["https://github.com/other/pebbles"],
    "name_only",
  ],
  ["vim", "https://www.vim.org", { vendor: "vim", product: "vim" }, ["https://github.com/vim/vim"], "own_name"],
  ["less", "https://example.com/less", { vendor: "n/a", product: "n/a" }, ["https://example.com/news"], "site"],
  ["more", "https://example.com/more", { vendor: "n/a", product: "n/a" }, ["https://example.com/news"], null],
])("%s at %s, for %j", (attr, homepage, product, urls, expected) => {
  const match = identify(
    profileOf({ attr, pname: attr.replace(/.*\./, ""), homepages: [homepage], links: [], cpe: null }),
    subjectOf(evidenceOf([product], urls, "In less through 653, names are not quoted.")),
  );
  expect(match?.identity ?? match).toBe(expected);
});

describe("an issue", () => {
  const link = "[Nixpkgs security tracker issue](https://tracker.example/issues/NIXPKGS-2025-1)";
  const [A, B] = ids(2);
  test.each([
    [
      "Like CVE-2020-1111",
      `- [${A}](u)\r\n- ${link}\n## Description\nSee [CVE-2020-2222](u).\n<details><summary>Affected packages</summary>\n- \`xz\` (5@a, 4@b)\n</details>`,
      { layout: "tracker", cves: [A], attributes: ["xz"] },
    ],
    [
      "Several",
      `${link}\n## [${A}](u) ([NVD](u))\n## [${B}](u)\n## Affected packages\n- \`a.b\` ([pull requests](u))\n  - 1@master\n## Affected package maintainers\n- \`login\``,
      { cves: [A, B], attributes: ["a.b"] },
    ],
    [
      "Vulnerability roundup 93: gtk-doc-2.7.6: 1 advisory",
      `* [x] [${A}](u) CVSSv3=7.8\n## CVE details\nLike CVE-2020-1111`,
      { layout: "roundup", cves: [A], attributes: [], packages: ["gtk-doc"] },
    ],
    [
      "a.b & c: CVE‑2024‑1000",
      "About 1,200 rebuilds: https://github.com/NixOS/nixpkgs/pull/7",
      { layout: "free", cves: [A], packages: ["a.b", "c"], linkedPulls: [7], rebuilds: 1200 },
    ],
    ["xz-5.6.x is trojaned", "", { cves: [], packages: [] }],
  ])("titled %s", (title, body, content) => expect(readIssueContent(title, body, [])).toMatchObject(content));

  test("of overlapping labels takes the narrowest", () =>
    expect(
      rebuildsInLabels(["10.rebuild-linux: 501+", "10.rebuild-linux: 1001-2500", "10.rebuild-darwin: 5001+"]),
    ).toBe(1001));

  test("of any text names only well-formed ids and attributes", () => {
    const text = fc
      .array(
        fc.oneof(fc.string(), fc.constantFrom(link, "\n", "- [", A, "](", "## Affected packages", "- `", "`", ": ")),
        { maxLength: 20 },
      )
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, text, (title, body) => {
        const { cves, packages } = readIssueContent(title, body, []);
        return cves.every(isCveId) && packages.every((name) => /^[\w.+-]+$/.test(name));
      }),
      { seed: 3, numRuns: 500 },
    );
  });
});

test("the estimates follow their formulas", () => {
  expect([rebuildRisk(20_000, "critical", 0.5), rebuildRisk(999, "high", 0.1), rebuildRisk(null, null, null)]).toEqual([
    { tier: "foundation", impactScore: 89, riskScore: 100 },
    { tier: "medium", impactScore: 53, riskScore: 60 },
    { tier: "low", impactScore: 10, riskScore: 0 },
  ]);
  const days = (signals) => fixEstimate({ severity: "low", maintainers: 1, ageDays: 0, ...signals }, 0).estimatedDays;
  expect(
    [
      {},
      { severity: "critical" },
      { severity: "high" },
      { fixAvailable: true },
      { assigned: true },
      { linkedPull: true },
      { maintainers: 0 },
      { maintainers: 2 },
      { ageDays: 61 },
      { comments: 5 },
    ].map(days),
  ).toEqual([30, 12, 18, 12, 15, 7, 60, 24, 39, 24]);
  expect(
    [healthOf(3, 0, null), healthOf(1, 1, null), healthOf(0, 9, 100)].map(({ score, grade }) => [score, grade]),
  ).toEqual([
    [100, "A"],
    [75, "B"],
    [0, "F"],
  ]);
  expect([
    releaseByCalendar(Date.parse("2026-12-25")),
    releaseByCalendar(Date.parse("2026-05-31"), -1).version,
  ]).toEqual([{ version: "27.05", expectedDate: "2027-05-31", daysUntil: 157 }, "25.11"]);
});
