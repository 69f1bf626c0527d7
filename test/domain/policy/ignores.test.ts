import { describe, expect, test } from "vitest";
import { ignoreFor, readIgnores } from "../../../domain/policy/ignores.js";
import { component, CVE, finding, notice, OTHER_CVE } from "./examples.js";

const entry = (changes) => ({ id: CVE, reason: "not reachable", expires: "2025-02-01", ...changes });
const isIgnored = (entries, found, scanned = component()) =>
  ignoreFor(found, scanned, readIgnores(entries.map(entry))) !== undefined;

describe("reading", () => {
  test("an entry with a lower-case id and a date is read in upper case, to the end of that day", () => {
    expect(readIgnores({ ignore: [entry({ id: " cve-2024-1001 " })] })).toEqual([
      { id: CVE, package: null, reason: "not reachable", expires: "2025-02-01T23:59:59.999Z" },
    ]);
  });

  test.each([
    [{ id: "" }, 'has no "id"'],
    [{ reason: " " }, 'has no "reason"'],
    [{ expires: null }, 'needs "expires"'],
    [{ expires: "never" }, 'needs "expires"'],
    [{ expires: "2025-13-01" }, 'needs "expires"'],
    [{ pakage: "lib" }, 'has the unknown field "pakage"'],
    [{ package: "" }, 'has a "package" that is not'],
    [{ package: null }, 'has a "package" that is not'],
    [{ package: ["lib"] }, 'has a "package" that is not'],
  ])("an entry with %j is refused: it %s", (changes, problem) => {
    expect(() => readIgnores([entry(), entry(changes)])).toThrow(`Entry 2 ${problem}`);
  });

  test.each([[null], [{}], [{ ignore: CVE }]])("the document %j is refused", (document) => {
    expect(() => readIgnores(document)).toThrow("It must be");
  });
});

describe("applying", () => {
  test.each([
    [{ id: CVE }, true],
    [{ id: "ghsa-aaaa-bbbb-cccc" }, true],
    [{ id: OTHER_CVE }, false],
    [{ id: "CVE-2024-100" }, false],
    [{ package: "lib" }, true],
    [{ package: "Lib" }, false],
    [{ package: "*" }, false],
    [{ package: "pkg:npm/lib" }, true],
    [{ package: "pkg:npm/lib@1.0.0" }, true],
    [{ package: "pkg:npm/lib@1.0.1" }, false],
    [{ package: "pkg:npm/%40scope/lib" }, false],
    [{ package: "pkg:pypi/lib" }, false],
    [{ package: "pkg:" }, false],
  ])("the entry %j ignores the finding in npm's lib 1.0.0: %s", (changes, expected) => {
    expect(isIgnored([changes], finding())).toBe(expected);
  });

  test.each([
    ["My_Lib", { ecosystem: "PyPI", name: "my-lib", purl: "pkg:pypi/my-lib@1.0" }],
    ["glibc", { ecosystem: "Debian:12", name: "libc6", checkedAs: { name: "glibc" } }],
  ])("the name %s names the component %j", (name, changes) => {
    expect(isIgnored([{ package: name }], finding(), component([], changes))).toBe(true);
  });

  test.each([
    [[{ id: CVE }], false],
    [[{ id: CVE }, { id: OTHER_CVE }], true],
    [[{ id: CVE }, { id: OTHER_CVE, package: "other" }], false],
    [[{ id: "DSA-1-1" }], true],
  ])("the entries %j ignore a notice of two CVEs: %s", (entries, expected) => {
    expect(isIgnored(entries, notice())).toBe(expected);
  });
});
