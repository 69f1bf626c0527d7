// How well each of a dossier's key facts is supported. Sources have their names in the API here.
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
  /** Who says so; for `unknown`, who was not heard; for `not_observed`, who was asked. */
  basis: string;
}

export interface Grounds {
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
  /** The sources whose silence proves nothing. */
  unreached: readonly string[];
}

export type EvidenceStatus = Record<"severity" | "fixedVersion" | "kev" | "epss" | "pkgset", Graded>;

const graded = (status: Graded["status"], who: readonly string[]): Graded => ({ status, basis: who.join(", ") });

export function gradeEvidence(grounds: Grounds): EvidenceStatus {
  const { fix, hasIssues, hasCandidates } = grounds;
  const silence = (...asked: string[]): Graded => {
    const unheard = asked.filter((source) => grounds.unreached.includes(source));
    return unheard.length > 0 ? graded("unknown", unheard) : graded("not_observed", asked);
  };
  const [cna, tracker] = [wireName("cna"), wireName("tracker")];
  const silenceOnFix = grounds.hasRecord ? silence(cna, "forge", "osv") : graded("unknown", [cna]);
  return {
    severity: gradeSeverity(grounds) ?? silence(cna, "nvd", "forge", "osv"),
    fixedVersion: fix ? graded(fix.grade, fix.authors) : silenceOnFix,
    // KEV and SSVC are both CISA's, so neither confirms the other.
    kev: grounds.inKev ? graded("single_source", ["kev"]) : silence("kev"),
    epss: grounds.hasEpss ? graded("single_source", ["epss"]) : silence("epss"),
    pkgset: hasIssues
      ? graded(hasCandidates ? "confirmed" : "single_source", hasCandidates ? [tracker, "pkgset"] : [tracker])
      : hasCandidates
        ? graded("inferred", ["pkgset"])
        : silence(tracker, "pkgset"),
  };
}

function gradeSeverity({ severity, scores, assigner }: Grounds): Graded | null {
  if (scores.length === 0) return severity === "unknown" ? null : graded("inferred", ["an advisory's rating in words"]);
  const leading = scores.filter(({ source }, at) => scores.findIndex((score) => score.source === source) === at);
  const sources = leading.map(({ source }) => source);
  if (leading.some((score) => score.severity !== severity)) return graded("contradicted", sources);
  const authors = new Set(
    sources.map((source) => (source === wireName("cna") ? wireName(authorOfCna(assigner)) : source)),
  );
  return graded(authors.size > 1 ? "confirmed" : "single_source", sources);
}
