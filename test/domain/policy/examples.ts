// Small findings and components for the policy tests. Each takes the members in which it differs from the default.

export const CVE = "CVE-2024-1001";
export const OTHER_CVE = "CVE-2024-1002";

/** Returns a finding of high severity that has a fix, and is not in KEV. */
export const finding = (changes = {}) => ({
  id: "GHSA-aaaa-bbbb-cccc",
  advisories: ["GHSA-aaaa-bbbb-cccc"],
  aliases: [CVE],
  cves: [CVE],
  severity: "high",
  kev: false,
  fixedIn: "2.0.0",
  malicious: false,
  ...changes,
});

/** Returns the finding of a distribution's notice that covers two CVEs. */
export const notice = (changes = {}) =>
  finding({ id: "DSA-1-1", advisories: ["DSA-1-1"], aliases: [], cves: [CVE, OTHER_CVE], ...changes });

/** Returns the scanned npm package lib 1.0.0. */
export const component = (findings = [], changes = {}) => ({
  purl: "pkg:npm/lib@1.0.0",
  name: "lib",
  version: "1.0.0",
  ecosystem: "npm",
  status: findings.length > 0 ? "affected" : "no_match",
  findings,
  ...changes,
});
