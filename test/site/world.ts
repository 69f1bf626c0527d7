// A small world for the site's pages, with the shapes that real data has.
import { advisory, cve, cveFiles, epssDay, ids, kev, kevFiles, nvd, nvdFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { entry, filesByEcosystem } from "../support/packages.js";

export const [QUIET, BLEED, NAMELESS] = ids(3);
export const MANY = ids(30, 2023);
export const GHSA = "GHSA-aaaa-bbbb-cccc";

function files(score) {
  const unnamed = {
    affected: [{ vendor: "unknown", product: "unknown", versions: [{ version: "1", status: "affected" }] }],
  };
  return {
    ...cveFiles([
      cve(QUIET, { score: 5.3, cwe: "CWE-502" }),
      cve(BLEED, { score, cwe: "CWE-502", description: "Heartburn in the widget" }),
      cve(NAMELESS, { cna: unnamed }),
      ...MANY.map((id) =>
        cve(id, { score: 3.7, description: "A widget slip", metadata: { datePublished: "2023-05-01T00:00:00" } }),
      ),
    ]),
    ...nvdFiles([nvd(BLEED)]),
    ...kevFiles([kev(BLEED)]),
    ...epssDay("2024-06-01", [
      [BLEED, 0.9, 0.99],
      [NAMELESS, 0.0001, 0.01],
    ]),
    ...filesByEcosystem([
      advisory(GHSA, {
        score: 9.8,
        aliases: [BLEED, "SNYK-2024-77"],
        related: ["ELSEWHERE-2024-1"],
        details: "Heartburn, or pyrosis",
      }),
      advisory("TWIN-2024-1", { aliases: [BLEED, GHSA] }),
      advisory("GHSA-gone-gone-gone", { name: "left", withdrawn: "2024-02-01T00:00:00Z" }),
      advisory("MAL-2024-1", { summary: "Malicious code in evil", affected: [entry("npm", "evil", "0")] }),
      advisory("GHSA-java-core-0001", { ecosystem: "Maven", name: "org.example:logger-core", score: 7.5 }),
      advisory("GHSA-java-core-0002", { ecosystem: "Maven", name: "org.example:logger", fixed: "0.5" }),
      advisory("DEBIAN-2024-1", {
        upstream: [QUIET],
        affected: [entry("Debian:11", "tls", "0", "1.0-1+deb11u2"), entry("Debian:12", "tls", "0", "3.0-1")],
      }),
      advisory("RLSA-2024:1", {
        related: [QUIET, BLEED],
        affected: [entry("Rocky Linux:8", "polkit", "0", "0:2-1.el8")],
      }),
    ]),
  };
}

/** One CVE is rescored between March and June 2024. */
export async function siteLake() {
  const lake = await Lake.open();
  await lake.ingest(files(5.3), { asOf: "2024-03-01T00:00:00.000Z" });
  await lake.ingest(files(9.8), { asOf: "2024-06-01T12:00:00.000Z" });
  await lake.followUp({ time: "2024-06-01T12:00:00.000Z" });
  return lake;
}
