import { describe, expect, test } from "vitest";
import { doubt, doubtFields } from "../../../domain/coverage/doubt.js";
import { readBaseline } from "../../../domain/policy/baseline.js";
import { applyGate } from "../../../domain/policy/gate.js";
import { DEFAULT_POLICY, thresholdsOf } from "../../../domain/policy/policy.js";
import { summaryOf } from "../../../domain/scan/report.js";
import { component, CVE, finding } from "./examples.js";

const DAY = 86_400_000;
const NOW = Date.parse("2025-01-10T00:00:00Z");
const daysOld = (days) => ({ dataAsOf: new Date(NOW - days * DAY).toISOString() });
const coverage = (kev, npm) => ({ coverage: { sources: { kev }, ecosystems: { npm } } });

function scanOf(components, changes = {}) {
  return { ...coverage(daysOld(1), daysOld(1)), doubts: [], summary: summaryOf(components, 0), components, ...changes };
}

const gated = (scan, policy) => applyGate(scan, { ...DEFAULT_POLICY, ...policy }, NOW);
const unchecked = (kind) => component([], { status: "not_checked", ...doubtFields([doubt(kind, "a reason")]) });

describe("one finding", () => {
  const exemption = { kind: "unimportant", reason: "Debian rates it unimportant" };

  test.each([
    [{ severity: "low" }, {}, "fails"],
    [{ severity: "unknown" }, { allowUnscored: true }, "fails"],
    [{ severity: "critical" }, { severity: "high" }, "fails"],
    [{ severity: "high" }, { severity: "high" }, "fails"],
    [{ severity: "medium" }, { severity: "high" }, "below_threshold"],
    [{ severity: "unknown" }, { severity: "critical" }, "fails"],
    [{ severity: "unknown" }, { severity: "critical", allowUnscored: true }, "unscored"],
    [{ severity: "low", kev: true }, { severity: "high", kev: true }, "fails"],
    [{ severity: "low", kev: true }, { severity: "high" }, "below_threshold"],
    [{ severity: "critical" }, { kev: true }, "not_in_kev"],
    [{ fixedIn: null }, {}, "fails"],
    [{ fixedIn: null }, { onlyFixed: true }, "no_fix"],
    [{ fixedIn: "2.0.0" }, { onlyFixed: true }, "fails"],
    [{ exemption }, {}, "unimportant"],
    [{ exemption }, { strict: true }, "fails"],
    [{ vex: { status: "not_affected" } }, { strict: true }, "vex"],
    [{ vex: { status: "fixed" } }, {}, "vex"],
    [{ vex: { status: "affected" } }, {}, "fails"],
    [{ vex: { status: "under_investigation" } }, {}, "fails"],
    [{ vex: { status: "partial" } }, {}, "fails"],
    [{ malicious: true, fixedIn: null }, { onlyFixed: true, kev: true }, "fails"],
    [{ malicious: true, vex: { status: "not_affected" } }, {}, "fails"],
  ])("%j under the policy %j: %s", (changes, policy, expected) => {
    const { components, gate } = gated(scanOf([component([finding(changes)])]), policy);
    expect(components[0].findings[0].excuseKind ?? "fails").toBe(expected);
    expect(gate.exitCode).toBe(expected === "fails" ? 1 : 0);
  });

  const ignores = [{ id: CVE, package: null, reason: "not reachable", expires: "2025-02-01T23:59:59.999Z" }];
  const baseline = readBaseline(scanOf([component([finding()])]));

  test.each([
    ["an ignore entry", "ignored until 2025-02-01: not reachable", { ignores }],
    ["a baseline", "in the baseline", { baseline }],
  ])("%s excuses a finding as %j, unless it is malicious", (_title, excuse, policy) => {
    const { components } = gated(scanOf([component([finding(), finding({ malicious: true })])]), policy);
    expect(components[0].findings).toMatchObject([{ fails: false, excuse }, { fails: true }]);
  });
});

describe("a whole scan", () => {
  const clean = component();
  const subject = component([], { subject: true });
  const maybeInKev = component([finding({ kev: null })]);
  const scanDoubt = (kind) => ({ doubts: [doubt(kind, "a reason")] });

  test.each([
    ["a clean package", {}, "0 passed", [clean]],
    ["no components", {}, "2 nothing_checked", []],
    ["only an unchecked package", { allowUnloaded: true }, "2 nothing_checked", [unchecked("not_loaded")]],
    ["only a clean subject", {}, "0 passed", [subject]],
    ["a clean subject and an unchecked package", {}, "2 nothing_checked", [subject, unchecked("unidentified")]],
    ["a clean and an unsupported package", {}, "0 passed", [clean, unchecked("unsupported")]],
    ["a clean and an unsupported package", { notChecked: true }, "1 unsupported", [clean, unchecked("unsupported")]],
    ["an unloaded ecosystem", {}, "2 not_loaded", [clean, unchecked("not_loaded")]],
    ["an unloaded ecosystem", { allowUnloaded: true }, "0 passed", [clean, unchecked("not_loaded")]],
    ["an unusable ecosystem", {}, "2 unusable", [clean, unchecked("unusable")]],
    ["an unknown release", {}, "2 unknown_release", [clean, unchecked("unknown_release")]],
    ["a finding and an unloaded ecosystem", {}, "1 findings", [component([finding()]), unchecked("not_loaded")]],
    ["a finding that may be in KEV", { kev: true }, "2 quarantined", [maybeInKev]],
    ["a finding that may be in KEV", { severity: "critical" }, "0 passed", [maybeInKev]],
    ["no KEV catalogue", { kev: true }, "2 not_loaded", [clean], coverage(undefined, daysOld(1))],
    ["data 2 days old", { maxAge: 2 * DAY }, "0 passed", [clean], coverage(daysOld(1), daysOld(2))],
    ["data 3 days old", { maxAge: 2 * DAY }, "2 stale", [clean], coverage(daysOld(1), daysOld(3))],
    ["KEV 3 days old", { maxAge: 2 * DAY }, "0 passed", [clean], coverage(daysOld(3), daysOld(1))],
    ["KEV 3 days old", { maxAge: 2 * DAY, kev: true }, "2 stale", [clean], coverage(daysOld(3), daysOld(1))],
    ["a quarantined record", { notChecked: true }, "1 quarantined", [clean], scanDoubt("quarantined")],
    ["a stale source", { notChecked: true }, "0 passed", [clean], scanDoubt("stale")],
  ])("%s under the policy %j exits with %s", (_title, policy, expected, components, changes = {}) => {
    const { gate } = gated(scanOf(components, changes), policy);
    expect(`${gate.exitCode} ${gate.reasonKind}`).toBe(expected);
  });

  test("one flaw in two copies of a package fails twice, and is one to deal with", () => {
    const { gate } = gated(scanOf([component([finding()]), component([finding()])]), {});
    expect(gate).toMatchObject({ failing: 2, reason: "1 finding must be dealt with" });
  });
});

test.each([
  [[], { severity: null, kev: false, notChecked: false }],
  [["critical", "low", "high"], { severity: "low", kev: false, notChecked: false }],
  [["moderate", "kev"], { severity: "medium", kev: true, notChecked: false }],
  [["not-checked"], { severity: null, kev: false, notChecked: true }],
  [["eol"], { severity: null, kev: false, notChecked: false, endOfLife: true }],
])("failing on %j sets %j", (words, expected) =>
  expect(thresholdsOf(words)).toEqual({ endOfLife: false, ...expected }),
);
