import { expect, test } from "vitest";
import { isInBaseline, readBaseline } from "../../../domain/policy/baseline.js";
import { component, CVE, finding, notice, OTHER_CVE } from "./examples.js";

const scanWith = (found, changes) => ({ summary: { findings: 1 }, components: [component([found], changes)] });
const isKnown = (earlier, now) => isInBaseline(now, component(), readBaseline(scanWith(earlier)));

test.each([
  ["the same finding", true, finding(), finding()],
  ["a finding of another advisory", false, finding(), finding({ advisories: ["GHSA-dddd-eeee-ffff"] })],
  ["a finding under an earlier alias", true, finding({ aliases: ["GO-1"] }), finding({ advisories: ["GO-1"] })],
  ["a finding that has since got a CVE", true, finding({ cves: [] }), finding()],
  ["a finding that has since entered KEV", false, finding(), finding({ kev: true })],
  ["a finding in KEV that was not known to be", false, finding({ kev: null }), finding({ kev: true })],
  ["a finding that was already in KEV", true, finding({ kev: true }), finding({ kev: true })],
  ["another CVE of the same notice", false, notice({ cves: [CVE] }), notice({ cves: [OTHER_CVE] })],
])("%s is in the baseline: %s", (_title, expected, earlier, now) => expect(isKnown(earlier, now)).toBe(expected));

test.each([
  [{ version: "1.5.0" }, true],
  [{ ecosystem: "Debian:12" }, true],
  [{ ecosystem: "Ubuntu:22.04" }, false],
  [{ name: "other" }, false],
])("a finding of Debian 11's lib is known in the component changed by %j: %s", (changes, expected) => {
  const baseline = readBaseline(scanWith(finding(), { ecosystem: "Debian:11" }));
  expect(isInBaseline(finding(), component([], { ecosystem: "Debian:11", ...changes }), baseline)).toBe(expected);
});

test("the API's answer gives the same baseline as the command's", () => {
  expect(readBaseline({ data: scanWith(finding()) })).toEqual(readBaseline(scanWith(finding())));
});

test.each([[null], [[]], [{ bomFormat: "CycloneDX", components: [] }], [{ summary: { findings: 0 } }]])(
  "%j is refused as a baseline",
  (document) => expect(() => readBaseline(document)).toThrow("It must be the output of"),
);

// This states the right answer, which the baseline does not give. The test fails once it does.
test.fails("a notice that has gained a CVE is not in the baseline", () => {
  expect(isKnown(notice({ cves: [CVE] }), notice())).toBe(false);
});
