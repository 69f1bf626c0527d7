import { sourceOfProvider } from "../../domain/claims/providers.js";
import { iso } from "../../domain/common/time.js";
import type { CveSnapshot } from "../../domain/cve/history.js";
import { reconcile } from "../../domain/cve/reconcile.js";
import { observedBy } from "../../warehouse/ledger/clock.js";
import { describeCoverage, type ReadContext, requireLoaded, wasLoaded } from "../status/coverage.js";
import { canonicalView, primaryView } from "../wire/cve.js";
import { wireName } from "../wire/names.js";
import { parseDetails } from "./stored/document.js";
import { gatherEvidence } from "./stored/evidence.js";
import { readDocument } from "./stored/read.js";
import { readSnapshots } from "./stored/snapshots.js";

const AUDITED_SOURCES = ["cvelist", "nvd", "osv", "kev"];
const MONTHS_SHOWN = 24;

function snapshotView({ changes, cvssSource, sources, ...snapshot }: CveSnapshot) {
  const translated = changes.map(({ field, from, to }) => {
    const wire = (value: unknown): unknown =>
      field === "sources"
        ? (value as string[]).map(wireName)
        : field === "cvssSource" && typeof value === "string"
          ? wireName(value)
          : value;
    return { field, from: wire(from), to: wire(to) };
  });
  return {
    ...snapshot,
    cvssSource: cvssSource && wireName(cvssSource),
    sources: sources.map(wireName),
    changes: snapshot.changeType === "created" ? undefined : translated,
  };
}

/** An empty history is an answer only once the CVE List has been read. */
function auditOf(context: ReadContext, id: string): CveSnapshot[] {
  requireLoaded(context, ...AUDITED_SOURCES);
  const snapshots = readSnapshots(context.generation, id);
  if (snapshots.length === 0) requireLoaded(context, "cvelist");
  return snapshots;
}

/** Oldest first. */
export function cveHistory(context: ReadContext, id: string, all: boolean) {
  const snapshots = auditOf(context, id);
  const horizon = new Date(context.now);
  horizon.setUTCMonth(horizon.getUTCMonth() - MONTHS_SHOWN);
  const history = snapshots.filter(({ timestamp }) => all || timestamp >= iso(horizon.getTime())).map(snapshotView);
  const current = snapshots.at(-1);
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
    coverage: describeCoverage(context, AUDITED_SOURCES),
  };
}

export function cveAt(context: ReadContext, id: string, targetDate: string) {
  const snapshots = auditOf(context, id);
  const gaps = ["cvelist", "nvd", "forge", "osv", "kev"]
    .filter((source) => !wasLoaded(context.generation.manifest, sourceOfProvider(source), targetDate))
    .map(wireName);
  const asked = { cveId: id, targetDate, totalSnapshots: snapshots.length, gaps };
  const then = snapshots.findLast(observedBy(context.generation.manifest, targetDate));
  if (!then) {
    const earliestKnown = snapshots[0]?.timestamp;
    const note = earliestKnown
      ? "The CVE was first observed after this date, which does not mean that it did not exist."
      : "The audit log has no snapshot of this CVE.";
    return { found: false, ...asked, snapshotDate: null, state: null, earliestKnown, note };
  }
  const evidence = gatherEvidence(context.generation, id, { generation: then.generation });
  const cve = reconcile(evidence);
  const record = {
    canonical: cve && canonicalView(cve),
    primary: evidence.cvelist && primaryView(evidence.cvelist),
    kev: evidence.kev ?? undefined,
  };
  return { found: true, ...asked, snapshotDate: then.timestamp, state: snapshotView(then), record };
}
