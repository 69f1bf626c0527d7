// A small world of advisories for scans.
import { groupBy } from "../../domain/common/lists.js";
import { advisory, cve, cveFiles, epssDay, kev, kevFiles, osvFiles, rejected } from "./fixtures.js";
import { Lake } from "./lake.js";

export const [EXPLOITED, OTHER, REJECTED] = ["CVE-2024-1000", "CVE-2024-1001", "CVE-2024-1002"];

export const entry = (ecosystem, name, introduced, fixed, more = {}) => ({
  package: { ecosystem, name },
  ranges: [{ type: "ECOSYSTEM", events: [{ introduced }, ...(fixed ? [{ fixed }] : [])] }],
  ...more,
});

/** The mirror files of some advisories, each in the folder of its first entry's ecosystem. */
export function filesByEcosystem(advisories) {
  const folderOf = ({ affected }) => affected[0].package.ecosystem.replace(/:.*/, "");
  return Object.assign({}, ...[...groupBy(advisories, folderOf)].map(([folder, some]) => osvFiles(some, folder)));
}

function files(later) {
  const shared = advisory("GHSA-both", {
    score: 5.3,
    affected: [
      entry("npm", "jquery", "0", "3.4.0"),
      entry("PyPI", "Flask_Cors", "2.0", "2.1.9"),
      entry("PyPI", "flask-cors", "2.2", "2.2.2"),
    ],
  });
  return {
    ...cveFiles([
      cve(EXPLOITED, { score: 7.5 }),
      cve(OTHER, { score: 3.7 }),
      later ? rejected(REJECTED) : cve(REJECTED),
    ]),
    ...kevFiles([kev(later ? EXPLOITED : "CVE-2020-9999")]),
    ...epssDay("2024-06-01", [
      [EXPLOITED, 0.9, 0.99],
      [OTHER, 0.1, 0.5],
    ]),
    ...osvFiles([
      shared,
      advisory("GHSA-crit", { name: "@scope/widget", score: 9.8, aliases: [REJECTED], related: [EXPLOITED] }),
      advisory("TWIN-1", { name: "@scope/widget", fixed: "2.1.0", aliases: [REJECTED] }),
      advisory("GHSA-gone", { name: "left", score: 7.5, ...(later && { withdrawn: "2024-05-01T00:00:00Z" }) }),
      advisory("GHSA-open", { affected: [entry("npm", "unfixed", "1.0.0")] }),
      advisory("MAL-2024-1", { affected: [entry("npm", "evil", "0")] }),
    ]),
    ...osvFiles([shared], "PyPI"),
    ...osvFiles([advisory("GHSA-java", { ecosystem: "Maven", name: "org.example:core", score: 5.3 })], "Maven"),
    ...osvFiles(
      [
        advisory("DEBIAN-1", {
          upstream: [OTHER],
          affected: [entry("Debian:11", "glibc", "0", "2.31-13"), entry("Debian:12", "glibc", "0", "2.36-9+deb12u7")],
        }),
      ],
      "Debian",
    ),
    ...osvFiles(
      [
        advisory("RLSA-2024:1", {
          related: [EXPLOITED, OTHER],
          affected: [entry("Rocky Linux:8", "polkit", "0", "0:0.115-13.el8")],
        }),
      ],
      "Rocky Linux",
    ),
    ...osvFiles(
      [
        advisory("RHSA-2024:1", {
          affected: [
            entry("Red Hat:enterprise_linux:8::baseos", "bind-libs", "0", "32:9.11-17.el8"),
            entry("Red Hat:jboss:9::el8", "bind-libs", "0", "99:1-1"),
          ],
        }),
      ],
      "Red Hat",
    ),
  };
}

/** Observed in March 2024, and again in June, when one advisory is withdrawn, one CVE rejected and one exploited. */
export async function packageLake() {
  const lake = await Lake.open();
  await lake.ingest(files(false), { asOf: "2024-03-01T00:00:00.000Z" });
  await lake.ingest(files(true), { asOf: "2024-06-01T12:00:00.000Z", allowShrink: true });
  return lake;
}

/** A CycloneDX document of purls, or of whole components. */
export const bom = (...purls) => ({
  bomFormat: "CycloneDX",
  specVersion: "1.6",
  components: purls.map((purl) =>
    purl.type || purl.purl ? purl : { type: "library", purl, "bom-ref": `ref ${purl}` },
  ),
});

export const openVex = (...statements) => ({
  timestamp: "2024-06-01T00:00:00Z",
  statements: statements.map(([name, product, status, more]) => ({
    vulnerability: { name },
    products: [typeof product === "string" ? { "@id": product } : product],
    status,
    ...more,
  })),
});

export const WIDGET = "pkg:npm/%40scope/widget@1.0.0";
export const POLKIT = "pkg:rpm/rocky/polkit-libs@0.115-11.el8?upstream=polkit-0.115-11.el8.src.rpm";
