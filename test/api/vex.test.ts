// A VEX statement speaks only for its own product.
import { expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry, filesByEcosystem, openVex } from "../support/packages.js";

const FLAW = "CVE-2024-3001";
const lake = await Lake.open();
await lake.ingest(
  filesByEcosystem([
    advisory("GO-1", {
      aliases: [FLAW],
      affected: [entry("Go", "example.com/crypto", "0", "2.0.0"), entry("Go", "stdlib", "0", "1.22.0")],
    }),
  ]),
);

const LIBRARY = "pkg:golang/example.com/crypto@v1.5.0";
const [SERVER, AGENT] = ["server", "agent"].map((name) => `pkg:golang/example.com/${name}@v1.0.0`);
const IMAGE = "pkg:oci/app@sha256%3Aabc";
const refOf = (purl) => `ref ${purl}`;

/** An image of two programs, of which `users` depend on the library. */
const image = (...users) => ({
  ...bom(SERVER, AGENT, LIBRARY),
  serialNumber: "urn:uuid:own",
  version: 1,
  metadata: { component: { type: "container", purl: IMAGE, "bom-ref": "image" } },
  dependencies: [
    { ref: "image", dependsOn: [SERVER, AGENT].map(refOf) },
    ...users.map((user) => ({ ref: refOf(user), dependsOn: [refOf(LIBRARY)] })),
  ],
});
const within = (product) => ({ "@id": product, subcomponents: [{ "@id": LIBRARY }] });
const clearing = (product) => openVex([FLAW, product, "not_affected"]);
const cyclonedx = (ref, versions = undefined) => ({
  ...bom(),
  vulnerabilities: [{ id: FLAW, analysis: { state: "not_affected" }, affects: [{ ref, versions }] }],
});
const link = (serial) => `urn:cdx:${serial}/1#${encodeURIComponent(refOf(LIBRARY))}`;
/** A CycloneDX VEX document that lists components of its own, and clears the one called `library`. */
const listing = (components, more = {}) => ({ ...cyclonedx("library"), components, ...more });
const library = { "bom-ref": "library", purl: LIBRARY };
const spdxPackage = (SPDXID, referenceLocator) => ({
  SPDXID,
  externalRefs: [{ referenceType: "purl", referenceLocator }],
});
const SCANNED_FOLDER = {
  spdxVersion: "SPDX-2.3",
  documentDescribes: ["folder"],
  packages: [
    { SPDXID: "folder", primaryPackagePurpose: "FILE" },
    spdxPackage("server", SERVER),
    spdxPackage("library", LIBRARY),
  ],
  relationships: ["folder CONTAINS server", "folder CONTAINS library", "library DEPENDENCY_OF server"]
    .map((row) => row.split(" "))
    .map(([spdxElementId, relationshipType, relatedSpdxElement]) => ({
      spdxElementId,
      relationshipType,
      relatedSpdxElement,
    })),
};

test.each([
  ["its only user, in a folder that contains everything", SCANNED_FOLDER, clearing(within(SERVER)), "not_affected"],
  [
    "another vendor's image of that name",
    image(SERVER),
    clearing(within("pkg:oci/app?repository_url=example.org/other/app")),
    "other_product",
  ],
  [
    "a build with another hash",
    image(SERVER),
    clearing({ ...within("pkg:oci/app"), hashes: { "sha-256": "def" } }),
    "other_product",
  ],
  [
    "the build with this hash",
    image(SERVER),
    clearing({ ...within("pkg:oci/app"), hashes: { "sha-256": "abc" } }),
    "not_affected",
  ],
  [
    "another version, named only in its id",
    image(SERVER),
    clearing({ "@id": "pkg:oci/app@2", identifiers: { purl: "pkg:oci/app" } }),
    "other_product",
  ],
  [
    "another version, stated beside its purl",
    image(SERVER),
    listing([{ ...library, purl: LIBRARY.split("@")[0], version: "v9.0.0" }]),
    "other_product",
  ],
  [
    "a part of another product",
    image(SERVER),
    listing([{ purl: "pkg:npm/other@1.0.0", components: [library] }]),
    "other_product",
  ],
  [
    "an earlier version with the same serial number",
    image(SERVER),
    listing([library], { serialNumber: "urn:uuid:own", metadata: { component: { purl: "pkg:oci/app@1" } } }),
    "other_product",
  ],
  ["the subject", image(SERVER), clearing(within(IMAGE)), "not_affected"],
  ["the package itself", image(SERVER), clearing(LIBRARY), "not_affected"],
  ["the package without the v of its version", image(SERVER), clearing(LIBRARY.replace("@v", "@")), "not_affected"],
  [
    "Go's standard library in another spelling",
    bom("pkg:golang/stdlib@1.21.5"),
    clearing("pkg:golang/stdlib@v1.21.5"),
    "not_affected",
  ],
  ["the only program that uses it", image(SERVER), clearing(within(SERVER)), "not_affected"],
  ["one of two programs that use it", image(SERVER, AGENT), clearing(within(SERVER)), "other_path"],
  ["a program that does not use it", image(SERVER), clearing(within(AGENT)), "other_path"],
  ["a program, where the SBOM has no graph", { ...image(), dependencies: [] }, clearing(within(SERVER)), "other_path"],
  ["a product that is not there", image(SERVER), clearing(within("pkg:golang/example.com/other")), "other_product"],
  ["an image, where the SBOM has no subject", bom(LIBRARY), clearing(within(IMAGE)), "no_subject"],
  ["a link into this SBOM", image(SERVER), cyclonedx(link("own")), "not_affected"],
  ["a link into another SBOM", image(SERVER), cyclonedx(link("another")), "other_product"],
  ["a bom-ref of another document", image(SERVER), cyclonedx(refOf(LIBRARY)), "other_product"],
  [
    "a version that it calls affected",
    image(SERVER),
    cyclonedx(LIBRARY, [
      { version: "1.5.0", status: "affected" },
      { version: "1.6.0", status: "unaffected" },
    ]),
    "affected",
  ],
  [
    "a range that holds the version",
    image(SERVER),
    cyclonedx(LIBRARY, [{ range: "vers:golang/>=1.0.0|<1.6.0", status: "unaffected" }]),
    "not_affected",
  ],
  [
    "a range that does not",
    image(SERVER),
    cyclonedx(LIBRARY, [{ range: "vers:golang/>=1.6.0", status: "unaffected" }]),
    "other_version",
  ],
])("a statement about %s", async (_, sbom, vex, expected) => {
  const { components, unappliedVex, gate } = (await (await startApi(lake)).post("/sbom/scan", { sbom, vex })).body.data;
  expect(components[0].findings[0].vex?.status ?? unappliedVex[0].reasonKind).toBe(expected);
  expect(gate.exitCode).toBe(expected === "not_affected" ? 0 : 1);
});

test("a subject that the caller names stands in for a missing one", async () => {
  const request = { sbom: bom(LIBRARY), vex: clearing(within(IMAGE)), subject: IMAGE };
  expect((await (await startApi(lake)).post("/sbom/scan", request)).body.data.gate.exitCode).toBe(0);
});
