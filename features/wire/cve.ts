// Shapes the parts of a CVE as the API shows them.
import { advisorySeverity } from "../../domain/claims/advisory.js";
import type { Advisory, CveListClaim, NvdClaim } from "../../domain/claims/claims.js";
import { type Author, bestScore, type Score } from "../../domain/claims/cvss.js";
import { sortedSet } from "../../domain/common/lists.js";
import type { affectedBy } from "../../domain/cve/affected.js";
import type { ReconciledCve } from "../../domain/cve/reconcile.js";
import { wireName } from "./names.js";

const MAX_LISTED_PACKAGES = 50;

function scoreView({ score, version, vector, severity, range, author }: Score) {
  return { score, version, vector, severity, range, source: wireName(author) };
}

export const cvssView = (score: Score | null) => score && scoreView(score);

function scoreBy(author: Author, scores: Score[]): Score | null {
  return bestScore(scores.filter((score) => score.author === author));
}

function cwesBy(author: Author, { weaknesses }: CveListClaim | NvdClaim): string[] {
  return sortedSet(weaknesses.filter((weakness) => weakness.author === author).map(({ id }) => id));
}

/** Shows the CVE List record alone. Its score is the CNA's, or else that of an authorized data publisher (ADP). */
export function primaryView(record: CveListClaim) {
  const scores = record.rejection ? [] : record.scores;
  const score = bestScore(scores);
  return {
    id: record.id,
    state: record.state,
    title: record.title,
    description: record.description,
    severity: score?.severity ?? "unknown",
    severitySource: score?.author ?? null,
    cvssScore: score?.score ?? null,
    cvss: cvssView(score),
    published: record.publishedAt,
    modified: record.updatedAt,
    reserved: record.reservedAt,
    assigner: record.assigner,
    references: record.references,
    affected: record.affected,
    problemTypes: record.problemTypes,
    tags: record.tags,
    rejection: record.rejection,
    adp: record.hasAdp
      ? { cwes: cwesBy("adp", record), cvss: cvssView(scoreBy("adp", scores)), ssvc: record.ssvc }
      : null,
  };
}

/** Shows NVD's record with only NVD's own analysis. The scores that it relays are in the canonical view, by author. */
export function nvdView(record: NvdClaim) {
  const score = scoreBy("nvd", record.scores);
  return {
    id: record.id,
    vulnStatus: record.status,
    published: record.publishedAt,
    lastModified: record.updatedAt,
    description: record.description,
    severity: score?.severity ?? "unknown",
    cvss: cvssView(score),
    cwes: cwesBy("nvd", record),
  };
}

export function advisoryView(advisory: Advisory) {
  const packages = [
    ...new Map(advisory.affected.map(({ ecosystem, name }) => [`${ecosystem} ${name}`, { ecosystem, name }])).values(),
  ];
  return {
    id: advisory.id,
    summary: advisory.title,
    severity: advisorySeverity(advisory),
    cvss: cvssView(bestScore(advisory.scores)),
    published: advisory.publishedAt,
    modified: advisory.updatedAt,
    withdrawn: advisory.withdrawnAt,
    aliases: advisory.aliases,
    packages: packages.slice(0, MAX_LISTED_PACKAGES),
    totalPackages: packages.length,
  };
}

/** Shows the CVE as it is reconciled from all sources. */
export function canonicalView({ descriptionSource: _, ...cve }: ReconciledCve) {
  return {
    ...cve,
    publishedAtSource: cve.publishedAtSource && wireName(cve.publishedAtSource),
    cvssSource: cve.cvssSource && wireName(cve.cvssSource),
    scores: cve.scores.map((score) => ({ ...scoreView(score), seenIn: wireName(score.seenIn) })),
    cwes: cve.cwes.map((cwe) => ({ ...cwe, sources: cwe.sources.map(wireName) })),
    conflicts: cve.conflicts.map((conflict) => ({ ...conflict, source: wireName(conflict.source) })),
    sources: cve.sources.map(wireName),
  };
}

/** Respells the sources and authors behind a CVE's affected packages and its fix. */
export function wireAffected({ packages, fix }: ReturnType<typeof affectedBy>): ReturnType<typeof affectedBy> {
  return {
    packages: packages.map((about) => ({ ...about, statedBy: about.statedBy.map(wireName) })),
    fix: fix && { ...fix, authors: fix.authors.map(wireName) },
  };
}
