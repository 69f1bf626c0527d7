// Grades how well each of a dossier's key facts is supported. Sources are named here as the API spells them.
import type { Severity } from "../../../domain/claims/severity.js";
import { authorOfCna, type FixEvidence } from "../../../domain/cve/affected.js";
import { wireName } from "../../wire/names.js";

export const EVIDENCE_GRADES = [
  "confirmed",
  "single_source",
  "inferred",
  "contradicted",
  "not_observed",
  "unknown",
] as const;

export interface Graded {
  status: (typeof EVIDENCE_GRADES)[number];
  /** The sources that say so. For `unknown` those that could not answer, and for `not_observed` those asked. */
  basis: string;
}

export interface GradingInput {
  severity: Severity;
  /** In order of precedence. */
  scores: readonly { source: string; severity: Severity }[];
  assigner: string | null | undefined;
  fix: FixEvidence | null;
  /** The CVE List's own record is stored. Without it, what its author says about a fix is not known. */
  hasRecord: boolean;
  inKev: boolean;
  hasEpss: boolean;
  hasIssues: boolean;
  hasCandidates: boolean;
  /** The sources that could not answer, so that the lack of a record from them proves nothing. */
  unreached: readonly string[];
}

export type EvidenceStatus = Record<"severity" | "fixedVersion" | "kev" | "epss" | "pkgset", Graded>;

const CNA = wireName("cna");
const TRACKER = wireName("tracker");

const graded = (status: Graded["status"], who: readonly string[]): Graded => ({ status, basis: who.join(", ") });

/** Grades the absence of a fact: `not_observed` if every source asked could answer, and otherwise `unknown`. */
function gradeAbsence({ unreached }: GradingInput, ...asked: string[]): Graded {
  const missing = asked.filter((source) => unreached.includes(source));
  return missing.length > 0 ? graded("unknown", missing) : graded("not_observed", asked);
}

function gradeSeverity(input: GradingInput): Graded {
  const { severity, scores, assigner } = input;
  if (scores.length === 0) {
    if (severity === "unknown") return gradeAbsence(input, CNA, "nvd", "forge", "osv");
    return graded("inferred", ["an advisory's rating in words"]);
  }
  // Only the first score of each source counts.
  const leading = scores.filter(({ source }, at) => scores.findIndex((score) => score.source === source) === at);
  const sources = leading.map(({ source }) => source);
  if (leading.some((score) => score.severity !== severity)) return graded("contradicted", sources);
  // GitHub as a CNA and GitHub's advisory database are one author, which cannot confirm itself.
  const authors = new Set(sources.map((source) => (source === CNA ? wireName(authorOfCna(assigner)) : source)));
  return graded(authors.size > 1 ? "confirmed" : "single_source", sources);
}

function gradeFix(input: GradingInput): Graded {
  if (input.fix) return graded(input.fix.grade, input.fix.authors);
  return input.hasRecord ? gradeAbsence(input, CNA, "forge", "osv") : graded("unknown", [CNA]);
}

function gradeNixpkgs(input: GradingInput): Graded {
  const { hasIssues, hasCandidates } = input;
  if (hasIssues && hasCandidates) return graded("confirmed", [TRACKER, "pkgset"]);
  if (hasIssues) return graded("single_source", [TRACKER]);
  if (hasCandidates) return graded("inferred", ["pkgset"]);
  return gradeAbsence(input, TRACKER, "pkgset");
}

export function gradeEvidence(input: GradingInput): EvidenceStatus {
  return {
    severity: gradeSeverity(input),
    fixedVersion: gradeFix(input),
    // KEV and SSVC are both CISA's, so neither confirms the other.
    kev: input.inKev ? graded("single_source", ["kev"]) : gradeAbsence(input, "kev"),
    epss: input.hasEpss ? graded("single_source", ["epss"]) : gradeAbsence(input, "epss"),
    pkgset: gradeNixpkgs(input),
  };
}
