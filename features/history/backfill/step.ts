// What the steps of a backfill share. Each step is published by itself, so that a later run can go on from there.
import type { FileRef, Manifest } from "../../../buckets/generations/manifest.js";
import { iso } from "../../../domain/common/time.js";
import type { ArchiveCounts, ArchiveReport } from "../../../domain/history/request.js";
import type { NewFile } from "../../../warehouse/datasets/files.js";
import { cursorHash } from "../../../warehouse/publish/source-state.js";
import type { FollowerResults, ShardResult } from "../../../warehouse/publish/work.js";
import { BACKFILL, type StoredArchive } from "../archives.js";

export interface ArchivePlan extends Pick<ArchiveReport, "name" | "from" | "through" | "notes"> {
  /** The staged description of each step. */
  steps: FileRef[];
}

export interface StepResult {
  counts: ArchiveCounts;
  /** The first few files that were skipped, each with the reason. */
  problems: string[];
  results: Omit<FollowerResults, "id">;
}

export const PROBLEMS_NAMED = 3;

export function resultWithFiles(additions: NewFile[]): ShardResult {
  return { additions, touched: null, changes: null, observed: {}, growth: {}, snapshots: 0 };
}

/** Returns the request to publish a step's files, together with how far the archives have then been read. */
export function stepResults(manifest: Manifest, archives: StoredArchive[], files: NewFile[]): StepResult["results"] {
  return {
    kind: "results",
    time: iso(Date.now()),
    follower: BACKFILL,
    from: cursorHash(manifest.followers[BACKFILL]),
    cursor: { archives },
    replaces: [],
    derived: [resultWithFiles(files)],
  };
}
