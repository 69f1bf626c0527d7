import { describe, expect, test } from "vitest";
import { VexApplier } from "../../../../domain/policy/vex/apply.js";
import { embeddedVex, readVex } from "../../../../domain/policy/vex/read.js";
import { readSbom } from "../../../../domain/sbom/read.js";
import { CVE, finding, notice, OTHER_CVE } from "../examples.js";

const SERIAL = "11111111-2222-3333-4444-555555555555";
const APP = "pkg:npm/app@3.0.0";
const LEFT = "pkg:npm/left@1.0.0";
const RIGHT = "pkg:npm/right@1.0.0";
const LIB = "pkg:npm/lib@1.0.0";

/** The app depends on left and right, and both of those depend on lib, which has the finding. */
const DOCUMENT = {
  bomFormat: "CycloneDX",
  specVersion: "1.6",
  serialNumber: `urn:uuid:${SERIAL}`,
  version: 1,
  metadata: { component: { "bom-ref": "app", name: "app", purl: APP } },
  components: [
    { "bom-ref": "left", purl: LEFT },
    { "bom-ref": "right", purl: RIGHT },
    { "bom-ref": "lib", purl: LIB },
  ],
  dependencies: [
    { ref: "app", dependsOn: ["left", "right"] },
    { ref: "left", dependsOn: ["lib"] },
    { ref: "right", dependsOn: ["lib"] },
  ],
};

/** Returns the status that statements give lib's finding, or else the kind of reason why none applied. */
function outcome(statements, found = finding()) {
  const sbom = readSbom(DOCUMENT, 10);
  const applier = new VexApplier(statements, sbom);
  const lib = sbom.components.find(({ ref }) => ref === "lib");
  return applier.markOf(lib, found)?.status ?? applier.unapplied()[0]?.reasonKind ?? "nothing";
}

function openVex(...statements) {
  const defaults = { vulnerability: CVE, products: [LIB], status: "not_affected" };
  return readVex({ statements: statements.map((changes) => ({ ...defaults, ...changes })) });
}

const vulnerabilities = (affects, state = "not_affected") => [{ id: CVE, analysis: { state }, affects }];
const embedded = (affects, state) => embeddedVex({ ...DOCUMENT, vulnerabilities: vulnerabilities(affects, state) });
const separate = (ref, more) =>
  readVex({ bomFormat: "CycloneDX", vulnerabilities: vulnerabilities([{ ref }]), ...more });
const libWithin = (product) => ({ "@id": product, subcomponents: [LIB] });

describe("products", () => {
  test.each([
    [[LIB], "not_affected"],
    [["pkg:npm/lib"], "not_affected"],
    [["pkg:npm/lib@1.0.1"], "other_product"],
    [["pkg:npm/lib@1.0.0+patched"], "other_product"],
    [["pkg:pypi/lib@1.0.0"], "other_product"],
    [["lib"], "other_product"],
    [[], "other_product"],
    [[APP], "not_affected"],
    [["pkg:npm/app@2.0.0"], "other_product"],
    [[LEFT], "other_package"],
    [[LEFT, RIGHT], "not_affected"],
    [[libWithin(APP)], "not_affected"],
    [[libWithin("pkg:npm/other-app")], "other_product"],
    [[libWithin(LEFT)], "other_path"],
    [[libWithin(LEFT), libWithin(RIGHT)], "not_affected"],
    [[{ "@id": APP, subcomponents: [LEFT] }], "other_package"],
    [[{ "@id": "pkg:npm/lib", hashes: { "sha-256": "ab" } }], "other_product"],
  ])("an OpenVEX statement about %j gives %s", (products, expected) => {
    expect(outcome(openVex({ products }))).toBe(expected);
  });

  test.each([
    [`urn:cdx:${SERIAL}/1#lib`, "not_affected"],
    [`urn:cdx:${SERIAL}/1`, "not_affected"],
    [`urn:cdx:${SERIAL}/2#lib`, "other_product"],
    ["urn:cdx:99999999-2222-3333-4444-555555555555/1#lib", "other_product"],
    ["lib", "other_product"],
    [LIB, "not_affected"],
  ])("a separate CycloneDX statement about %s gives %s", (ref, expected) => {
    expect(outcome(separate(ref))).toBe(expected);
  });

  test.each([
    [APP, "not_affected"],
    ["pkg:npm/other-app@3.0.0", "other_product"],
  ])("a statement about lib in a document that describes %s gives %s", (purl, expected) => {
    expect(outcome(separate(LIB, { metadata: { component: { purl } } }))).toBe(expected);
  });
});

describe("versions", () => {
  test.each([
    [[], "not_affected"],
    [[{ version: "1.0.0" }], "not_affected"],
    [[{ version: "1.0.1" }], "other_version"],
    [[{ version: "1.0.0", status: "affected" }], "affected"],
    [[{ version: "1.0.0", status: "unknown" }], "under_investigation"],
    [[{ range: "vers:npm/<2.0.0" }], "not_affected"],
    [[{ range: "vers:npm/>=2.0.0" }], "other_version"],
    [[{ range: "below two" }], "unreadable_range"],
    [[{ version: "1.0.0" }, { range: "below two", status: "affected" }], "unreadable_range"],
    [
      [
        { range: "vers:npm/*", status: "unaffected" },
        { version: "1.0.0", status: "affected" },
      ],
      "affected",
    ],
  ])("not_affected with the versions %j gives %s", (versions, expected) => {
    expect(outcome(embedded([{ ref: "lib", versions }]))).toBe(expected);
  });

  test("two targets that call lib unaffected and affected give affected", () => {
    const target = (status) => ({ ref: "lib", versions: [{ version: "1.0.0", status }] });
    expect(outcome(embedded([target("unaffected"), target("affected")]))).toBe("affected");
  });
});

describe("several statements", () => {
  const january = { timestamp: "2025-01-01T00:00:00Z" };
  const march = { timestamp: "2025-03-01T00:00:00Z" };

  test.each([
    [[{ vulnerability: OTHER_CVE }], "nothing"],
    [[{ vulnerability: "ghsa-aaaa-bbbb-cccc" }], "not_affected"],
    [[{ ...march, status: "affected" }, january], "affected"],
    [[march, { ...january, status: "affected" }], "not_affected"],
    [[january, { ...january, status: "affected" }], "affected"],
    [[january, { ...march, status: "affected", products: ["pkg:npm/other"] }], "not_affected"],
  ])("%j give %s", (statements, expected) => expect(outcome(openVex(...statements))).toBe(expected));

  test.each([
    [[{ vulnerability: CVE }], "partial"],
    [[{ vulnerability: CVE }, { vulnerability: OTHER_CVE }], "not_affected"],
    [[{ vulnerability: CVE, status: "affected" }, { vulnerability: OTHER_CVE }], "partial"],
    [[{ vulnerability: "DSA-1-1" }], "not_affected"],
  ])("%j give a notice of two CVEs %s", (statements, expected) => {
    expect(outcome(openVex(...statements), notice())).toBe(expected);
  });
});

// Each case states the right answer, which is not the one given. Its test fails once it is.
describe("known wrong answers", () => {
  test.fails("versions written as one object for 9.0.0, and not as a list, do not clear 1.0.0", () => {
    expect(outcome(embedded([{ ref: "lib", versions: { version: "9.0.0" } }]))).not.toBe("not_affected");
  });

  test.fails("a notice is not cleared by one CVE's statement after another CVE was called affected again", () => {
    const statements = openVex({ vulnerability: "DSA-1-1" }, { status: "affected" }, { vulnerability: OTHER_CVE });
    expect(outcome(statements, notice())).toBe("partial");
  });

  test.fails("an affected statement with an unreadable time is not silently overruled by an earlier one", () => {
    expect(
      outcome(openVex({ timestamp: "2025-01-01T00:00:00Z" }, { status: "affected", timestamp: "1 March 2025" })),
    ).toBe("affected");
  });
});
