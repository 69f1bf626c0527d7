// The vocabulary of the `changes` log.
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

/** A rise of the probability by this much is news. */
export const EPSS_JUMP = 0.1;

/** The events of a new snapshot. A `quiet` one raises them only for a change of state, score or KEV status. */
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

export function advisoryChange(before: Advisory | null, after: Advisory): Change {
  const stood = before?.withdrawnAt === null;
  const stands = after.withdrawnAt === null;
  const kind =
    stands && !stood ? "advisory_added" : !stands && (stood || !before) ? "advisory_withdrawn" : "advisory_updated";
  return { kind, id: after.id, severity: advisorySeverity(after), detail: {} };
}
