// The request that starts an ingest, and the report that it ends with. Both are stored in workflow histories.

import type { Choice } from "./choice.js";

export interface Origin {
  /** A directory or URL laid out as a mirror, or null for the live upstreams. */
  mirror: string | null;
  offline: boolean;
  /** Upstream addresses that differ from the defaults, by setting name. */
  urls: Record<string, string>;
  /** The URLs of the operator's files, by setting name. */
  files?: Record<string, string>;
}

export interface IngestRequest {
  /** The prefix of every workflow id, so that several stores can share a Temporal namespace. */
  store: string;
  sources: string[];
  origin: Origin;
  /** Records the observations at this past time, as backfilled. */
  asOf?: string;
  /** The time to use in place of the clock. */
  now?: string;
  allowShrink?: boolean;
  /** Reads full copies even where they are not due or seem unchanged. */
  full?: boolean;
  /** Marks the store as holding the bundled sample. */
  sample?: boolean;
  /** From the live upstreams, reads only this CVE's records. */
  only?: string;
  /** Recomputes the statistics afterwards, instead of leaving that to their Schedule. */
  recompute?: boolean;
  /** The ecosystems to load. The default is all. */
  ecosystems?: Choice;
  /** The sources that the operator has left out, so that answers can say so. */
  leftOut?: string[];
  /** Set by the workflow for each of its passes. A part that was never loaded, and is in a later wave, waits. */
  wave?: number;
}

/**
 * A large first load is published in waves, so that the store is of use early. The first has what most people need at
 * once, and the last has the few parts that are most of the bytes.
 */
export type Wave = 1 | 2 | 3;

/** The part that a single CVE is read in. It has no cursor and no health. */
export const ON_DEMAND = "on-demand";

export interface SourceReport {
  source: string;
  outcome: "updated" | "unchanged" | "skipped" | "failed";
  read: number;
  changed: number;
  quarantined: number;
  warnings: number;
  errors: string[];
}

export interface IngestReport {
  generation: number;
  /** False when there was nothing to record. */
  published: boolean;
  snapshots: number;
  compactionDue: boolean;
  sources: SourceReport[];
}
