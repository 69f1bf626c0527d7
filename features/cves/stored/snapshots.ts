// Reads and writes CVE snapshots. Each is stored twice: in the permanent audit table, and by CVE in the history pack.
import type { CveSnapshot } from "../../../domain/cve/history.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { isoText } from "../../../warehouse/sql/database.js";
import { type AUDIT, HISTORY } from "./datasets.js";

/** Reads a CVE's snapshots, oldest first. */
export function readSnapshots(generation: Generation, id: string): CveSnapshot[] {
  return (generation.pack(HISTORY).json(id) as CveSnapshot[] | null) ?? [];
}

export function auditRow(id: string, snapshot: CveSnapshot): Record<keyof typeof AUDIT.columns, unknown> {
  return {
    cve_id: id,
    generation: snapshot.generation,
    observed_at: snapshot.timestamp,
    backfilled: snapshot.backfilled,
    change_type: snapshot.changeType,
    hash: snapshot.hash,
    state: snapshot.state,
    availability: snapshot.availability,
    severity: snapshot.severity,
    cvss_score: snapshot.cvssScore,
    cvss_version: snapshot.cvssVersion,
    cvss_source: snapshot.cvssSource,
    kev_listed: snapshot.kevListed,
    sources: snapshot.sources,
    changes: snapshot.changes,
  };
}

/** The inverse of `auditRow`: a SQL expression that gives the snapshot as JSON. */
export const SNAPSHOT_OF_AUDIT_ROW = `to_json({
  generation: generation, timestamp: ${isoText("observed_at")}, backfilled: backfilled, state: state,
  availability: availability, severity: severity, cvssScore: cvss_score, cvssVersion: cvss_version,
  cvssSource: cvss_source, kevListed: kev_listed, sources: sources, hash: hash,
  changeType: change_type, changes: changes})::VARCHAR`;
