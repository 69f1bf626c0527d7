// The kinds of event in the `changes` log, and the rules that raise them for CVEs and advisories.
import { advisorySeverity } from "../claims/advisory.js";
import type { Advisory } from "../claims/claims.js";
import type { Severity } from "../claims/severity.js";
import type { CveSnapshot, Headline } from "../cve/history.js";

export const CHANGE_KINDS = [
  "cve_added",
  "cve_published",
  "cve_rejected",
  "cve_rescored",
  "cve_updated",
  "kev_added",
  "kev_removed",
  "epss_day",
  "epss_jump",
  "fix_stated",
  "advisory_added",
  "advisory_updated",
  "advisory_withdrawn",
  "issue_opened",
  "issue_closed",
  "pkgset_verdict",
] as const;

export interface Change {
  kind: string;
  id: string;
  severity: Severity | null;
  detail: object;
}

/** A rise of the EPSS probability by this much is reported. */
export const EPSS_JUMP = 0.1;

/**
 * Returns the events of a new snapshot. With `quiet`, an update counts only if the state, score or KEV status changed.
 */
export function cveChanges(id: string, before: Headline | undefined, after: CveSnapshot, quiet = false): Change[] {
  const changes: Change[] = [];
  const add = (kind: string, detail: object): number => changes.push({ kind, id, severity: after.severity, detail });
  const rating = ({ severity, cvssScore }: Headline): object => ({ severity, cvssScore });
  if (!before) add("cve_added", { state: after.state, ...rating(after) });
  if (after.state !== before?.state) {
    if (after.state === "PUBLISHED") add("cve_published", { from: before?.state ?? null });
    if (after.state === "REJECTED") add("cve_rejected", { from: before?.state ?? null });
  }
  if (before && (before.severity !== after.severity || before.cvssScore !== after.cvssScore)) {
    add("cve_rescored", { from: rating(before), to: rating(after) });
  }
  if (after.kevListed !== (before?.kevListed ?? false)) add(after.kevListed ? "kev_added" : "kev_removed", {});
  if (before && (!quiet || changes.length > 0)) add("cve_updated", { fields: after.changes.map(({ field }) => field) });
  return changes;
}

function kindOfAdvisoryChange(before: Advisory | null, after: Advisory): string {
  const isActive = after.withdrawnAt === null;
  if (before && (before.withdrawnAt === null) === isActive) return "advisory_updated";
  return isActive ? "advisory_added" : "advisory_withdrawn";
}

/** Returns the event for a new version of an advisory. One that is no longer withdrawn counts as added. */
export function advisoryChange(before: Advisory | null, after: Advisory): Change {
  return { kind: kindOfAdvisoryChange(before, after), id: after.id, severity: advisorySeverity(after), detail: {} };
}
