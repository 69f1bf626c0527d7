import { advisorySeverity } from "../../domain/claims/advisory.js";
import type { VulnerabilityClaim } from "../../domain/claims/claims.js";
import { AUTHORS, bestScore } from "../../domain/claims/cvss.js";
import { recordPage } from "../../domain/claims/ids.js";
import { diffPaths, type FieldChange } from "../../domain/common/diff.js";
import { isPresent, sortedSet } from "../../domain/common/lists.js";
import { describesCve } from "../../domain/cve/evidence.js";
import { reconcile, type ReconciledCve } from "../../domain/cve/reconcile.js";
import { sourceNamed } from "../../sources/registry.js";
import { readLinks } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { addressKey, parseAddress } from "../../warehouse/ledger/address.js";
import { readRecord, readTimeline } from "../../warehouse/ledger/records.js";
import { advisoryAddress, isAdvisoryAddress, readAdvisory } from "../packages/stored/read.js";
import { describeCoverage, type ReadContext } from "../status/coverage.js";
import { cvssView } from "../wire/cve.js";
import { wireName } from "../wire/names.js";
import { coverageGaps, CVE_SOURCES, type StoredCve } from "./lookup.js";
import { FILED_BY_CVE, gatherEvidence, type StoredEvidence } from "./stored/evidence.js";

const MAX_RECORDS = 50;
const MAX_VERSIONS = 25;
const MAX_CHANGES = 100;

export function cveProvenance(context: ReadContext, stored: StoredCve) {
  const { generation } = context;
  const { id } = stored;
  const evidence = gatherEvidence(generation, id);
  const cve = reconcile(evidence);
  const filed = FILED_BY_CVE.map((source) => addressKey({ source, kind: "record", id }));
  const closestFirst = evidence.mentions.map(({ advisory }) => advisoryAddress(advisory));
  const keys = [
    ...new Set([...filed, ...closestFirst, ...readLinks(generation, "cve", id).filter(isAdvisoryAddress)]),
  ].filter((key) => readTimeline(generation, key).length > 0);
  return {
    cveId: id,
    availability: stored.availability,
    fields: cve ? fieldsOf(cve, evidence) : {},
    sources: keys.slice(0, MAX_RECORDS).map((key) => recordHistory(generation, key, evidence)),
    totalSources: keys.length,
    epss: stored.epss,
    gaps: coverageGaps(context, stored),
    coverage: describeCoverage(context, CVE_SOURCES),
  };
}

/** For each reconciled field: the value, whose it is, and what everyone said. */
function fieldsOf(cve: ReconciledCve, { cvelist, nvd, kev, mentions }: StoredEvidence) {
  const advisories = mentions
    .filter((mention) => describesCve(mention) && mention.advisory.withdrawnAt === null)
    .map(({ advisory }) => advisory);
  const records: [string, VulnerabilityClaim | null][] = [
    ["cvelist", cvelist],
    ["nvd", nvd],
    ...advisories.map((advisory): [string, VulnerabilityClaim] => [advisory.provider, advisory]),
  ];
  const said = (pick: (claim: VulnerabilityClaim) => unknown) =>
    records.flatMap(([source, claim]) =>
      claim && isPresent(pick(claim)) ? [{ source: wireName(source), recordId: claim.id, value: pick(claim) }] : [],
    );
  const field = <Claims>(value: unknown, source: string | null | undefined, claims: Claims) => ({
    value,
    source: source ? wireName(source) : null,
    claims,
  });
  const scores = AUTHORS.map((author) => bestScore(cve.scores.filter((score) => score.author === author))).filter(
    isPresent,
  );
  const byAuthor = (pick: (score: (typeof scores)[number]) => unknown) =>
    scores.map((score) => ({ source: wireName(score.author), seenIn: wireName(score.seenIn), value: pick(score) }));
  const rated = cve.cvssSource
    ? undefined
    : advisories.find((advisory) => advisorySeverity(advisory) === cve.severity && advisory.rating);
  const weaknesses = records.flatMap(([, claim]) => claim?.weaknesses ?? []);
  const classified = AUTHORS.map((author) => ({
    source: wireName(author),
    value: sortedSet(weaknesses.filter((weakness) => weakness.author === author).map(({ id }) => id)),
  })).filter(({ value }) => value.length > 0);
  const single = (value: unknown, source: string) =>
    field(value ?? null, value ? source : null, value ? [{ source: wireName(source), value }] : []);
  return {
    state: cvelist ? single(cve.state, "cvelist") : single(nvd?.status === "Rejected" ? cve.state : null, "nvd"),
    description: field(
      cve.description,
      cve.descriptionSource,
      said(({ description }) => description),
    ),
    publishedAt: field(
      cve.publishedAt,
      cve.publishedAtSource,
      said(({ publishedAt }) => publishedAt),
    ),
    severity: field(
      cve.severity,
      cve.cvssSource ?? rated?.provider,
      rated ? [{ source: rated.provider, value: rated.rating }] : byAuthor(({ severity }) => severity),
    ),
    cvssScore: field(
      cve.cvssScore,
      cve.cvssSource,
      byAuthor(({ score }) => score),
    ),
    cvss: field(cvssView(cve.scores[0] ?? null), cve.cvssSource, byAuthor(cvssView)),
    cwes: field(
      cve.cwes.map(({ id }) => id),
      cve.cwes[0]?.sources[0],
      classified,
    ),
    ssvc: single(cve.ssvc, "adp"),
    kevDateAdded: single(kev?.dateAdded, "kev"),
  };
}

/** One record's versions, oldest first, each with the paths in the raw record that it changed. */
function recordHistory(generation: Generation, key: string, evidence: StoredEvidence) {
  const { source, id } = parseAddress(key);
  const timeline = readTimeline(generation, key);
  const hash = timeline.at(-1)?.hash ?? null;
  const carrier = isAdvisoryAddress(key) && hash ? readAdvisory(generation, key, hash).provider : source;
  const shown = timeline.slice(-MAX_VERSIONS);
  const contents = timeline
    .slice(-MAX_VERSIONS - 1)
    .map((version) => version.hash && readRecord(generation, version.hash));
  const versions = shown.map(({ timestamp, generation, backfilled, hash }, index) => {
    const [before, after] = [
      contents[contents.length - shown.length + index - 1],
      contents[contents.length - shown.length + index],
    ];
    const changes: FieldChange[] = before && after ? diffPaths(before, after) : [];
    const change = !after ? "removed" : before ? "updated" : "created";
    return {
      observedAt: timestamp,
      generation,
      backfilled,
      hash,
      change,
      changes: changes.slice(0, MAX_CHANGES),
      totalChanges: changes.length,
    };
  });
  const { licence, credit } = sourceNamed(source).about;
  const relation = isAdvisoryAddress(key)
    ? (evidence.mentions.find(({ advisory }) => advisoryAddress(advisory) === key)?.relation ?? "former")
    : "self";
  return {
    source: wireName(carrier),
    recordId: id,
    relation,
    url: recordPage(carrier, id),
    hash,
    firstObservedAt: timeline[0]?.timestamp,
    lastChangedAt: timeline.at(-1)?.timestamp,
    licence,
    credit,
    versions,
    totalVersions: timeline.length,
  };
}
