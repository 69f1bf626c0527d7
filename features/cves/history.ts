// Lists how a CVE has changed, by the store's own snapshots and by those that follow from the upstreams' archives.
import type { FieldChange } from "../../domain/common/diff.js";
import { compareText } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import type { CveSnapshot } from "../../domain/cve/history.js";
import { archivesOf, firstObservedAt } from "../history/archives.js";
import { CvePast, type UpstreamSnapshot } from "../history/cve-past.js";
import { describeRevision } from "../history/revisions.js";
import { describeCoverage, type ReadContext, requireLoaded } from "../status/coverage.js";
import { wireName } from "../wire/names.js";
import { parseDetails } from "./stored/document.js";
import { readDocument } from "./stored/read.js";

const AUDITED_SOURCES = ["cvelist", "nvd", "osv", "kev"];
const MONTHS_SHOWN = 24;

/** Only a snapshot from an archive has `revisions`. */
export type AnySnapshot = CveSnapshot & Partial<UpstreamSnapshot>;

/** Respells the value of a changed field for the API, if it names sources. */
function wireValue(field: string, value: unknown): unknown {
  if (field === "sources") return (value as string[]).map(wireName);
  return field === "cvssSource" && typeof value === "string" ? wireName(value) : value;
}

export function changeView({ field, from, to }: FieldChange): FieldChange {
  return { field, from: wireValue(field, from), to: wireValue(field, to) };
}

export function snapshotView({ changes, cvssSource, sources, revisions, ...snapshot }: AnySnapshot) {
  return {
    ...snapshot,
    cvssSource: cvssSource && wireName(cvssSource),
    sources: sources.map(wireName),
    changes: snapshot.changeType === "created" ? undefined : changes.map(changeView),
    basis: revisions ? "upstream_history" : "observed",
    revisions: revisions?.map((revision) => ({ source: wireName(revision.source), ...describeRevision(revision) })),
  };
}

/** Returns all of a CVE's snapshots, oldest first. */
export function allSnapshots(past: CvePast): AnySnapshot[] {
  const upstream = past.upstreamSnapshots();
  if (upstream.length === 0) return past.observed;
  return [...upstream, ...past.observed].sort((a, b) => compareText(a.timestamp, b.timestamp));
}

/** Reads a CVE's past. Throws if it has no snapshot and the CVE List is not loaded, since that proves nothing. */
export function readPast(context: ReadContext, id: string): { past: CvePast; snapshots: AnySnapshot[] } {
  requireLoaded(context, ...AUDITED_SOURCES);
  const past = new CvePast(context.generation, id);
  const snapshots = allSnapshots(past);
  if (snapshots.length === 0) requireLoaded(context, "cvelist");
  return { past, snapshots };
}

/** Says for each source how far back its history reaches. */
export function describeReach({ generation: { manifest } }: ReadContext) {
  const reachOf = (source: string) => ({
    observedSince: firstObservedAt(manifest, source),
    archives: archivesOf(manifest, source).map(({ name, url, from, through }) => ({ name, url, from, through })),
  });
  return Object.fromEntries(AUDITED_SOURCES.map((source) => [wireName(source), reachOf(source)]));
}

/** Returns a CVE's snapshots, oldest first: those of the last 24 months, or `all` of them. */
export function cveHistory(context: ReadContext, id: string, all: boolean) {
  const { past, snapshots } = readPast(context, id);
  const horizon = new Date(context.now);
  horizon.setUTCMonth(horizon.getUTCMonth() - MONTHS_SHOWN);
  const history = snapshots.filter(({ timestamp }) => all || timestamp >= iso(horizon.getTime())).map(snapshotView);
  const current = past.observed.at(-1);
  const document = readDocument(context.generation, id);
  return {
    cveId: id,
    currentState: current
      ? {
          id,
          severity: current.severity,
          cvssScore: current.cvssScore,
          state: current.state,
          publishedAt: document && parseDetails(document).canonical.publishedAt,
          hash: current.hash,
          sources: current.sources.map(wireName),
        }
      : null,
    history,
    totalChanges: history.length,
    olderSnapshots: snapshots.length - history.length,
    basis: history.some(({ revisions }) => revisions) ? "upstream_history" : "observed",
    reach: describeReach(context),
    coverage: describeCoverage(context, AUDITED_SOURCES),
  };
}
