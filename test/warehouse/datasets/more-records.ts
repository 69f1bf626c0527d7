// Records of kinds that the pinned store lacks, so that versions.test.ts reaches more of each builder.
// A change here changes the recorded hashes: empty `datasets` in versions.json, and record it again.
import { advisory, cve, cveFiles, nvd, nvdFiles, rejected } from "../../support/fixtures.js";
import { entry, filesByEcosystem } from "../../support/packages.js";

const [SCORED, REJECTED, ONLY_IN_NVD] = ["CVE-2024-1000", "CVE-2024-1001", "CVE-2024-1002"];

/** Its product only shares a name with a Nixpkgs package. */
const namesake = cve("CVE-2024-1003", {
  cna: {
    affected: [
      {
        vendor: "Unrelated",
        product: "xz",
        repo: "https://github.com/unrelated/xz",
        versions: [{ version: "1.0", status: "affected" }],
      },
    ],
  },
});

export const MORE_RECORDS = {
  ...cveFiles([
    cve(SCORED, { score: 7.5, cwe: "CWE-79", adp: { score: 9.8, cwe: "CWE-80" } }),
    rejected(REJECTED),
    namesake,
  ]),
  ...nvdFiles([nvd(SCORED, { score: 5.3 }), nvd(ONLY_IN_NVD, { score: 3.7 })], "2024", "2025-01-26T03:00:00-04:00"),
  ...filesByEcosystem([
    advisory("GHSA-case", { ecosystem: "NuGet", name: "Example.Widget", aliases: [SCORED, "OTHER-1"], score: 9.8 }),
    advisory("GHSA-gone", { ecosystem: "NuGet", withdrawn: "2024-05-01T00:00:00Z" }),
    advisory("MAL-2024-1", { affected: [entry("RubyGems", "evil", "0", null, { versions: ["1.0", "1.1"] })] }),
    advisory("DEBIAN-CVE-2024-1000", {
      upstream: [SCORED],
      affected: [
        entry("Debian:11", "glibc", "0", null, { ecosystem_specific: { urgency: "unimportant" } }),
        entry("Debian:12", "glibc", "0", "2.36-9+deb12u7"),
      ],
    }),
    advisory("USN-1-1", {
      related: [SCORED, ONLY_IN_NVD],
      affected: [
        entry("Ubuntu:22.04:LTS", "openssl", "0", "3.0.2-0ubuntu1.1", {
          ecosystem_specific: { binaries: [{ binary_name: "libssl3", binary_version: "3.0.2-0ubuntu1.1" }] },
        }),
      ],
    }),
  ]),
};
