import type { Availability } from "../../domain/cve/reconcile.js";

const FLAGS = {
  rejected: [
    "REJECTED",
    "Rejected",
    "The numbering authority rejected this id. Do not use it for remediation.",
    "high",
  ],
  withdrawn: [
    "WITHDRAWN",
    "Withdrawn",
    "The CVE List record is not stored, and every advisory that names this id was withdrawn.",
    "medium",
  ],
  partial: [
    "PARTIAL",
    "No CVE List record",
    "Other sources have data on this id, but its CVE List record is not stored.",
    "medium",
  ],
  awaiting_ingest: [
    "UNPUBLISHED",
    "Awaiting ingest",
    "The CVE Program has named this id, and its record is not stored yet.",
    "high",
  ],
  reserved: ["RESERVED", "Reserved", "The id is reserved, and its details are not published.", "high"],
  unallocated: ["UNKNOWN", "Not allocated", "No authority has allocated this id.", "high"],
} as const;

export interface CveStatus {
  type: string;
  label: string;
  note: string;
  confidence: string;
  nvdPresent: boolean;
}

/** What a client should be told about an id, or null for an ordinary published CVE. */
export function describeAvailability(
  availability: Availability | "unallocated",
  nvdPresent: boolean,
): CveStatus | null {
  if (availability === "published") return null;
  const [type, label, note, confidence] = FLAGS[availability];
  return { type, label, note, confidence, nvdPresent };
}

export const placeholderQuality = {
  score: 0,
  grade: "F",
  missingFields: ["description", "severity", "cvss", "published", "references", "affected"],
};
