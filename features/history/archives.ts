// The archives that a store has read, and the part of the past that each of them answers for. Both are in the manifest.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { isPresent } from "../../domain/common/lists.js";
import type { ReadCommits } from "../../domain/history/spans.js";
import { sourceNamed } from "../../sources/registry.js";

/** The names of the cursors: that of the reading, which is permanent, and that of the index, which is derived. */
export const BACKFILL = "backfill";
export const HISTORY_INDEX = "history";

export interface ArchiveIdentity {
  /** Its number in this store. */
  id: number;
  source: string;
  name: string;
  /** The address of its pages, if it has any. */
  url: string | null;
}

export interface StoredArchive extends ArchiveIdentity {
  read: ReadCommits;
  /** It is known to have had no further commit until this time. */
  through: string;
}

/** An archive that answers. */
export interface Archive extends ArchiveIdentity {
  /** The time of its first record. */
  from: string;
  through: string;
  records: number;
  /** The providers and the ecosystems of its advisories. */
  providers: string[];
  ecosystems: string[];
}

export interface IndexCursor {
  /** The archives with the most records come first, and win where several have a record. */
  archives: Archive[];
  /** The hashes of what the index was built from: the archives, and the times of first observations. */
  read: string;
  observed: string;
}

export function storedArchives({ followers }: Manifest): StoredArchive[] {
  return (followers[BACKFILL]?.archives as StoredArchive[] | undefined) ?? [];
}

export function indexCursor({ followers }: Manifest): IndexCursor | undefined {
  return followers[HISTORY_INDEX] as IndexCursor | undefined;
}

export function archivesOf(manifest: Manifest, source: string): Archive[] {
  return indexCursor(manifest)?.archives.filter((archive) => archive.source === source) ?? [];
}

/** Returns when the store first loaded any part of a source, or null if it never has. */
export function firstObservedAt({ sources }: Manifest, source: string): string | null {
  const times = Object.values(sources[source]?.parts ?? {}).map(({ firstLoadedAt }) => firstLoadedAt);
  return times.filter(isPresent).sort()[0] ?? null;
}

export function isBeforeObservation(manifest: Manifest, source: string, time: string): boolean {
  const first = firstObservedAt(manifest, source);
  return first === null || time < first;
}

/** Returns the archives that answer for a source at a time. None does once the store has observed the source itself. */
export function archivesAt(manifest: Manifest, source: string, time: string): Archive[] {
  const begun = archivesOf(manifest, source).filter(({ from }) => from <= time);
  return begun.length > 0 && isBeforeObservation(manifest, source, time) ? begun : [];
}

/** Tells whether a time is so long after an archive's end that its upstream has probably changed since. */
export function hasEnded({ source, through }: Archive, time: string): boolean {
  return Date.parse(time) - Date.parse(through) > sourceNamed(source).tolerance.silentAfter;
}

export function commitUrl({ url }: ArchiveIdentity, commit: string): string | null {
  return url === null ? null : `${url}/commit/${commit}`;
}
