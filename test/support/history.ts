// Records and stores for the tests of backfilled history.
import { cve, cveFiles, kev, kevFiles, osvFiles, advisory, unrelatedAdvisories } from "./fixtures.js";
import { Lake } from "./lake.js";

export const [ID, OTHER_ID] = ["CVE-2024-1000", "CVE-2024-1001"];
export const KEV_FILE = "known_exploited_vulnerabilities.json";
export const FIRST_LOADED = "2025-01-01T00:00:00.000Z";

export const catalogue = (...entries) => ({ [KEV_FILE]: { count: entries.length, vulnerabilities: entries } });

export const withSsvc = (id, exploitation, options = {}) =>
  cve(id, {
    ...options,
    adp: { metrics: [{ other: { type: "ssvc", content: { options: [{ Exploitation: exploitation }] } } }] },
  });

/** A store that first saw its sources on 1 January 2025. The advisory's range then ended at 3.0.0. */
export async function storeOfToday() {
  const lake = await Lake.open();
  const files = {
    ...cveFiles([cve(ID, { score: 9.8 }), cve(OTHER_ID, { score: 5.3 })]),
    ...osvFiles([advisory("GHSA-widget", { aliases: [ID], fixed: "3.0.0" }), ...unrelatedAdvisories()]),
    ...kevFiles([kev("CVE-2020-1000"), kev(ID, { dateAdded: "2024-09-01" })]),
  };
  await lake.ingest(files, { asOf: FIRST_LOADED });
  return lake;
}
