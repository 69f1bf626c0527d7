import type { Evidence } from "../../../domain/cve/evidence.js";
import { reconcile } from "../../../domain/cve/reconcile.js";
import { NotBuilt } from "../../../domain/errors.js";
import { sum } from "../../../domain/lists.js";
import { byConcern, CANDIDATE_NOTE, isInRange, type Mapping } from "../../../domain/pkgset/packages.js";
import { shorten } from "../../../domain/text.js";
import { DAY, HOUR, iso } from "../../../domain/time.js";
import { recordKey } from "../../../domain/wire-names.js";
import { factsOfCve } from "../../cve-facts.js";
import { gatherEvidence } from "../../evidence.js";
import { trackedCves } from "../../issues.js";
import { isMapDue, mapCursorOf, mappingOf, type MapCursor } from "../../pkgset/state.js";
import { conditionOf, coverageOf, lastCheckOf, requireLoaded, type View } from "../coverage.js";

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

export function requireMapped(view: View): MapCursor {
  const cursor = mapCursorOf(view.snapshot.manifest);
  if (cursor && conditionOf(view, "cvelist").loaded) return cursor;
  throw new NotBuilt(
    'No CVE has been mapped to Nixpkgs yet, which needs the sources cvelist and pkgset. This does not mean "nothing new".',
  );
}

export function flatCandidates({ candidates }: Mapping) {
  return candidates
    .flatMap(({ identity, derivedFrom, channels }) => channels.map((row) => ({ identity, derivedFrom, ...row })))
    .sort(byConcern);
}

function publicAdvisoryOf({ cvelist, mentions }: Evidence) {
  const referenced = mentions.find(
    ({ advisory: { source, id, publishedAt } }) =>
      source === "forge" && publishedAt !== null && cvelist?.references.some(({ url }) => url.includes(id)),
  );
  if (referenced) return { id: referenced.advisory.id, publishedAt: referenced.advisory.publishedAt, source: "forge" };
  return cvelist?.publicAt ? { id: null, publishedAt: cvelist.publicAt, source: recordKey("cna") } : null;
}

function aheadEntry({ snapshot }: View, id: string, trackerCheckedAt: string | null) {
  const evidence = gatherEvidence(snapshot, id);
  const [cve, mapping] = [reconcile(evidence), mappingOf(snapshot, id)];
  if (!cve || !mapping) return [];
  const rows = flatCandidates(mapping);
  const [issue] = (factsOfCve(snapshot, id)?.issues ?? []).toSorted((a, b) => a.number - b.number);
  const lead =
    issue?.createdAt && mapping.mappedAt
      ? (Date.parse(issue.createdAt) - Date.parse(mapping.mappedAt)) / HOUR
      : undefined;
  return {
    cveId: id,
    publishedAt: cve.publishedAt,
    publishedAtSource: cve.publishedAtSource && recordKey(cve.publishedAtSource),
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

export async function aheadList(view: View, { tracked, inRange, since: asked, limit, offset }: AheadRequest) {
  const { at: updatedAt } = requireMapped(view);
  if (tracked !== "all") requireLoaded(view, "tracker");
  const { snapshot, now } = view;
  const since = asked ?? iso(now - WINDOW_DAYS * DAY);
  const rows = await (
    await snapshot.database()
  ).rows<{ id: string; listed: boolean; concerning: boolean | null }>(
    `SELECT id, cve_id IS NOT NULL AS listed, concerning FROM cves LEFT JOIN (SELECT cve_id, bool_or(${IN_RANGE}) AS concerning FROM pkgset_mappings GROUP BY 1) ON id = cve_id
     WHERE published_at >= $1::TIMESTAMP AND availability <> 'rejected' ORDER BY published_at DESC, id DESC`,
    [since],
  );
  const kept = rows.filter(({ listed }) => listed);
  const wanted = kept.filter(
    ({ id, concerning }) =>
      (!inRange || concerning) && (tracked === "all" || trackedCves(snapshot).has(id) === (tracked === "yes")),
  );
  const trackerListedAt = conditionOf(view, "tracker").loaded ? lastCheckOf(snapshot.manifest, "tracker") : null;
  const entries = wanted.slice(offset, offset + limit).flatMap(({ id }) => aheadEntry(view, id, trackerListedAt));
  const count = (test: (entry: (typeof entries)[number]) => boolean): number => entries.filter(test).length;
  const ifTracked = (value: number): number | null => (trackerListedAt === null ? null : value);
  const pending = isMapDue(snapshot.manifest);
  const behind = ["cvelist", "pkgset"].filter((source) => conditionOf(view, source).state !== "ok");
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
    coverage: {
      queue: {
        pending: pending ? null : 0,
        complete: !pending,
        oldestQueuedAt: pending ? updatedAt : null,
        observedAt: snapshot.manifest.createdAt,
        atRisk: 0,
        note: "atRisk is always 0: a CVE stays due until it is mapped, so none can expire.",
      },
      processing: {
        mapped: rows.length,
        kept: kept.length,
        notMapped: rows.length - kept.length,
        failed: 0,
        note: "failed is always 0: a run maps all of its CVEs or is retried whole, and until then the queue is not complete.",
      },
      retentionDays: WINDOW_DAYS,
      maxListedEntries: MAX_AHEAD,
      exhaustive: false,
      warning: `${CANDIDATE_NOTE} A CVE whose project could not be identified is not listed.${behind.length > 0 ? ` The data of ${behind.join(" and ")} is not current.` : ""}`,
      sources: coverageOf(view, ["cvelist", "pkgset", "tracker"]),
    },
    method:
      "An attribute is listed when a CPE, repository, site, vendor, tracker issue or another CVE corroborates its name. Each channel's version is then compared with the record's ranges.",
  };
}
