// Answers from a CVE's snapshots: how it changed, and what was known about it on a date.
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

/** Respells the value of a changed field for the API, if it names sources. */
function wireValue(field: string, value: unknown): unknown {
  if (field === "sources") return (value as string[]).map(wireName);
  return field === "cvssSource" && typeof value === "string" ? wireName(value) : value;
}

function snapshotView({ changes, cvssSource, sources, ...snapshot }: CveSnapshot) {
  const translated = changes.map(({ field, from, to }) => ({
    field,
    from: wireValue(field, from),
    to: wireValue(field, to),
  }));
  return {
    ...snapshot,
    cvssSource: cvssSource && wireName(cvssSource),
    sources: sources.map(wireName),
    changes: snapshot.changeType === "created" ? undefined : translated,
  };
}

/** Reads a CVE's snapshots. Throws if there are none and the CVE List is not loaded, since that proves nothing. */
function readHistory(context: ReadContext, id: string): CveSnapshot[] {
  requireLoaded(context, ...AUDITED_SOURCES);
  const snapshots = readSnapshots(context.generation, id);
  if (snapshots.length === 0) requireLoaded(context, "cvelist");
  return snapshots;
}

/** Returns a CVE's snapshots, oldest first: those of the last 24 months, or `all` of them. */
export function cveHistory(context: ReadContext, id: string, all: boolean) {
  const snapshots = readHistory(context, id);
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

/** Returns a CVE as the store knew it on a date. `gaps` names the sources that had not been loaded by then. */
export function cveAt(context: ReadContext, id: string, targetDate: string) {
  const snapshots = readHistory(context, id);
  const gaps = ["cvelist", "nvd", "forge", "osv", "kev"]
    .filter((source) => !wasLoaded(context.generation.manifest, sourceOfProvider(source), targetDate))
    .map(wireName);
  const asked = { cveId: id, targetDate, totalSnapshots: snapshots.length, gaps };
  const snapshotThen = snapshots.findLast(observedBy(context.generation.manifest, targetDate));
  if (!snapshotThen) {
    const earliestKnown = snapshots[0]?.timestamp;
    const note = earliestKnown
      ? "The CVE was first observed after this date, which does not mean that it did not exist."
      : "The audit log has no snapshot of this CVE.";
    return { found: false, ...asked, snapshotDate: null, state: null, earliestKnown, note };
  }
  const evidence = gatherEvidence(context.generation, id, { generation: snapshotThen.generation });
  const cve = reconcile(evidence);
  const record = {
    canonical: cve && canonicalView(cve),
    primary: evidence.cvelist && primaryView(evidence.cvelist),
    kev: evidence.kev ?? undefined,
  };
  return { found: true, ...asked, snapshotDate: snapshotThen.timestamp, state: snapshotView(snapshotThen), record };
}
