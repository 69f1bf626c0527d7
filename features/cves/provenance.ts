// Shows where each of a CVE's fields comes from, and how each of its records has changed.
import { advisorySeverity } from "../../domain/claims/advisory.js";
import type { Advisory, VulnerabilityClaim } from "../../domain/claims/claims.js";
import { AUTHORS, bestScore, type Score } from "../../domain/claims/cvss.js";
import { groupBy, isPresent, sortedSet } from "../../domain/common/lists.js";
import { describesCve } from "../../domain/cve/evidence.js";
import { reconcile, type ReconciledCve } from "../../domain/cve/reconcile.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import { addressKey } from "../../warehouse/ledger/address.js";
import { readTimeline } from "../../warehouse/ledger/records.js";
import { advisoryAddress, isAdvisoryAddress } from "../packages/stored/read.js";
import { describeCoverage, type ReadContext } from "../status/coverage.js";
import { cvssView } from "../wire/cve.js";
import { wireName } from "../wire/names.js";
import { coverageGaps, CVE_SOURCES, type StoredCve } from "./lookup.js";
import { CvePast } from "../history/cve-past.js";
import { readRecordHistory } from "./record-history.js";
import { FILED_BY_CVE, gatherEvidence, type StoredEvidence } from "./stored/evidence.js";

const MAX_RECORDS = 50;

export function cveProvenance(context: ReadContext, stored: StoredCve) {
  const { generation } = context;
  const { id } = stored;
  const evidence = gatherEvidence(generation, id);
  const cve = reconcile(evidence);
  const filed = FILED_BY_CVE.map((source) => addressKey({ source, kind: "record", id }));
  const closestFirst = evidence.mentions.map(({ advisory }) => advisoryAddress(advisory));
  const everLinked = readLinks(generation, "cve", id).filter(isAdvisoryAddress);
  const archived = groupBy(new CvePast(generation, id).archivedRecords.flat(), (revision) =>
    addressKey({ ...revision, kind: "record" }),
  );
  const addresses = new Set([...filed, ...closestFirst, ...everLinked, ...archived.keys()]);
  const keys = [...addresses].filter((key) => archived.has(key) || readTimeline(generation, key).length > 0);
  return {
    cveId: id,
    availability: stored.availability,
    fields: cve ? describeFields(cve, evidence) : {},
    sources: keys
      .slice(0, MAX_RECORDS)
      .map((key) => readRecordHistory(generation, key, evidence, archived.get(key) ?? [])),
    totalSources: keys.length,
    epss: stored.epss,
    gaps: coverageGaps(context, stored),
    coverage: describeCoverage(context, CVE_SOURCES),
  };
}

/** A record, with the name of the source or provider that it comes from. */
type SourcedClaim = [source: string, claim: VulnerabilityClaim | null];

/** Describes one reconciled field: its value, the source that it was taken from, and what every source claims. */
function field<Claims>(value: unknown, source: string | null | undefined, claims: Claims) {
  return { value, source: source ? wireName(source) : null, claims };
}

/** Describes a field that only one source can state. */
function singleSourceField(value: unknown, source: string) {
  return field(value ?? null, value ? source : null, value ? [{ source: wireName(source), value }] : []);
}

function claimsByRecord(records: SourcedClaim[], name: "description" | "publishedAt") {
  return records.flatMap(([source, claim]) =>
    claim && isPresent(claim[name]) ? [{ source: wireName(source), recordId: claim.id, value: claim[name] }] : [],
  );
}

/** Lists what `pick` takes from the best score of each author. */
function scoresByAuthor({ scores }: ReconciledCve, pick: (score: Score) => unknown) {
  return AUTHORS.flatMap((author) => {
    const best = bestScore(scores.filter((score) => score.author === author));
    return best ? [{ source: wireName(author), seenIn: wireName(best.seenIn), value: pick(best) }] : [];
  });
}

function weaknessesByAuthor(records: SourcedClaim[]) {
  const weaknesses = records.flatMap(([, claim]) => claim?.weaknesses ?? []);
  return AUTHORS.flatMap((author) => {
    const ids = sortedSet(weaknesses.filter((weakness) => weakness.author === author).map(({ id }) => id));
    return ids.length > 0 ? [{ source: wireName(author), value: ids }] : [];
  });
}

/** Describes the severity. Without any CVSS score, it comes from an advisory's rating in words. */
function severityField(cve: ReconciledCve, advisories: Advisory[]) {
  const rated = cve.cvssSource
    ? undefined
    : advisories.find((advisory) => advisorySeverity(advisory) === cve.severity && advisory.rating);
  const claims = rated
    ? [{ source: rated.provider, value: rated.rating }]
    : scoresByAuthor(cve, ({ severity }) => severity);
  return field(cve.severity, cve.cvssSource ?? rated?.provider, claims);
}

function describeFields(cve: ReconciledCve, { cvelist, nvd, kev, mentions }: StoredEvidence) {
  const advisories = mentions
    .filter((mention) => describesCve(mention) && mention.advisory.withdrawnAt === null)
    .map(({ advisory }) => advisory);
  const records: SourcedClaim[] = [
    ["cvelist", cvelist],
    ["nvd", nvd],
    ...advisories.map((advisory): SourcedClaim => [advisory.provider, advisory]),
  ];
  const stateByNvd = nvd?.status === "Rejected" ? cve.state : null;
  const baseScores = scoresByAuthor(cve, ({ score }) => score);
  const cweIds = cve.cwes.map(({ id }) => id);
  return {
    state: cvelist ? singleSourceField(cve.state, "cvelist") : singleSourceField(stateByNvd, "nvd"),
    description: field(cve.description, cve.descriptionSource, claimsByRecord(records, "description")),
    publishedAt: field(cve.publishedAt, cve.publishedAtSource, claimsByRecord(records, "publishedAt")),
    severity: severityField(cve, advisories),
    cvssScore: field(cve.cvssScore, cve.cvssSource, baseScores),
    cvss: field(cvssView(cve.scores[0] ?? null), cve.cvssSource, scoresByAuthor(cve, cvssView)),
    cwes: field(cweIds, cve.cwes[0]?.sources[0], weaknessesByAuthor(records)),
    ssvc: singleSourceField(cve.ssvc, "adp"),
    kevDateAdded: singleSourceField(kev?.dateAdded, "kev"),
  };
}
