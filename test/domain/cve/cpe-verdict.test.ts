import { expect, test } from "vitest";
import { judgeOfCpe } from "../../../domain/cve/cpe-verdict.js";
import { Surroundings } from "../../../domain/matching/cpe/applicability.js";
import { parseCpe, wholeVersion } from "../../../domain/matching/cpe/cpe.js";
import { readCveRecord } from "../../../sources/cvelist/record.js";
import { readNvdRecord } from "../../../sources/nvd/record.js";
import { cve, nvd } from "../../support/fixtures.js";

const ID = "CVE-2024-1000";
const flawed = (name, bounds = {}) => ({ vulnerable: true, criteria: `cpe:2.3:${name}`, ...bounds });
const on = (name) => ({ vulnerable: false, criteria: `cpe:2.3:${name}` });
const any = (...cpeMatch) => ({ operator: "OR", cpeMatch });
const alone = (...matches) => [{ nodes: [any(...matches)] }];
const together = (...nodes) => [{ operator: "AND", nodes }];

const BELOW_2 = flawed("a:acme:widget", { versionEndExcluding: "2.0" });
const WINDOWS = "o:microsoft:windows:-";

function verdict(configurations, name, { beside = [], affected = [], cna = {} } = {}) {
  const records = {
    nvd: readNvdRecord({ ...nvd(ID), configurations }),
    cvelist: readCveRecord(cve(ID, { cna: { affected, ...cna } })),
  };
  const [cpe, ...others] = [name, ...beside].map((one) => parseCpe(`cpe:2.3:${one}`));
  const { status, reasonKind, fixedIn } = judgeOfCpe(records, cpe, new Surroundings(others))?.(wholeVersion(cpe)) ?? {};
  return { in_affected_range: `affected, fixed in ${fixedIn}`, not_in_affected_range: "clear" }[status] ?? reasonKind;
}

test.each([
  ["a version below the end", alone(BELOW_2), "a:acme:widget:1.9", "affected, fixed in 2.0"],
  ["the end", alone(BELOW_2), "a:acme:widget:2.0.0", "clear"],
  ["another vendor's product", alone(BELOW_2), "a:other:widget:1.0", undefined],
  ["a prerelease of the end", alone(BELOW_2), "a:acme:widget:2.0:rc1", "undecided"],
  [
    "an included end",
    alone(flawed("a:acme:widget", { versionEndIncluding: "2.0" })),
    "a:acme:widget:2.0",
    "affected, fixed in null",
  ],
  ["an excluded start", alone(flawed("a:acme:widget", { versionStartExcluding: "1.0" })), "a:acme:widget:1.0", "clear"],
  ["one version", alone(flawed("a:acme:widget:1.0.1f")), "a:acme:widget:1.0.1f", "affected, fixed in null"],
  ["the one after it", alone(flawed("a:acme:widget:1.0.1f")), "a:acme:widget:1.0.1g", "clear"],
  [
    "an update written on the version",
    alone(flawed("a:acme:widget:8.5:p1")),
    "a:acme:widget:8.5p1",
    "affected, fixed in null",
  ],
  ["another update", alone(flawed("a:acme:widget:2.0:beta9")), "a:acme:widget:2.0:beta8", "clear"],
  ["a record without versions", alone(flawed("a:acme:widget:-")), "a:acme:widget:1.0", "undecided"],
  [
    "another edition",
    alone(flawed("a:acme:widget:1.0:*:*:*:enterprise")),
    "a:acme:widget:1.0:*:*:*:community",
    "clear",
  ],
  [
    "the same target",
    alone(flawed("a:acme:widget:1.0:*:*:*:*:wordpress")),
    "a:acme:widget:1.0:*:*:*:*:wordpress",
    "affected, fixed in null",
  ],
  ["another target", alone(flawed("a:acme:widget:1.0:*:*:*:*:wordpress")), "a:acme:widget:1.0:*:*:*:*:drupal", "clear"],
  ["an unknown target", alone(flawed("a:acme:widget:1.0:*:*:*:*:wordpress")), "a:acme:widget:1.0", "other_platform"],
  ["a mere platform", together(any(BELOW_2), any(on(WINDOWS))), WINDOWS, undefined],
  ["a negated node", [{ nodes: [{ ...any(BELOW_2), negate: true }] }], "a:acme:widget:1.0", undefined],
  [
    "a negated exception",
    together(any(BELOW_2), { ...any(on("a:acme:widget:1.5")), negate: true }),
    "a:acme:widget:1.5",
    "clear",
  ],
  [
    "a version beside it",
    together(any(BELOW_2), { ...any(on("a:acme:widget:1.5")), negate: true }),
    "a:acme:widget:1.4",
    "affected, fixed in 2.0",
  ],
  [
    "a firmware on its device",
    together(any(flawed("o:acme:r1_firmware:1.0")), any(on("h:acme:r1:-"))),
    "o:acme:r1_firmware:1.0",
    "affected, fixed in null",
  ],
])("%s", (_name, configurations, name, expected) => expect(verdict(configurations, name)).toBe(expected));

test.each([
  [[], "1.0", "other_platform"],
  [[], "2.0", "clear"],
  [["o:microsoft:windows:10"], "1.0", "affected, fixed in 2.0"],
  [["o:microsoft:windows_11:23h2"], "1.0", "other_platform"],
  [["o:debian:debian_linux:12"], "1.0", "clear"],
])("a flaw that needs Windows, beside %j, at %s", (beside, version, expected) => {
  expect(verdict(together(any(BELOW_2), any(on(WINDOWS))), `a:acme:widget:${version}`, { beside })).toBe(expected);
});

const byCna = (lessThan, vendor = "Acme Inc.") => ({
  affected: [
    {
      vendor,
      product: "Widget",
      defaultStatus: "unaffected",
      versions: [{ version: "0", lessThan, status: "affected" }],
    },
  ],
});

test("the CNA's own product is found without any CPE", () => {
  expect(["1.0", "3.0"].map((version) => verdict([], `a:acme:widget:${version}`, byCna("3.0")))).toEqual([
    "affected, fixed in 3.0",
    "clear",
  ]);
  expect(verdict([], "a:acme:widget:1.0", byCna("3.0", "Other"))).toBeUndefined();
});

test("where the CNA and NVD disagree, neither answer is given", () => {
  expect(verdict(alone(BELOW_2), "a:acme:widget:2.5", byCna("3.0", "The Widget Authors"))).toBe("sources_disagree");
});

test("the CNA's own configurations count where NVD has none", () => {
  expect(verdict([], "a:acme:widget:1.0", { cna: { cpeApplicability: alone(BELOW_2) } })).toBe(
    "affected, fixed in 2.0",
  );
});

test("both forms of a CPE give the same fields", () => {
  const cpe = parseCpe(String.raw`cpe:2.3:a:Acme:widget\+\+:1.0:sp1:*:*:pro:node.js:x64:*`);
  expect(cpe).toMatchObject({ product: "widget++", update: "sp1", targetSoftware: "node.js" });
  expect(parseCpe("cpe:/a:acme:widget%2b%2b:1.0:sp1:~~pro~node.js~x64~")).toEqual(cpe);
  expect(["cpe:2.3:a:acme", "pkg:npm/a", "cpe:2.3:x:acme:widget"].map(parseCpe)).toEqual([null, null, null]);
});
