// Stored records and their versions over time.
import { DamagedFile } from "../buckets/digests.js";
import type { Moment } from "../domain/cve/history.js";
import { iso } from "../domain/time.js";
import { RECORDS, TIMELINES } from "./packs.js";
import type { Snapshot } from "./snapshot.js";

export type RecordKind = "record" | "announced" | "quarantined";

/** A collection is a source's records, or the ids that it announced, or what was quarantined from it. */
export function collectionOf(source: string, kind: RecordKind): string {
  return kind === "record" ? source : `${source}.${kind}`;
}

/** The key in a manifest's counts for the quarantined records of one part of a source. */
export function quarantinedInPart(source: string, part: string): string {
  return `${collectionOf(source, "quarantined")}/${part}`;
}

export interface Address {
  source: string;
  kind: RecordKind;
  id: string;
}

export function addressKey({ source, kind, id }: Address): string {
  return `${collectionOf(source, kind)}/${id}`;
}

export function parseAddress(key: string): Address {
  const slash = key.indexOf("/");
  const [source = "", kind = "record"] = key.slice(0, slash).split(".");
  return { source, kind: kind as RecordKind, id: key.slice(slash + 1) };
}

export interface Sighting {
  /** Null for a removal. */
  hash: string | null;
  via: "copy" | "delta";
  revision: string | null;
}

export interface Version extends Moment, Sighting {
  part: string;
}

export type PresentVersion = Version & { hash: string };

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

export function encodeTimeline(versions: readonly Version[]): string {
  return JSON.stringify(
    versions.map(({ generation, timestamp, backfilled, hash, part, via, revision }): StoredVersion => {
      const stamp = revision === null ? null : Date.parse(revision);
      return [generation, Date.parse(timestamp), backfilled ? 1 : 0, hash, part, via === "delta" ? 1 : 0, stamp];
    }),
  );
}

/** Oldest first. */
export function timelineOf(snapshot: Snapshot, key: string): Version[] {
  return storedTimeline(snapshot, key).map(decodeVersion);
}

function storedTimeline(snapshot: Snapshot, key: string): StoredVersion[] {
  return (snapshot.pack(TIMELINES).json(key) as StoredVersion[] | null) ?? [];
}

// Most versions that are read together were observed together.
let lastObserved = { time: NaN, timestamp: "" };

function decodeVersion([generation, time, backfilled, hash, part, delta, revision]: StoredVersion): Version {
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
export function versionOf(snapshot: Snapshot, key: string, generation = Infinity): PresentVersion | null {
  const stored = storedTimeline(snapshot, key).findLast(([recordedIn]) => recordedIn <= generation);
  return stored?.[3] ? (decodeVersion(stored) as PresentVersion) : null;
}

function missingRecord(hash: string): never {
  throw new DamagedFile(`The record ${hash} is missing from the store. Run "vulnlake verify".`);
}

export function recordBytes(snapshot: Snapshot, hash: string): Buffer {
  return snapshot.pack(RECORDS).get(hash) ?? missingRecord(hash);
}

export function recordText(snapshot: Snapshot, hash: string): string {
  return snapshot.pack(RECORDS).text(hash) ?? missingRecord(hash);
}

export function recordOf(snapshot: Snapshot, hash: string): unknown {
  return JSON.parse(recordText(snapshot, hash));
}

export function isQuarantined(snapshot: Snapshot, source: string, id: string): boolean {
  const any = Boolean(snapshot.manifest.counts[collectionOf(source, "quarantined")]);
  return any && versionOf(snapshot, addressKey({ source, kind: "quarantined", id })) !== null;
}

/** Null when the source has no such record now. */
export function currentRecord(snapshot: Snapshot, source: string, id: string): unknown {
  const version = versionOf(snapshot, addressKey({ source, kind: "record", id }));
  return version && recordOf(snapshot, version.hash);
}
