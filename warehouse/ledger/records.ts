// Stored records and their versions over time.
import { type Manifest, segmentsOf } from "../../buckets/generations/manifest.js";
import { DamagedFile } from "../../buckets/storage/digests.js";
import { object, text } from "../../domain/common/json.js";
import { iso } from "../../domain/common/time.js";
import type { ObservationTime } from "../../domain/cve/history.js";
import { confidentialName } from "../datasets/confidential.js";
import type { RowOf } from "../datasets/dataset.js";
import type { Generation } from "../generations/generation.js";
import { isoText } from "../sql/database.js";
import { tableQuery } from "../sql/views.js";
import { addressKey, collectionName, type RecordAddress } from "./address.js";
import { OBSERVATIONS, RECORDS, TIMELINES } from "./datasets.js";

export interface SeenVersion {
  /** The hash of the record, or null if the source removed it. */
  hash: string | null;
  /** Whether it came in a full copy of its part, or alone. */
  via: "copy" | "delta";
  /** The time that the upstream gives for this version, where parts overlap. */
  revision: string | null;
}

export interface RecordVersion extends ObservationTime, SeenVersion {
  part: string;
}

export type PresentVersion = RecordVersion & { hash: string };

// A version is stored as a list and not as an object, because there is one timeline for every record.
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

/** Returns every version of the record at an address, oldest first. */
export function readTimeline(generation: Generation, key: string): RecordVersion[] {
  return storedTimeline(generation, key).map(decodeVersion);
}

function storedTimeline(generation: Generation, key: string): StoredVersion[] {
  return (generation.pack(TIMELINES).json(key) as StoredVersion[] | null) ?? [];
}

// The last time that was formatted is remembered, because most versions that are read together share theirs.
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

/** Returns a record's current version, or the one that it had in an earlier generation. Null if it had none. */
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

/** Returns the current version of a source's record, or null if there is none. */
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

/** Returns the generation of the newest observation. After an import it is the exporting store's number for it. */
export function lastObservedIn(manifest: Manifest): number {
  const files = [OBSERVATIONS.name, confidentialName(OBSERVATIONS.name)].flatMap((name) => segmentsOf(manifest, name));
  return Math.max(0, ...files.map(({ layer }) => layer));
}

export function observationRow(
  { source, kind, id }: RecordAddress,
  { generation, timestamp, backfilled, hash, part, via, revision }: RecordVersion,
  note: string | null,
): RowOf<typeof OBSERVATIONS> {
  return { source, kind, id, generation, observed_at: timestamp, backfilled, hash, part, via, revision, note };
}

/** Returns the query for the observations that meet a condition, each a `RecordAddress` and a `RecordVersion`. */
export function observationsQuery(generation: Generation, condition: string): string {
  const observations = tableQuery(OBSERVATIONS, generation.files(OBSERVATIONS).flat(), generation.pathOf);
  return `SELECT source, kind, id, generation::DOUBLE AS generation, ${isoText("observed_at")} AS timestamp, backfilled,
      hash, part, via, revision
    FROM (${observations}) WHERE ${condition} ORDER BY source, kind, id, generation`;
}
