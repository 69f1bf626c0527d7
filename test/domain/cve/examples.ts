// Builds CVE records with version ranges, for the tests of domain/cve and domain/nixpkgs.
import { affectedBy } from "../../../domain/cve/affected.js";
import { rangeJudge } from "../../../domain/nixpkgs/verdict.js";
import { readCveRecord } from "../../../sources/cvelist/record.js";
import { cve } from "../../support/fixtures.js";

export const ID = "CVE-2024-1000";

export const IN = "in_affected_range";
export const OUT = "not_in_affected_range";
export const UNKNOWN = "unknown";

export const affected = (version, more = {}) => ({ version, status: "affected", ...more });
export const unaffected = (version, more = {}) => ({ version, status: "unaffected", ...more });
export const recordOf = (product, cna = {}) =>
  readCveRecord(cve(ID, { cna: { affected: [{ vendor: "Example", product: "Widget", ...product }], ...cna } }));
export const shown = (evidence) => affectedBy({ id: ID, cvelist: null, nvd: null, mentions: [], ...evidence }).packages;

export const evidenceOf = (affected, urls = [], description = "A flaw.") => ({
  id: ID,
  cvelist: readCveRecord(cve(ID, { description, cna: { affected, references: urls.map((url) => ({ url })) } })),
  nvd: null,
  kev: null,
  mentions: [],
});

/** Judges each version that `expected` names, and returns the statuses in the same shape. */
export function verdicts(authors, expected) {
  const judgeVersion = rangeJudge(authors);
  return Object.fromEntries(Object.keys(expected).map((version) => [version, judgeVersion(version).status]));
}
