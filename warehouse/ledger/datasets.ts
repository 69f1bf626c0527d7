// What is never derived again. A change to these columns is a change of the store's format.
import { defineTable } from "../tables/definition.js";

const WHEN = {
  generation: ["BIGINT", "The generation that recorded it"],
  observed_at: ["TIMESTAMP", "When it was observed"],
  backfilled: ["BOOLEAN", "The time was given with --as-of"],
} as const;

export const OBSERVATIONS = defineTable({
  name: "observations",
  version: 1,
  about: "Every version of every upstream record that was ever seen",
  columns: {
    source: ["VARCHAR", "The source's name"],
    kind: ["VARCHAR", "record, announced (named by a delta log) or quarantined"],
    id: ["VARCHAR", "The record's id at its source"],
    ...WHEN,
    hash: ["VARCHAR", "SHA-256 of the record's RFC 8785 form; null for a removal"],
    part: ["VARCHAR", "The ecosystem, year or feed that it came in"],
    via: ["VARCHAR", "copy or delta"],
    revision: ["VARCHAR", "The upstream's own stamp, where parts overlap"],
    note: ["VARCHAR", "Schema warnings, or the reason for quarantine"],
  },
  orderBy: "source, kind, id, generation",
});

export const CHANGES = defineTable({
  name: "changes",
  version: 1,
  about: "What each generation changed, numbered without gaps",
  columns: {
    seq: ["BIGINT", "Counts up from 1"],
    ...WHEN,
    kind: ["VARCHAR", "What happened, such as cve_rescored or kev_added"],
    id: ["VARCHAR", "The CVE, advisory or EPSS day"],
    severity: ["VARCHAR", "Its severity afterwards"],
    detail: ["JSON", "Values that depend on the kind"],
  },
  orderBy: "seq",
});

export const AUDIT = defineTable({
  name: "cve_audit",
  version: 1,
  about: "Every snapshot of every CVE; each month is also a view cve_audit_YYYY_MM",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    ...WHEN,
    change_type: ["VARCHAR", "created, updated or severity_changed"],
    hash: ["VARCHAR", "SHA-256 of the tracked fields"],
    state: ["VARCHAR", "The record's state then"],
    availability: ["VARCHAR", "Its availability then"],
    severity: ["VARCHAR", "Its severity then"],
    cvss_score: ["DOUBLE", "Its score then"],
    cvss_version: ["VARCHAR", "That score's CVSS version"],
    cvss_source: ["VARCHAR", "That score's author"],
    kev_listed: ["BOOLEAN", "KEV was known to list it"],
    sources: ["VARCHAR[]", "The sources that had data"],
    changes: ["JSON", "The fields that differ from the snapshot before"],
  },
  orderBy: "cve_id, generation",
});

export function auditBucket(timestamp: string): typeof AUDIT {
  return { ...AUDIT, name: `${AUDIT.name}_${timestamp.slice(0, 4)}_${timestamp.slice(5, 7)}` };
}

export function isAuditBucket(dataset: string): boolean {
  return /^cve_audit_\d{4}_\d\d$/.test(dataset);
}

/** One file a day, labelled with its date. A corrected day is a further file, and the last one counts. */
export const EPSS = defineTable({
  name: "epss",
  wholeFiles: "series",
  version: 1,
  about: "EPSS scores for every stored day; a CVE without a row has no score, not a score of zero",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    score_date: ["DATE", "The day that FIRST scored"],
    epss: ["DOUBLE", "Probability of exploitation in the next 30 days"],
    percentile: ["DOUBLE", "Its rank among all scored CVEs"],
  },
  orderBy: "cve_id",
});
