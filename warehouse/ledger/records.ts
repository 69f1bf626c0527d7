// Stored records and their versions over time.
import { DamagedFile } from "../../buckets/storage/digests.js";
import { object, text } from "../../domain/common/json.js";
import { iso } from "../../domain/common/time.js";
import type { ObservationTime } from "../../domain/cve/history.js";
import type { Generation } from "../generations/generation.js";
import { RECORDS, TIMELINES } from "../packs.js";

export type RecordKind = "record" | "announced" | "quarantined";

/** A collection is a source's records, or the ids that it announced, or what was quarantined from it. */
export function collectionName(source: string, kind: RecordKind): string {
  return kind === "record" ? source : `${source}.${kind}`;
}

/** The key in a manifest's counts for the quarantined records of one part of a source. */
export function quarantinedInPart(source: string, part: string): string {
  return `${collectionName(source, "quarantined")}/${part}`;
}

export interface RecordAddress {
  source: string;
  kind: RecordKind;
  id: string;
}

export function addressKey({ source, kind, id }: RecordAddress): string {
  return `${collectionName(source, kind)}/${id}`;
}

export function parseAddress(key: string): RecordAddress {
  const slash = key.indexOf("/");
  const [source = "", kind = "record"] = key.slice(0, slash).split(".");
  return { source, kind: kind as RecordKind, id: key.slice(slash + 1) };
}

export interface SeenVersion {
  /** Null for a removal. */
  hash: string | null;
  via: "copy" | "delta";
  revision: string | null;
}

export interface RecordVersion extends ObservationTime, SeenVersion {
  part: string;
}

export type PresentVersion = RecordVersion & { hash: string };

// There is one timeline per record, so its size matters.
type StoredVersion = [
  generation: number,
  time: number,
  backfilled: 0 | 1,
  hash: string | null,
  part: string,
  delta: 0 | 1,
  revision: number | null,
];

export function encodeTimeline(versions: readonly RecordVersion[]): string {
  return JSON.stringify(
    versions.map(({ generation, timestamp, backfilled, hash, part, via, revision }): StoredVersion => {
      const stamp = revision === null ? null : Date.parse(revision);
      return [generation, Date.parse(timestamp), backfilled ? 1 : 0, hash, part, via === "delta" ? 1 : 0, stamp];
    }),
  );
}

/** Oldest first. */
export function readTimeline(generation: Generation, key: string): RecordVersion[] {
  return storedTimeline(generation, key).map(decodeVersion);
}

function storedTimeline(generation: Generation, key: string): StoredVersion[] {
  return (generation.pack(TIMELINES).json(key) as StoredVersion[] | null) ?? [];
}

// Most versions that are read together were observed together.
let lastObserved = { time: NaN, timestamp: "" };

function decodeVersion([generation, time, backfilled, hash, part, delta, revision]: StoredVersion): RecordVersion {
  if (time !== lastObserved.time) lastObserved = { time, timestamp: iso(time) };
  return {
    generation,
    timestamp: lastObserved.timestamp,
    backfilled: backfilled === 1,
    hash,
    part,
    via: delta === 1 ? "delta" : "copy",
    revision: revision === null ? null : iso(revision),
  };
}

/** The version that stood in a generation: by default, the snapshot's own. */
export function readVersion(generation: Generation, key: string, generationNumber = Infinity): PresentVersion | null {
  const stored = storedTimeline(generation, key).findLast(([recordedIn]) => recordedIn <= generationNumber);
  return stored?.[3] ? (decodeVersion(stored) as PresentVersion) : null;
}

function missingRecord(hash: string): never {
  throw new DamagedFile(`The record ${hash} is missing from the store. Run "vulnlake verify".`);
}

export function readRecordBytes(generation: Generation, hash: string): Buffer {
  return generation.pack(RECORDS).get(hash) ?? missingRecord(hash);
}

export function readRecordText(generation: Generation, hash: string): string {
  return generation.pack(RECORDS).text(hash) ?? missingRecord(hash);
}

export function readRecord(generation: Generation, hash: string): unknown {
  return JSON.parse(readRecordText(generation, hash));
}

export function isQuarantined(generation: Generation, source: string, id: string): boolean {
  const any = Boolean(generation.manifest.counts[collectionName(source, "quarantined")]);
  return any && readVersion(generation, addressKey({ source, kind: "quarantined", id })) !== null;
}

/** Null when the source has no such record now. */
export function readCurrentRecord(generation: Generation, source: string, id: string): unknown {
  const version = readVersion(generation, addressKey({ source, kind: "record", id }));
  return version && readRecord(generation, version.hash);
}

/** Wraps bytes that could not be read, so that they can be stored like any record. Null stands for too many bytes. */
export function quarantinedRecord(bytes: Buffer | null): object {
  return { base64: bytes?.toString("base64") ?? null };
}

export function readQuarantinedBytes(generation: Generation, hash: string): Buffer {
  return Buffer.from(text(object(readRecord(generation, hash)).base64) ?? "", "base64");
}
