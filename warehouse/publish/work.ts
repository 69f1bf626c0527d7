// What passes from staging to publishing, and between the steps of a publish: keys and counts, never records.
// These values are part of workflow histories, so their members keep their names.
import type { FileRef, Manifest, PartState, Segment } from "../../buckets/generations/manifest.js";
import type { JsonObject } from "../../domain/common/json.js";
import type { ObservationTime } from "../../domain/cve/history.js";
import type { NewFile } from "../datasets/files.js";
import type { SeenVersion } from "../ledger/records.js";
import type { Skipped } from "../../domain/coverage/health.js";

export interface StagedRecord extends SeenVersion {
  note: string | null;
}

export interface StagedRead {
  stagedAt: string;
  /** The hash of the cursor that the read started from. */
  from: string;
  cursor: JsonObject;
  /** Set when a full copy was accepted. */
  copy: { records: number; inventory: FileRef | null; cutAt: string | null } | null;
  newestAt: string | null;
  release: string | null;
  gone?: boolean;
  /** The source has more to read as soon as this is published. */
  hasMore?: boolean;
  /** The file of staged records, by address. */
  sightings: FileRef | null;
  additions: NewFile[];
  counts: { read: number; sightings: number; quarantined: number; warnings: number; bytes?: number };
}

/** With only its name, the part was found unchanged. With `read` and `error`, it was read as far as it could be. */
export interface StagedPart {
  part: string;
  skipped?: Skipped;
  read?: StagedRead;
  error?: string;
}

export interface StagedSource {
  source: string;
  /** In the order in which their records apply. */
  parts: StagedPart[];
  /** Set when not even the parts could be found. */
  error?: string;
  /** The operator has left the whole source out. */
  leftOut?: true;
}

export interface Batch {
  kind: "batch";
  id: string;
  origin: PartState["origin"];
  time: string;
  backfilled: boolean;
  sample: boolean;
  sources: StagedSource[];
}

export interface Rebuild {
  kind: "rebuild";
  /** It is for an upgrade, and does nothing if another rebuild has come first. */
  onlyIfOutdated?: boolean;
  id: string;
  time: string;
}

export interface Compaction {
  kind: "compaction";
  id: string;
  merges: { replaced: string[]; merged: NewFile | null; dataset: string }[];
}

/** What a follower worked out from a generation. */
export interface FollowerResults {
  kind: "results";
  id: string;
  time: string;
  follower: string;
  /** The hash of the cursor that it started from. */
  from: string;
  cursor: JsonObject;
  /** The datasets that it wrote whole. */
  replaces: string[];
  derived: ShardResult[];
}

export type PublishRequest = Batch | Rebuild | Compaction | FollowerResults;

/** A generation in the making. */
export interface PendingGeneration {
  id: string;
  rebuild: boolean;
  /** The next manifest, before anything is derived. */
  manifest: Manifest;
  moment: ObservationTime;
  /** The parts, as `source/part`, that it adds to a store that has other data. */
  addedParts?: string[];
  /** The files of staged records, one for each part that was read. */
  slices: { source: string; part: string; cutAt: string | null; sightings: FileRef }[];
  /** For each index of whole files, the file that was newest before this generation. */
  previousFiles?: Record<string, Segment | undefined>;
  /** In the rebuild for an upgrade, the names of the datasets that it builds. */
  only?: string[];
  overtaken: string[];
}

/** What one shard of one step made. */
export interface ShardResult {
  additions: NewFile[];
  /** The keys to derive again, each with the records that name it. */
  touched: FileRef | null;
  /** The same for the keys that confidential records name. */
  confidentialTouched?: FileRef | null;
  changes: FileRef | null;
  /** By collection: new observations, and the change in the number of current records. */
  observed: Record<string, number>;
  growth: Record<string, number>;
  snapshots: number;
}

export interface PublishReport {
  generation: number;
  /** False when there was nothing to record. */
  published: boolean;
  snapshots: number;
  changed: Record<string, number>;
  /** The parts, as `source/part`, that another ingest moved first, and that were left out. */
  overtaken: string[];
  compactionDue: boolean;
}

export interface PublishPlan {
  pending: PendingGeneration;
  /** How many records its steps will go over. With none, they need not run. */
  records: number;
  /** The size of those records, where it is known. */
  bytes?: number;
}
