import type { ClaimReaders } from "../domain/claims/kinds.js";
import type { Skipped, Tolerance } from "../domain/coverage/health.js";
import type { RawRecord } from "./formats/raw-record.js";
import type { Fetcher } from "./http/fetcher.js";
import type { MirrorFolder } from "./http/mirror-folder.js";
import type { Access, Upstream } from "./upstreams.js";
import type { Choice } from "../domain/ingest/choice.js";
import type { Wave } from "../domain/ingest/request.js";

export type { RawRecord };

export interface SourceCredits {
  title: string;
  homepage: string;
  licence: string;
  credit: string;
}

/** How to read a source's past from git repositories. */
export interface SourceArchive {
  /** The upstream's own repositories on GitHub, each as `OWNER/NAME` or `OWNER/NAME#BRANCH`. */
  repositories: string[];
  /** The name of the one file that lists all records. Without it, each record has a file of its own. */
  catalogue?: string;
  /** Whether a file may hold records. */
  holds: (path: string) => boolean;
  /** Returns a file's records, or none if it is some other kind of file. Throws for a broken one. */
  recordsIn(path: string, bytes: Buffer): unknown[];
  /** Returns a record of an older schema in the form that the source's `claims` read. */
  inCurrentSchema?(record: unknown): unknown;
}

/** One upstream. `Job` and `Cursor` are its own, and must survive JSON. */
export interface Source<Job extends object = object, Cursor extends object = object> {
  /** Also its folder in a mirror. */
  readonly name: string;
  readonly about: SourceCredits;
  /**
   * Raise it when the same bytes would give other claims, or when `identify` would accept what it refused. The store
   * then reads its stored and quarantined records of this source again.
   */
  readonly parserVersion: number;
  /** What its records say. Datasets are built from these claims, and never from the records' own format. */
  readonly claims?: ClaimReaders;
  readonly archive?: SourceArchive;
  /** The interval of its Schedule. */
  readonly every: number;
  /** How old its data may grow before answers call it stale. */
  readonly tolerance: Tolerance;
  /** A record that a full copy lacks was removed. Elsewhere, absence proves nothing. */
  readonly wholeSet?: boolean;
  /** Its parts overlap, so the upstream's stamps decide which part's version of a record is the later. */
  readonly overlappingParts?: boolean;
  /** Many mirrors lack it, so its absence does not make a store's health degraded. */
  readonly optionalInMirror?: boolean;
  /** The settings that name the operator's files for it. A source that has some needs no upstream, and works offline. */
  readonly settings?: Readonly<Record<string, { takes: "file" | "dir"; help: string }>>;
  /** Further settings, each a list of addresses. They reach `files` with spaces between them. */
  readonly options?: Readonly<Record<string, { takes: string; help: string }>>;
  /**
   * Set for vendors' own advisories, which are not OSV records and do not describe a CVE itself. With `ecosystems`, it
   * has all the advisories of those, and none of any other.
   */
  readonly vendor?: { ecosystems?: string[] };
  /** Its records are stored apart from all others, and stay out of exports, statistics and the change feed. */
  readonly confidential?: boolean;
  /** Each part holds all the advisories of one ecosystem, so that a package without any there is clear. */
  readonly partsAreEcosystems?: boolean;
  /** A full copy may lack any share of the stored records. Elsewhere that is taken for a broken download. */
  readonly mayShrink?: boolean;
  /** Says in which wave of a first load a part is read. Without it, every part is in the second. */
  waveOf?(part: string): Wave;
  /** Returns the id that a record would have had before a wholesale renaming, so that its old twin can be removed. */
  formerId?(id: string): string | undefined;
  /** Finds the parts, and which of them need reading. Null when the mirror lacks this source. */
  plan(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[] | null>;
  /** Reads one part. If it throws, nothing that it gave to the sink is kept and the cursor stays. */
  read(job: Job, context: PartContext<Cursor>): Promise<PartOutcome<Cursor>>;
  /** Reads one CVE's record from the live upstream, outside the parts and their cursors. */
  readOne?(id: string, context: PartContext<Cursor>): Promise<void>;
  /** Copies the live upstream's files into its folder of a mirror. */
  copy?(folder: MirrorFolder, context: SourceContext): Promise<unknown>;
  /** Parses the text of a record that may be something other than JSON. Throws for one that must be quarantined. */
  parse?(text: string): unknown;
  /** Guesses which packages a quarantined advisory is about, so that scans of those can report a doubt. */
  packagesNamedIn?(text: string, part: string): { ecosystem: string; name: string }[];
  /** Throws, with the reason, for a record that must be quarantined. */
  identify(value: unknown): IdentifiedRecord;
}

/** With neither `job` nor `error`, the part is known to be unchanged. */
export interface PlannedPart<Job = object> {
  part: string;
  job?: Job;
  error?: string;
  /** Set by the engine for a part that this pass does not read. */
  skipped?: Skipped;
}

export interface SourceContext {
  fetcher: Fetcher;
  /** The URL of this source's folder in the mirror, or null for the live upstream. */
  mirror: string | null;
  url(name: Upstream): string;
  /** The URLs of the operator's files, by setting. */
  files: Record<string, string | undefined>;
  /** The ecosystems that the operator has chosen. */
  ecosystems: Choice;
  access: Access;
  now: number;
}

export interface PlanContext<Cursor> extends SourceContext {
  cursor: (part: string) => Cursor | null;
  /** The operator accepts that the upstream has less than the store. */
  allowShrink: boolean;
  /** What the store holds already. */
  stored: {
    /** This source's parts. */
    parts: string[];
    /** Whether a part was loaded from the same kind of origin as this ingest's: a mirror, or the live upstream. */
    fromThisOrigin(part: string): boolean;
    record(source: string, id: string): Promise<unknown>;
    /** Every value of a small pack, such as `issue_index`. */
    valuesIn(dataset: string): Promise<unknown[]>;
  };
}

export interface PartContext<Cursor> extends SourceContext {
  cursor: Cursor | null;
  sink: RecordSink;
  /** A path for a temporary file. */
  scratch(): string;
}

export interface PartOutcome<Cursor> {
  cursor: Cursor;
  /** The time of the release, for an upstream whose records carry none. */
  releasedAt?: string | null;
  release?: string | null;
  /** Its updates have now covered everything, so the part counts as loaded without a full copy. */
  whole?: boolean;
  /** The upstream no longer has this part. */
  gone?: boolean;
  /** Why the read is not complete. What it got is kept and its cursor is stored, and the part counts as failing. */
  failure?: string;
  /** There is more to read as soon as this read is published. */
  hasMore?: boolean;
}

export interface IdentifiedRecord {
  id: string;
  /** What is stored: the record without the envelope that it came in. */
  record: unknown;
  modifiedAt: string | null;
  /** How it breaks the upstream's schema. It is kept all the same. */
  warnings: string[];
}

/** One whole file of a permanent table, such as a day's scores. One record stands for it in the ledger. */
export interface TableFile {
  /** The download's name, for messages. */
  name: string;
  table: string;
  /** Which of the table's files it is, and the id of its record. It replaces a stored file with the same label. */
  label: string;
  /** What its rows are, in the plural, for messages. */
  rowsAre: string;
  /** The rows in batches, or as CSV without a header, which is quicker for many short rows. */
  rows: AsyncIterable<object[]> | { csv: Buffer; count: number };
  /** Whether the download also had rows that could not be read. */
  hasUnreadableRows?: boolean;
  /** Makes the record that stands for the file. */
  record(content: { rows: number; sha256: string }): object;
}

/** The records of a full copy. Their count, if it is known, is only for showing progress. */
export type CopyRecords = (Iterable<RawRecord> | AsyncIterable<RawRecord>) & { count?: number };

/** Takes what a source reads. Within one part, a later version of a record replaces an earlier one. */
export interface RecordSink {
  /**
   * A full copy of the part, as it stood at `cutAt`; null where the copy is all there is to know. `listedIds` gives
   * every id that the upstream lists apart from the copy, and a record that both lack is removed. A copy comes before
   * any update, because one that is refused leaves the sink empty.
   */
  copy(name: string, entries: CopyRecords, cutAt: string | null, listedIds?: () => Iterable<string>): Promise<void>;
  /** One record from a delta. Null when it was quarantined. */
  update(entry: RawRecord): IdentifiedRecord | null;
  /** An id that the upstream has named, whose record could not be had. */
  announce(id: string): void;
  /** Keeps bytes that cannot be read, with the reason. */
  quarantine(name: string, bytes: Buffer, reason: string): void;
  /** Stores rows that are too many to be records. */
  tableFile(file: TableFile): Promise<void>;
  /** Removes a record that the upstream no longer has. */
  remove(id: string): void;
  /** The upstream's stamp on the version held, for sources with overlapping parts. */
  revisionOf(id: string): string | null;
}

/** For an upstream whose records arrive already parsed. */
export function rawRecord(name: string, value: unknown): RawRecord {
  return { name, bytes: () => Buffer.from(JSON.stringify(value)) };
}
