// The ledger: what each source said, and when. Everything else is derived from it. A change to the columns of a
// permanent table is a change of the store's format.
import { definePack, defineTable } from "../datasets/dataset.js";
import type { SqlView } from "../datasets/schema.js";
import { RECORD_DICTIONARY } from "../../sources/dictionary.js";

/** The columns that say when a row was recorded. */
export const RECORDED_WHEN = {
  generation: ["BIGINT", "The generation that recorded it"],
  observed_at: ["TIMESTAMP", "When it was observed"],
  backfilled: ["BOOLEAN", "The time was given with --as-of"],
} as const;

export const OBSERVATIONS = defineTable({
  name: "observations",
  version: 1,
  confidential: "own_keys",
  permanent: true,
  about: "Every version of every upstream record that was ever seen",
  columns: {
    source: ["VARCHAR", "The source's name"],
    kind: ["VARCHAR", "record, announced (named by a delta log) or quarantined"],
    id: ["VARCHAR", "The record's id at its source"],
    ...RECORDED_WHEN,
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
  permanent: true,
  about: "What each generation changed, numbered without gaps",
  columns: {
    seq: ["BIGINT", "Counts up from 1"],
    ...RECORDED_WHEN,
    kind: ["VARCHAR", "What happened, such as cve_rescored or kev_added"],
    id: ["VARCHAR", "The CVE, advisory or EPSS day"],
    severity: ["VARCHAR", "Its severity afterwards"],
    detail: ["JSON", "Values that depend on the kind"],
  },
  orderBy: "seq",
});

/** Every version of every record, as RFC 8785 JSON, by its SHA-256. */
export const RECORDS = definePack({
  name: "records",
  version: 1,
  confidential: "own_keys",
  permanent: true,
  dictionary: RECORD_DICTIONARY,
});

/** The observations again, as each record's versions by its address. */
export const TIMELINES = definePack({ name: "timelines", version: 1, confidential: "own_keys" });

/** The inputs of a dataset that is built from records. */
export const LEDGER = [RECORDS, TIMELINES];

export const QUARANTINE_VIEW: SqlView = {
  name: "quarantine",
  about: "The records whose newest version could not be read",
  query: `SELECT source, part, id, observed_at, note AS reason, hash FROM observations
      WHERE kind = 'quarantined' QUALIFY generation = max(generation) OVER (PARTITION BY source, id) AND hash IS NOT NULL`,
  columns: {
    source: ["VARCHAR", "The source's name"],
    part: ["VARCHAR", "The part that it came in"],
    id: ["VARCHAR", "Its id, or its place"],
    observed_at: ["TIMESTAMP", "When it was met"],
    reason: ["VARCHAR", "Why it could not be read"],
    hash: ["VARCHAR", "Of its stored bytes"],
  },
};
