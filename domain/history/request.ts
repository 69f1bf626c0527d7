// The request that starts a backfill, and the report that it ends with. Both are stored in workflow histories.
import type { Origin } from "../ingest/request.js";

/** One archive to read. */
export interface ArchiveRequest {
  source: string;
  /** A URL or an absolute path. That of a repository may end in `#BRANCH`. */
  location: string;
  /** How far back to read. Null means all of it. */
  since: string | null;
}

export interface BackfillRequest {
  store: string;
  origin: Origin;
  now?: string;
  archives: ArchiveRequest[];
}

export interface ArchiveCounts {
  /** Commits, or daily files. */
  read: number;
  /** Versions of records, or scores. */
  stored: number;
  /** Files and entries that could not be read. */
  skipped: number;
}

export interface ArchiveReport extends ArchiveCounts {
  source: string;
  name: string;
  /** The first and the last time that the store now has from this archive. */
  from: string | null;
  through: string | null;
  notes: string[];
  error?: string;
}

export interface BackfillReport {
  archives: ArchiveReport[];
  compactionDue: boolean;
}
