// Scores how complete a CVE's data is, from 0 to 100.
import type { Severity } from "../claims/severity.js";
import { sum } from "../common/lists.js";
import type { FixEvidence } from "./affected.js";

const WEIGHTS = {
  description: 20,
  severity: 20,
  affected: 15,
  fixedVersion: 15,
  cwes: 10,
  published: 10,
  references: 10,
};
const GRADES = [
  [90, "A"],
  [75, "B"],
  [60, "C"],
  [40, "D"],
] as const;

export function missingFields(
  cve: { description: string | null; severity: Severity; publishedAt: string | null; cwes: readonly unknown[] },
  facts: { references: number; totalPackages: number; fix: FixEvidence | null },
): (keyof typeof WEIGHTS)[] {
  const present = {
    description: cve.description !== null,
    severity: cve.severity !== "unknown",
    affected: facts.totalPackages > 0,
    fixedVersion: facts.fix !== null,
    cwes: cve.cwes.length > 0,
    published: cve.publishedAt !== null,
    references: facts.references > 0,
  };
  return (Object.keys(WEIGHTS) as (keyof typeof WEIGHTS)[]).filter((field) => !present[field]);
}

export function qualityOf(missing: readonly (keyof typeof WEIGHTS)[]): { score: number; grade: string } {
  const score = 100 - sum(missing.map((field) => WEIGHTS[field]));
  return { score, grade: GRADES.find(([least]) => score >= least)?.[1] ?? "F" };
}
