import type { Availability } from "../../domain/cve/reconcile.js";

const STATUSES = {
  rejected: {
    type: "REJECTED",
    label: "Rejected",
    note: "The numbering authority rejected this id. Do not use it for remediation.",
    confidence: "high",
  },
  withdrawn: {
    type: "WITHDRAWN",
    label: "Withdrawn",
    note: "The CVE List record is not stored, and every advisory that names this id was withdrawn.",
    confidence: "medium",
  },
  partial: {
    type: "PARTIAL",
    label: "No CVE List record",
    note: "Other sources have data on this id, but its CVE List record is not stored.",
    confidence: "medium",
  },
  awaiting_ingest: {
    type: "UNPUBLISHED",
    label: "Awaiting ingest",
    note: "The CVE Program has named this id, and its record is not stored yet.",
    confidence: "high",
  },
  reserved: {
    type: "RESERVED",
    label: "Reserved",
    note: "The id is reserved, and its details are not published.",
    confidence: "high",
  },
  unallocated: {
    type: "UNKNOWN",
    label: "Not allocated",
    note: "No authority has allocated this id.",
    confidence: "high",
  },
} as const;

export interface CveStatus {
  type: string;
  label: string;
  note: string;
  confidence: string;
  nvdPresent: boolean;
}

/** Returns what a client should be told about an id, or null for an ordinary published CVE. */
export function describeAvailability(
  availability: Availability | "unallocated",
  nvdPresent: boolean,
): CveStatus | null {
  if (availability === "published") return null;
  return { ...STATUSES[availability], nvdPresent };
}

/** The quality that a look-up reports for an id whose record is not published or not stored yet. */
export const placeholderQuality = {
  score: 0,
  grade: "F",
  missingFields: ["description", "severity", "cvss", "published", "references", "affected"],
};
