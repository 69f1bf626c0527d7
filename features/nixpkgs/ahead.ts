// Lists the recent CVEs that have Nixpkgs candidates, and how far ahead of the security tracker each was mapped.
import { GITHUB } from "../../domain/claims/providers.js";
import { NotBuilt } from "../../domain/common/errors.js";
import { sum } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { DAY, HOUR, iso } from "../../domain/common/time.js";
import type { Evidence } from "../../domain/cve/evidence.js";
import { reconcile } from "../../domain/cve/reconcile.js";
import { byConcern, CANDIDATE_NOTE, isInRange, type Mapping } from "../../domain/nixpkgs/packages.js";
import { gatherEvidence } from "../cves/stored/evidence.js";
import { readFacts } from "../cves/stored/read.js";
import {
  describeCoverage,
  lastCheckedAt,
  type ReadContext,
  requireLoaded,
  sourceCondition,
} from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { trackedCves } from "./issues.js";
import { isMapDue, mapCursor, type MapCursor, readMapping } from "./mapping/state.js";

export interface AheadRequest {
  tracked: string;
  inRange: boolean;
  since: string | null;
  limit: number;
  offset: number;
}

const WINDOW_DAYS = 30;
const MAX_CANDIDATES = 12;
export const MAX_AHEAD = 400;
export const IN_RANGE = "verdict = 'in_affected_range' AND patched IS NULL";

export function requireMapped(context: ReadContext): MapCursor {
  const cursor = mapCursor(context.generation.manifest);
  if (cursor && sourceCondition(context, "cvelist").loaded) return cursor;
  throw new NotBuilt(
    'No CVE has been mapped to Nixpkgs yet, which needs the sources cvelist and pkgset. This does not mean "nothing new".',
  );
}

export function flatCandidates({ candidates }: Mapping) {
  return candidates
    .flatMap(({ identity, derivedFrom, channels }) => channels.map((row) => ({ identity, derivedFrom, ...row })))
    .sort(byConcern);
}

/** Returns when the flaw became public, by a GitHub advisory that the record references, or else by the CNA's date. */
function publicAdvisoryOf({ cvelist, mentions }: Evidence) {
  const referenced = mentions.find(
    ({ advisory: { provider, id, publishedAt } }) =>
      provider === GITHUB && publishedAt !== null && cvelist?.references.some(({ url }) => url.includes(id)),
  );
  if (referenced) return { id: referenced.advisory.id, publishedAt: referenced.advisory.publishedAt, source: "forge" };
  return cvelist?.publicAt ? { id: null, publishedAt: cvelist.publicAt, source: wireName("cna") } : null;
}

function readAheadEntry({ generation }: ReadContext, id: string, trackerCheckedAt: string | null) {
  const evidence = gatherEvidence(generation, id);
  const cve = reconcile(evidence);
  const mapping = readMapping(generation, id);
  if (!cve || !mapping) return [];
  const rows = flatCandidates(mapping);
  const [issue] = (readFacts(generation, id)?.issues ?? []).toSorted((a, b) => a.number - b.number);
  const lead =
    issue?.createdAt && mapping.mappedAt
      ? (Date.parse(issue.createdAt) - Date.parse(mapping.mappedAt)) / HOUR
      : undefined;
  return {
    cveId: id,
    publishedAt: cve.publishedAt,
    publishedAtSource: cve.publishedAtSource && wireName(cve.publishedAtSource),
    publicAdvisory: publicAdvisoryOf(evidence),
    mappedAt: mapping.mappedAt,
    severity: cve.severity,
    summary: cve.title ?? shorten(cve.description ?? "", 200),
    candidates: rows.slice(0, MAX_CANDIDATES),
    candidateCount: rows.length,
    candidatesTruncated: rows.length > MAX_CANDIDATES,
    nameOnlySkipped: mapping.nameOnlySkipped,
    inAffectedRange: rows.some(isInRange),
    tracker: issue ?? null,
    trackerCheckedAt: trackerCheckedAt ?? undefined,
    leadHours: lead && Math.round(lead * 10) / 10,
  };
}

/** Says how complete the list is. `mapped` counts the CVEs of the period, and `kept` those that have a candidate. */
function describeAheadCoverage(context: ReadContext, updatedAt: string, mapped: number, kept: number) {
  const { generation } = context;
  const pending = isMapDue(generation.manifest);
  const outdated = ["cvelist", "pkgset"].filter((source) => sourceCondition(context, source).state !== "ok");
  const outdatedNote = outdated.length > 0 ? ` The data of ${outdated.join(" and ")} is not current.` : "";
  return {
    queue: {
      pending: pending ? null : 0,
      complete: !pending,
      oldestQueuedAt: pending ? updatedAt : null,
      observedAt: generation.manifest.createdAt,
      atRisk: 0,
      note: "atRisk is always 0: a CVE stays due until it is mapped, so none can expire.",
    },
    processing: {
      mapped,
      kept,
      notMapped: mapped - kept,
      failed: 0,
      note: "failed is always 0: a run maps all of its CVEs or is retried whole, and until then the queue is not complete.",
    },
    retentionDays: WINDOW_DAYS,
    maxListedEntries: MAX_AHEAD,
    exhaustive: false,
    warning: `${CANDIDATE_NOTE} A CVE whose project could not be identified is not listed.${outdatedNote}`,
    sources: describeCoverage(context, ["cvelist", "pkgset", "tracker"]),
  };
}

export async function readAheadList(context: ReadContext, request: AheadRequest) {
  const { tracked, inRange, limit, offset } = request;
  const { at: updatedAt } = requireMapped(context);
  if (tracked !== "all") requireLoaded(context, "tracker");
  const { generation, now } = context;
  const since = request.since ?? iso(now - WINDOW_DAYS * DAY);
  const rows = await generation.query<{ id: string; listed: boolean; concerning: boolean | null }>(
    `SELECT id, cve_id IS NOT NULL AS listed, concerning FROM cves LEFT JOIN (SELECT cve_id, bool_or(${IN_RANGE}) AS concerning FROM pkgset_mappings GROUP BY 1) ON id = cve_id
     WHERE published_at >= $1::TIMESTAMP AND availability <> 'rejected' ORDER BY published_at DESC, id DESC`,
    [since],
  );
  const kept = rows.filter(({ listed }) => listed);
  const wanted = kept.filter(
    ({ id, concerning }) =>
      (!inRange || concerning) && (tracked === "all" || trackedCves(generation).has(id) === (tracked === "yes")),
  );
  const trackerListedAt = sourceCondition(context, "tracker").loaded
    ? lastCheckedAt(generation.manifest, "tracker")
    : null;
  const entries = wanted
    .slice(offset, offset + limit)
    .flatMap(({ id }) => readAheadEntry(context, id, trackerListedAt));
  const count = (test: (entry: (typeof entries)[number]) => boolean): number => entries.filter(test).length;
  const ifTracked = (value: number): number | null => (trackerListedAt === null ? null : value);
  return {
    entries,
    counts: {
      listed: entries.length,
      untracked: ifTracked(count(({ tracker }) => tracker === null)),
      inAffectedRange: count(({ inAffectedRange }) => inAffectedRange),
      trackedLater: ifTracked(count(({ leadHours = -1 }) => leadHours >= 0)),
      trackedFirst: ifTracked(count(({ leadHours = 0 }) => leadHours < 0)),
    },
    nameOnlySkipped: sum(entries.map(({ nameOnlySkipped }) => nameOnlySkipped)),
    total: wanted.length,
    offset,
    since,
    updatedAt,
    trackerReadAt: trackerListedAt,
    trackerListedAt,
    coverage: describeAheadCoverage(context, updatedAt, rows.length, kept.length),
    method:
      "An attribute is listed when a CPE, repository, site, vendor, tracker issue or another CVE corroborates its name. Each channel's version is then compared with the record's ranges.",
  };
}
