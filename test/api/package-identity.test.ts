// Packages as generators really write them, and ranges and ratings as providers really publish them.
import { describe, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, kev, kevFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry, filesByEcosystem } from "../support/packages.js";

const FIRST = "CVE-2024-2001";
const SECOND = "CVE-2024-2002";
const RHEL = "Red Hat:enterprise_linux:9::appstream";
const record = (id, affected, fields = {}) => advisory(id, { affected: [affected].flat(), ...fields });
const lastAffected = (ecosystem, name, version) => ({
  package: { ecosystem, name },
  ranges: [{ type: "ECOSYSTEM", events: [{ introduced: "0" }, { last_affected: version }] }],
});
const forArchitecture = (arch, fixed) => ({
  ...entry("AlmaLinux:9", "bootkit", "0", fixed),
  package: { ecosystem: "AlmaLinux:9", name: "bootkit", purl: `pkg:rpm/almalinux/bootkit?arch=${arch}` },
});

const lake = await Lake.open();
await lake.ingest({
  ...cveFiles([cve(FIRST, { score: 9.8 }), cve(SECOND, { score: 9.8 })]),
  ...kevFiles([kev("CVE-2020-1000")]),
  ...filesByEcosystem([
    record("NPM-1", entry("npm", "padder", "0", "2.0.0")),
    record("NPM-2", entry("npm", "@acme/parser", "0", "2.0.0")),
    record(
      "NPM-3",
      entry("npm", "editor", "0", null, { database_specific: { last_known_affected_version_range: "< 0.5.0" } }),
    ),
    record(
      "NPM-4",
      entry("npm", "viewer", "0", null, { database_specific: { last_known_affected_version_range: "<= 1.2.0" } }),
    ),
    record("GHSA-rated", entry("npm", "rated", "0", "2.0.0"), { aliases: [FIRST], score: 5.3 }),
    record("PY-1", lastAffected("PyPI", "tensors", "2.5.1")),
    record("PY-2", entry("PyPI", "aptkit", "0", "0.8.3vendor7")),
    record("MVN-1", entry("Maven", "org.acme:XmlCore", "0", "2.0")),
    record("GO-std", entry("Go", "stdlib", "0", "1.21.5")),
    record("GO-parent", entry("Go", "example.com/platform", "0", "3.0.0")),
    record("GO-major", entry("Go", "example.com/charts/v3", "0", "3.5.0")),
    record("GHSA-package", entry("Go", "example.com/platform/web", "0", "1.1.0")),
    record("NUGET-1", entry("NuGet", "Acme.Runtime.linux-x64", "0", "6.0.9")),
    record("MVN-2", entry("Maven", "com.minidbengine:minidb", "0", "2.0")),
    record("BELL-1", entry("Alpaquita:stream", "fetch", "0", "2.0-r0")),
    record("SWIFT-1", entry("SwiftURL", "github.com/acme/swift-net", "0", "2.0.0")),
    record("DEB-old", entry("Debian:12", "libcrypt9", "0", "1.0-1")),
    record("DEB-1", entry("Debian:12", "cryptlib", "0", "3.0-2"), { upstream: [FIRST] }),
    record("DSA-1-1", entry("Debian:12", "cryptlib", "0", "3.0-2"), { upstream: [FIRST] }),
    record("DEB-minor", entry("Debian:12", "shell", "0", null, { ecosystem_specific: { urgency: "unimportant" } }), {
      upstream: [FIRST],
    }),
    record("DEB-low", entry("Debian:12", "pager", "0", null, { ecosystem_specific: { urgency: "low" } }), {
      upstream: [FIRST],
    }),
    record("DEB-kernel", entry("Debian:12", "linux", "0", "6.1.90-1"), { upstream: [SECOND] }),
    record(
      "UBUNTU-1",
      entry("Ubuntu:22.04:LTS", "display", "0", "1.2-1ubuntu2", {
        ecosystem_specific: { binaries: [{ binary_name: "libdisplay0", binary_version: "1.2-1ubuntu2" }] },
      }),
    ),
    record("ALPINE-1", [
      entry("Alpine:v3.19", "toolbox", "0", "1.0-r5"),
      entry("Alpine:v3.20", "toolbox", "0", "1.0-r9"),
    ]),
    record("ALSA-old", entry("AlmaLinux:9", "tls", "0", "1:3.0.1-5.el9")),
    record("ALSA-new", entry("AlmaLinux:9", "tls", "0", "1:3.0.7-9.el9")),
    record("ALSA-arch", [forArchitecture("x86_64", "2.0-1.el9"), forArchitecture("aarch64", "1.0-1.el9")]),
    record("RHSA-120", entry(RHEL, "proxy", "0", "1:1.20.1-5.module+el9.2.0+1+a"), {
      summary: "proxy:1.20 security update",
    }),
    record("RHSA-122", entry(RHEL, "proxy", "0", "1:1.22.1-3.module+el9.2.0+2+b"), {
      summary: "proxy:1.22 security update",
    }),
    record("RHSA-main", entry(RHEL, "login", "0", "0:8.7-38.el9_4.1"), { related: [FIRST] }),
    record("RHSA-eus", entry("Red Hat:rhel_eus:9.2::baseos", "login", "0", "0:8.7-30.el9_2.4"), { related: [FIRST] }),
    record("RHSA-main-only", entry(RHEL, "clock", "0", "0:2.0-9.el9_4"), { related: [SECOND] }),
  ]),
});

const scan = async (sbom, policy = {}) => (await (await startApi(lake)).post("/sbom/scan", { sbom, policy })).body.data;
const outcome = ({ status, reasonKind, findings }) =>
  status === "affected" ? findings.map(({ id }) => id).join() : (reasonKind ?? status);
const named = (name, purl, more = {}) => ({ type: "library", name, purl, ...more });

test.each([
  ["an npm alias", "pkg:npm/old-padder@npm:padder@1.0.0", "NPM-1"],
  ["an alias of a scoped package", "pkg:npm/parser@npm%3A%40acme%2Fparser%401.0.0", "NPM-2"],
  ["a version with pnpm's peers", "pkg:npm/padder@1.0.0(react@18.2.0)", "NPM-1"],
  ["a repeated scope", "pkg:npm/%40acme/%40acme%2Fparser@1.0.0", "NPM-2"],
  ["a name that no registry allows", "pkg:npm/pad%20der@1.0.0", "invalid_name"],
  ["a requirement's extras", "pkg:pypi/tensors%5Bgpu%5D@2.0", "PY-1"],
  ["a Maven purl in lower case", named("XmlCore", "pkg:maven/org.acme/xmlcore@1.0"), "MVN-1"],
  ["a Maven artifact without its group", "pkg:maven/XmlCore@1.0", "invalid_name"],
  ["a Maven group that is a guess", "pkg:maven/XmlCore/XmlCore@1.0", "assumed_name"],
  ["Go's standard library as std", "pkg:golang/std@go1.21.4", "GO-std"],
  [
    "a Go package that has a record of its own",
    "pkg:golang/example.com/platform/web@v1.0.0?type=package",
    "GHSA-package,GO-parent",
  ],
  ["a scope that only the entry's group states", named("parser", "pkg:npm/parser@1.0.0", { group: "@acme" }), "NPM-2"],
  ["a .NET runtime pack", "pkg:nuget/runtimepack.Acme.Runtime.linux-x64@6.0.5", "NUGET-1"],
  ["a Maven group that is guessed from a Java package", "pkg:maven/org.minidb/minidb@1.0", "assumed_name"],
  [
    "an Alpaquita binary without its source",
    "pkg:apk/alpaquita/libfetch@1.0-r0?distro=alpaquita-stream",
    "assumed_name",
  ],
  [
    "a signed kernel",
    "pkg:deb/debian/linux-image-6.1.0-1-amd64@6.1.1-1?distro=debian-12&upstream=linux-signed-amd64",
    "DEB-kernel",
  ],
  ["a product that is built from RHEL", "pkg:rpm/redhat/clock@2.0-3.el9?distro=rhcos-4.13", "RHSA-main-only"],
  ["a Go release with an experiment", "pkg:golang/stdlib@1.21.5-X:nodwarf5", "no_match"],
  [
    "a package within a Go module",
    named("example.com/platform", "pkg:golang/example.com/platform@v1.0.0#api"),
    "GO-parent",
  ],
  ["a nested Go module", named("example.com/platform/api", "pkg:golang/example.com/platform@v1.0.0#api"), "no_match"],
  [
    "a Go placeholder from after the advisory",
    "pkg:golang/example.com/charts/v3@v0.0.0-20250101000000-0123456789ab",
    "undecided",
  ],
  [
    "a Go commit from before the advisory",
    "pkg:golang/example.com/platform@v0.0.0-20200101000000-0123456789ab",
    "GO-parent",
  ],
  ["a Swift address with its name repeated", "pkg:swift/github.com/acme/swift-net.git/swift-net@1.0.0", "SWIFT-1"],
  ["a binary that the records list", "pkg:deb/ubuntu/libdisplay0@1.2-1?distro=ubuntu-22.04", "UBUNTU-1"],
  ["a binary that nothing ties to a source", "pkg:deb/debian/libcrypt3@3.0-1?distro=debian-12", "assumed_name"],
  [
    "a binary whose own name has an old record",
    "pkg:deb/debian/libcrypt9@3.0-1?distro=debian-12&upstream=cryptlib",
    "DEB-1",
  ],
  ["a local build of the last affected release", "pkg:pypi/tensors@2.5.1%2Bcpu", "PY-1"],
  ["a version below a bound outside the grammar", "pkg:pypi/aptkit@0.7", "PY-2"],
  ["a version level with such a bound", "pkg:pypi/aptkit@0.8.3", "undecided"],
  ["a version past GitHub's last known range", "pkg:npm/editor@0.5.0", "no_match"],
  ["a version within it", "pkg:npm/editor@0.4.9", "NPM-3"],
  ["a version at its inclusive end", "pkg:npm/viewer@1.2.0", "NPM-4"],
  ["an RPM without its epoch", "pkg:rpm/almalinux/tls@3.0.7-1.el9?distro=almalinux-9.3", "ALSA-new"],
  [
    "an RPM of the architecture with the later fix",
    "pkg:rpm/almalinux/bootkit@1.5-1.el9?arch=x86_64&distro=almalinux-9",
    "ALSA-arch",
  ],
  [
    "an RPM of the other architecture",
    "pkg:rpm/almalinux/bootkit@1.5-1.el9?arch=aarch64&distro=almalinux-9",
    "no_match",
  ],
  [
    "a patched module stream",
    "pkg:rpm/redhat/proxy@1.20.1-5.module%2Bel9.2.0%2B1%2Ba?epoch=1&distro=rhel-9.2",
    "no_match",
  ],
  [
    "an unpatched module stream",
    "pkg:rpm/redhat/proxy@1.22.0-1.module%2Bel9.1.0%2B1%2Ba?epoch=1&distro=rhel-9.2",
    "RHSA-122",
  ],
  ["a patched extended-support build", "pkg:rpm/redhat/login@8.7-30.el9_2.4?distro=rhel-9.2", "no_match"],
  ["one that its own stream never fixed", "pkg:rpm/redhat/clock@2.0-3.el9_2?distro=rhel-9.2", "RHSA-main-only"],
])("%s", async (_, component, expected) => {
  expect(outcome((await scan(bom(component))).components[0])).toBe(expected);
});

describe("a document", () => {
  test("that names a source for one binary omits it only where it is equal", async () => {
    const sibling = "pkg:deb/debian/libcrypt9@9.0-1?distro=debian-12&upstream=cryptlib";
    const { components } = await scan(bom("pkg:deb/debian/editor@1.0-1?distro=debian-12", sibling));
    expect(components.map(outcome)).toEqual(["no_match", "no_match"]);
  });

  test("is checked under every purl of a package, in any order and however the reference is spaced", async () => {
    const purls = ["pkg:generic/padder@1.0.0", "pkg:npm/padder@1.0.0"];
    for (const order of [purls, purls.toReversed()]) {
      const externalRefs = order.map((referenceLocator) => ({ referenceType: " purl ", referenceLocator }));
      const { components } = await scan({ spdxVersion: "SPDX-2.3", packages: [{ externalRefs }] });
      expect(components.map(outcome)).toEqual(["NPM-1"]);
    }
  });

  test("in SPDX 3 has its kinds of package checked too", async () => {
    const graph = [{ type: "ai_AIPackage", software_packageUrl: "pkg:pypi/tensors@2.0" }];
    const { components } = await scan({
      "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
      "@graph": graph,
    });
    expect(components.map(outcome)).toEqual(["PY-1"]);
  });

  test("with two systems gives each nested package its own release", async () => {
    const system = (version) => ({
      type: "operating-system",
      name: "alpine",
      version,
      components: [{ purl: "pkg:apk/alpine/toolbox@1.0-r6" }],
    });
    const { components } = await scan(bom(system("3.19.1"), system("3.20.0")));
    expect(components.map((one) => `${one.ecosystem} ${outcome(one)}`)).toEqual([
      "Alpine:v3.20 ALPINE-1",
      "Alpine:v3.19 no_match",
    ]);
  });

  test("has its subject scanned like any component", async () => {
    const { components } = await scan({
      ...bom("pkg:npm/padder@2.0.0"),
      metadata: { component: named("XmlCore", "pkg:maven/org.acme/XmlCore@1.0") },
    });
    expect(components).toMatchObject([{ subject: true, status: "affected" }, { status: "no_match" }]);
  });

  test("counts files and the system apart, and they trip no gate", async () => {
    const others = [
      { type: "file", name: "/app/package-lock.json" },
      { type: "operating-system", name: "debian", version: "12" },
    ];
    expect(await scan(bom("pkg:npm/padder@2.0.0", ...others), { failOn: ["not-checked"] })).toMatchObject({
      summary: { components: 1, notPackages: 2 },
      gate: { exitCode: 0 },
    });
  });
});

describe("a finding", () => {
  const debian = (name, qualifiers = "") => bom(`pkg:deb/debian/${name}?distro=debian-12${qualifiers}`);
  const exitCodes = async (sbom) => [
    (await scan(sbom)).gate.exitCode,
    (await scan(sbom, { strict: true })).gate.exitCode,
  ];

  test("joins one provider's records about one CVE", async () => {
    expect((await scan(debian("cryptlib@3.0-1"))).components[0].findings).toMatchObject([
      { advisories: ["DEB-1", "DSA-1-1"], cves: [FIRST] },
    ]);
  });

  test("takes the distribution's rating, and shows the CVE's beside it", async () => {
    expect((await scan(debian("pager@1.0-1"))).components[0].findings).toMatchObject([
      { severity: "low", severitySource: "Debian", cveSeverity: "critical" },
    ]);
  });

  test("shows the CVE's severity beside an advisory's that differs", async () => {
    expect((await scan(bom("pkg:npm/rated@1.0.0"))).components[0].findings).toMatchObject([
      { severity: "medium", severitySource: "advisory", cveSeverity: "critical" },
    ]);
  });

  test.each([
    ["unimportant", debian("shell@1.0-1")],
    ["kernel_headers", debian("linux-libc-dev@6.1.1-1", "&upstream=linux")],
  ])("that is exempt as %s stays visible, and fails only a strict gate", async (kind, sbom) => {
    expect((await scan(sbom)).components[0].findings).toMatchObject([{ exemption: { kind } }]);
    expect(await exitCodes(sbom)).toEqual([0, 1]);
  });

  test("in the kernel itself is not exempt", async () => {
    expect(await exitCodes(debian("linux-image-6.1.0-1-amd64@6.1.1-1", "&upstream=linux"))).toEqual([1, 1]);
  });

  test("shows the epoch that was assumed", async () => {
    const { components } = await scan(bom("pkg:rpm/almalinux/tls@3.0.7-1.el9?distro=almalinux-9.3"));
    expect(components[0].checkedAs).toEqual({ name: "tls", version: "1:3.0.7-1.el9" });
  });
});
