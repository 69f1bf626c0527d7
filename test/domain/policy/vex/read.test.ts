import { describe, expect, test } from "vitest";
import { embeddedVex, readVex } from "../../../../domain/policy/vex/read.js";
import { CVE } from "../examples.js";

const LIB = "pkg:npm/lib@1.0.0";
const openVex = (changes) => ({
  timestamp: "2025-01-01T00:00:00Z",
  statements: [{ vulnerability: { name: CVE }, products: [{ "@id": LIB }], status: "not_affected", ...changes }],
});
const cycloneDx = (changes) => ({
  bomFormat: "CycloneDX",
  vulnerabilities: [{ id: CVE, affects: [{ ref: LIB }], ...changes }],
});

describe("OpenVEX", () => {
  test.each([
    [{ vulnerability: "cve-2024-1001" }, { ids: [CVE] }],
    [{ vulnerability: { name: CVE, aliases: ["go-1"] } }, { ids: [CVE, "GO-1"] }],
    [{ status: "Under-Investigation" }, { status: "under_investigation" }],
    [{ products: [LIB] }, { targets: [{ name: LIB, foreign: true }] }],
    [{ products: [{ "@id": LIB, identifiers: { purl: "pkg:npm/lib" } }] }, { targets: [{ name: LIB }] }],
    [
      { products: [{ "@id": "pkg:oci/app", hashes: { "sha-256": "ab" } }] },
      { targets: [{ purl: { version: "sha256:ab" } }] },
    ],
    [
      { products: ["pkg:oci/app"], subcomponents: [LIB] },
      { targets: [{ name: LIB, within: { name: "pkg:oci/app" } }] },
    ],
    [{}, { time: "2025-01-01T00:00:00.000Z" }],
    [{ timestamp: "2025-03-01T02:00:00+02:00" }, { time: "2025-03-01T00:00:00.000Z" }],
    [{ action_statement: "upgrade" }, { detail: "upgrade", justification: null }],
  ])("a statement with %j is read as %j", (changes, expected) => {
    expect(readVex(openVex(changes))).toMatchObject([expected]);
  });

  test.each([{ status: "fine" }, { status: null }, { vulnerability: {} }])(
    "a statement with %j is refused",
    (changes) => {
      expect(() => readVex(openVex(changes))).toThrow("VEX statement 1 needs");
    },
  );
});

describe("CycloneDX", () => {
  test.each([
    ["not_affected", ["not_affected"]],
    ["false_positive", ["not_affected"]],
    ["resolved", ["fixed"]],
    ["resolved_with_pedigree", ["fixed"]],
    ["exploitable", ["affected"]],
    ["in_triage", ["under_investigation"]],
    ["fine", []],
  ])("the state %s gives the statuses %j", (state, expected) => {
    expect(readVex(cycloneDx({ analysis: { state } })).map(({ status }) => status)).toEqual(expected);
  });

  test.each([
    ["affected", 0],
    ["unaffected", 1],
  ])("an %s version without an analysis makes %i statements", (status, count) => {
    const affects = [{ ref: LIB, versions: [{ version: "1.0.0", status }] }];
    expect(embeddedVex(cycloneDx({ affects }))).toHaveLength(count);
  });
});

test("a list of an attested and a plain document gives the statements of both", () => {
  const documents = [{ predicate: openVex() }, cycloneDx({ analysis: { state: "resolved" } })];
  expect(readVex(documents).map(({ status }) => status)).toEqual(["not_affected", "fixed"]);
});

test.each([[{}], ["text"], [{ document: { category: "csaf_vex" } }]])("%j is refused as VEX", (document) => {
  expect(() => readVex(document)).toThrow("neither OpenVEX nor CycloneDX");
});
