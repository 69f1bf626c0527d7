import type { Tolerance } from "../domain/health.js";
import type { NixPackage } from "../domain/pkgset/packages.js";
import type { Fetcher } from "./fetch/fetcher.js";
import { MirrorFolder } from "./fetch/mirror-folder.js";
import type { Access, Upstream } from "./upstreams.js";

export interface About {
  title: string;
  homepage: string;
  licence: string;
  credit: string;
}

/** One upstream. `Job` and `Cursor` are its own, and must survive JSON. */
export interface Source<Job extends object = object, Cursor extends object = object> {
  /** Also its folder in a mirror. */
  readonly name: string;
  readonly about: About;
  /** The interval of its Schedule. */
  readonly every: number;
  readonly tolerance: Tolerance;
  /** A record that a full copy lacks was removed. Elsewhere, absence proves nothing. */
  readonly wholeSet?: boolean;
  /** Its parts overlap, so the upstream's stamps decide which part's version of a record is the later. */
  readonly overlappingParts?: boolean;
  /** Many mirrors lack it, so its absence does not make a store's health degraded. */
  readonly optionalInMirror?: boolean;
  /** Finds the parts, and which of them need reading. Null when the mirror lacks this source. */
  plan(context: PlanContext<Cursor>): Promise<PlannedPart<Job>[] | null>;
  /** Reads one part. If it throws, nothing that it gave to the intake is kept and the cursor stays. */
  read(job: Job, context: ReadContext<Cursor>): Promise<Outcome<Cursor>>;
  /** Reads one CVE's record from the live upstream, outside the parts and their cursors. */
  readOne?(id: string, context: ReadContext<Cursor>): Promise<void>;
  /** Copies the live upstream's files into its folder of a mirror. */
  copy?(folder: MirrorFolder, context: Context): Promise<unknown>;
  /** Throws, with the reason, for a record that must be quarantined. */
  identify(value: unknown): Identified;
}

/** With neither `job` nor `error`, the part is known to be unchanged. */
export interface PlannedPart<Job = object> {
  part: string;
  job?: Job;
  error?: string;
}

export interface Context {
  fetcher: Fetcher;
  /** The URL of this source's folder in the mirror, or null for the live upstream. */
  mirror: string | null;
  url(name: Upstream): string;
  /** The URLs of the operator's files, by setting. */
  files: Record<string, string | undefined>;
  access: Access;
  now: number;
}

export interface PlanContext<Cursor> extends Context {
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
    /** The packages of the open tracker issues. */
    trackedPackages(): Promise<string[]>;
  };
}

export interface ReadContext<Cursor> extends Context {
  cursor: Cursor | null;
  intake: Intake;
  /** A path for a temporary file. */
  scratch(): string;
}

export interface Outcome<Cursor> {
  cursor: Cursor;
  /** The time of the release, for an upstream whose records carry none. */
  releasedAt?: string | null;
  release?: string | null;
  /** Its updates have now covered everything, so the part counts as loaded without a full copy. */
  whole?: boolean;
  /** The upstream no longer has this part. */
  gone?: boolean;
}

export interface Identified {
  id: string;
  /** What is stored: the record without the envelope that it came in. */
  record: unknown;
  modifiedAt: string | null;
  /** How it breaks the upstream's schema. It is kept all the same. */
  warnings: string[];
}

export interface Entry {
  /** The record's id, as far as it is known without parsing. */
  name: string;
  /** Tells unchanged bytes without unpacking them. */
  fingerprint?: string;
  bytes(): Buffer;
}

export interface ScoreDay {
  date: string;
  model: string | null;
  scores: Map<string, { epss: number; percentile: number | null }>;
  unreadable: { line: number; text: string }[];
}

export type PackageRow = Omit<NixPackage, "channels"> & { version: string; known_vulnerabilities: string[] | null };

/** Takes what a source reads. Within one part, a later version of a record replaces an earlier one. */
export interface Intake {
  /** A full copy of the part, as it stood at `cutAt`; null where the copy is all there is to know. */
  copy(name: string, entries: Iterable<Entry> | AsyncIterable<Entry>, cutAt: string | null): Promise<void>;
  /** One record from a delta. Null when it was quarantined. */
  update(entry: Entry): Identified | null;
  /** An id that the upstream has named, whose record could not be had. */
  announce(id: string): void;
  scores(name: string, day: ScoreDay): Promise<void>;
  /** All of a channel's packages, in batches. */
  packages(
    name: string,
    about: { channel: string; revision: string | null },
    rows: AsyncIterable<PackageRow[]>,
  ): Promise<void>;
  retireChannel(channel: string): void;
  /** The upstream's stamp on the version held, for sources with overlapping parts. */
  revisionOf(id: string): string | null;
}

/** For an upstream whose records arrive already parsed. */
export function entryOf(name: string, value: unknown): Entry {
  return { name, bytes: () => Buffer.from(JSON.stringify(value)) };
}
