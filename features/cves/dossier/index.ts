// Builds a CVE's dossier: one answer for what the CVE is, how sure that is, who says so, and what to do next.
import { sha256 } from "../../../domain/common/canonical-json.js";
import { missingFields, qualityOf } from "../../../domain/cve/quality.js";
import { reconcile, type ReconciledCve } from "../../../domain/cve/reconcile.js";
import type { ReadContext } from "../../status/coverage.js";
import { canonicalView } from "../../wire/cve.js";
import { wireName } from "../../wire/names.js";
import type { StoredCve } from "../lookup.js";
import { type Details, parseDetails } from "../stored/document.js";
import { NO_FACTS } from "../stored/facts.js";
import { readFacts } from "../stored/read.js";
import { withAdvice } from "./advice.js";
import { cveCoverage, dossierCoverage } from "./coverage.js";
import { gradeEvidence } from "./grades.js";
import { agentHints } from "./hints.js";
import { exploitMaturity } from "./maturity.js";
import { readNixpkgsBlock } from "./nixpkgs.js";
import { listProvenance, type ProvenanceEntry } from "./provenance.js";
import { recordPage } from "../../../domain/claims/ids.js";

export const DOSSIER_VERSION = 24;
/** The statuses of a record that NVD has not analysed yet. */
const NVD_PENDING = ["Received", "Awaiting Analysis", "Undergoing Analysis"];

/** Returns the reconciled fields of an id that no record describes. */
function emptyCanonical({ id, availability }: StoredCve): Details["canonical"] {
  const noEvidence = { id, cvelist: null, nvd: null, kev: null, mentions: [], announced: true };
  return { ...canonicalView(reconcile(noEvidence) as ReconciledCve), availability };
}

function dossierLinks(baseUrl: string, id: string) {
  const api = `${baseUrl}/api/v1`;
  return {
    page: `${baseUrl}/cve/${id}`,
    api: `${api}/cve/${id}`,
    dossier: `${api}/cve/${id}/dossier`,
    aliases: `${api}/aliases/${id}`,
    relations: `${api}/relations/${id}`,
  };
}

/** Returns a hash that changes with the dossier's version and with any record in its provenance. */
function assessmentId(id: string, provenance: readonly ProvenanceEntry[]): string {
  const hashes = provenance.flatMap(({ source, hash }) => (hash === null ? [] : `${source}:${hash}`));
  return sha256(`${id} ${DOSSIER_VERSION} ${hashes.join(" ")}`);
}

export function readDossier(context: ReadContext, cve: StoredCve, baseUrl: string) {
  const { id, availability, document, epss } = cve;
  const { canonical: record, kev, nvd } = document ? parseDetails(document) : { canonical: emptyCanonical(cve) };
  const facts = readFacts(context.generation, id) ?? NO_FACTS;
  const coverage = cveCoverage(context, cve, facts, record.publishedAt);
  const nixpkgs = readNixpkgsBlock(context, id, facts, coverage);
  const unreached = nixpkgs.candidates === null ? [...new Set([...coverage.unreached, "pkgset"])] : coverage.unreached;
  const maturity = exploitMaturity(context, facts, coverage, kev !== undefined, record.ssvc);
  const evidenceStatus = gradeEvidence({
    severity: record.severity,
    scores: record.scores,
    assigner: facts.assigner?.shortName,
    fix: facts.fix,
    hasRecord: facts.records.some(([source]) => source === "cvelist"),
    inKev: kev !== undefined,
    hasEpss: epss !== null,
    hasIssues: facts.issues.length > 0,
    hasCandidates: Boolean(nixpkgs.candidates?.length),
    unreached,
  });
  const nvdStatus = nvd?.vulnStatus ?? null;
  const nvdPending = nvd === undefined || NVD_PENDING.includes(nvdStatus ?? "");
  const provenance = listProvenance(context, cve, facts, nvdStatus);
  const missing = missingFields(record, facts);
  const { score, grade } = qualityOf(missing);
  const { conflicts } = record;
  const links = dossierLinks(baseUrl, id);
  return {
    dossierVersion: DOSSIER_VERSION,
    assessmentId: assessmentId(id, provenance),
    canonical: Object.assign(record, {
      updatedAtSource: record.updatedAt === null ? null : (record.publishedAtSource ?? record.sources[0] ?? null),
      assigner: facts.assigner ?? null,
      capecs: (facts.capecs ?? []).map((capec) => ({ ...capec, sources: [wireName("cna")] })),
      affectedPackages: withAdvice(context.generation, facts.packages),
      solution: facts.solution,
      totalAffectedPackages: facts.totalPackages,
      epss,
      kev: kev ?? null,
      exploitMaturity: maturity,
      evidenceStatus,
      pkgset: nixpkgs,
    }),
    vendors: {
      statements: (facts.vendors?.rows ?? []).map((row) => ({ ...row, url: recordPage(row.provider, row.advisory) })),
      total: facts.vendors?.total ?? 0,
    },
    pkgset: nixpkgs,
    provenance,
    quality: {
      score,
      completeness: score / 100,
      grade,
      missingFields: missing,
      conflicts,
      coverageGaps: nvdPending ? [...unreached, "nvd_enrichment"] : unreached,
    },
    agentHints: agentHints({
      availability,
      severity: record.severity,
      evidence: evidenceStatus,
      level: maturity.level,
      packages: facts.packages,
      consultIds: record.rejection?.consultIds ?? [],
      disputed: record.tags.includes("disputed"),
      nvdPending,
      behind: coverage.behind,
      unreached: maturity.sourcesUnreached,
    }),
    ingest: {
      lastIngestedAt: document?.header.observedAt ?? context.generation.manifest.observedAt,
      sourcesChecked: coverage.checked,
      dossierUrl: links.dossier,
    },
    links,
    coverage: dossierCoverage(context),
  };
}

export type Dossier = ReturnType<typeof readDossier>;
