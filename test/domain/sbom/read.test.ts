import { expect, test } from "vitest";
import { readSbom } from "../../../domain/sbom/read.js";

const LIB = "pkg:npm/lib@1.0.0";
const cycloneDx = (components, more) => ({ bomFormat: "CycloneDX", specVersion: "1.6", components, ...more });
const spdx2 = (packages, more) => ({ spdxVersion: "SPDX-2.3", packages, ...more });
const spdx2Lib = { SPDXID: "lib", externalRefs: [{ referenceType: "purl", referenceLocator: LIB }] };
const spdx3 = (graph) => ({ "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": graph });
const read = (document) => readSbom(document, 4);

test.each([
  ["a CycloneDX component", cycloneDx([{ purl: LIB }])],
  ["a nested component", cycloneDx([{ name: "outer", components: [{ purl: LIB }] }])],
  ["a bom-ref", cycloneDx([{ "bom-ref": LIB }])],
  ["a component's evidence", cycloneDx([{ evidence: { identity: { field: "purl", concludedValue: LIB } } }])],
  ["the subject", cycloneDx([], { metadata: { component: { purl: LIB } } })],
  ["a part of the subject", cycloneDx([], { metadata: { component: { components: [{ purl: LIB }] } } })],
  ["both subject and component", cycloneDx([{ purl: LIB }], { metadata: { component: { purl: LIB } } })],
  ["an SPDX 2 package", spdx2([spdx2Lib])],
  ["GitHub's export", { sbom: spdx2([spdx2Lib]) }],
  ["an SPDX 3 package", spdx3([{ type: "software_Package", software_packageUrl: LIB }])],
])("a purl in %s is read once, as a package", (_title, document) => {
  const packages = read(document).components.filter(({ purl, notPackage }) => purl !== null && !notPackage);
  expect(packages.map(({ purl }) => purl)).toEqual([LIB]);
});

test.each([
  [{ type: "library", name: "vendored" }, "package"],
  [{ type: "file", name: "a.txt" }, "file"],
  [{ type: "file", purl: LIB }, "package"],
  [{ type: "file", cpe: "cpe:2.3:a:x:y:1:*:*:*:*:*:*:*" }, "package"],
  [{ type: "operating-system", name: "debian", version: "12" }, "operating_system"],
  [{ type: "container", purl: "pkg:oci/base" }, "package"],
  [{ type: "container", purl: "pkg:oci/base", components: [{ purl: LIB }] }, "container"],
])("the entry %j is a %s", (entry, expected) => {
  expect(read(cycloneDx([entry])).components[0].notPackage ?? "package").toBe(expected);
});

test("a package under one of two operating systems gets that one, and a package under neither gets both", () => {
  const system = (version, components) => ({ type: "operating-system", name: "debian", version, components });
  const document = cycloneDx([
    system("11", [{ purl: "pkg:deb/debian/a@1" }]),
    system("12"),
    { purl: "pkg:deb/debian/b@1" },
  ]);
  const packages = read(document).components.filter(({ purl }) => purl !== null);
  expect(packages.map(({ systems }) => systems.map(({ version }) => version))).toEqual([["11"], ["11", "12"]]);
});

test.each([
  ["app DEPENDS_ON lib", [["app", "lib"]]],
  ["lib DEV_DEPENDENCY_OF app", [["app", "lib"]]],
  ["app CONTAINS file", []],
  ["app VARIANT_OF lib", []],
])("the SPDX relationship %s gives the edges %j", (written, edges) => {
  const [spdxElementId, relationshipType, relatedSpdxElement] = written.split(" ");
  const relationships = [{ spdxElementId, relationshipType, relatedSpdxElement }];
  expect(read(spdx2([{ SPDXID: "app" }, spdx2Lib], { relationships })).edges).toEqual(edges);
});

test.each([
  [cycloneDx({ purl: LIB }), '"components" must be a list'],
  [spdx2("lib"), '"packages" must be a list'],
  [cycloneDx([], { specVersion: "2.0" }), "version 2.0 is not supported"],
  [cycloneDx([{ components: [{}, {}, {}, {}] }]), "more than 4 components"],
  [{ lockfileVersion: 3, dependencies: {} }, "a lock file"],
  [{ artifacts: [], descriptor: {} }, "a scanner's own JSON report"],
  [{ statements: [] }, "a VEX document"],
  [{ dependencies: {} }, "a package manifest"],
  [null, "JSON without bomFormat"],
])("%j is refused with %j", (document, message) => expect(() => read(document)).toThrow(message));
