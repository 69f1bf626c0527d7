// Reads the revisions of archived records, and what they claim.
import { LRUCache } from "lru-cache";
import { DamagedFile } from "../../buckets/storage/digests.js";
import type { ClaimKind, ClaimReaders, ClaimTypes } from "../../domain/claims/kinds.js";
import { iso } from "../../domain/common/time.js";
import type { Revision } from "../../domain/history/revisions.js";
import { sourceNamed } from "../../sources/registry.js";
import { linkKey } from "../../warehouse/datasets/links.js";
import type { Generation } from "../../warehouse/generations/generation.js";
import { UPSTREAM_RECORDS } from "../../warehouse/ledger/archive.js";
import { type Archive, archivesAt, archivesOf, commitUrl, indexCursor } from "./archives.js";
import { UPSTREAM_INDEX } from "./datasets.js";

export interface ArchivedRevision extends Revision {
  source: string;
  id: string;
  archive: Archive;
}

/** A revision is stored as a list, because there are millions of them. */
export type StoredRevision = [archive: number, time: number, commit: string, hash: string | null];

export const revisionsKey = (source: string, id: string): string => `${source}/${id}`;

/** Returns a record's revisions, by archive and then oldest first. */
export function readRevisions(generation: Generation, source: string, id: string): ArchivedRevision[] {
  const archives = archivesOf(generation.manifest, source);
  if (archives.length === 0) return [];
  const stored = (generation.pack(UPSTREAM_INDEX).json(revisionsKey(source, id)) as StoredRevision[] | null) ?? [];
  return archives.flatMap((archive) =>
    stored
      .filter(([number]) => number === archive.id)
      .map(([, time, commit, hash]) => ({ source, id, archive, time: iso(time), commit, hash })),
  );
}

/** Picks the revision that stood at a time: that of the first archive which had the record, or else its removal. */
export function revisionAt(
  { manifest }: Generation,
  revisions: readonly ArchivedRevision[],
  time: string,
): ArchivedRevision | undefined {
  const [first] = revisions;
  if (!first) return undefined;
  const standing = archivesAt(manifest, first.source, time).flatMap(
    (archive) => revisions.findLast((revision) => revision.archive === archive && revision.time <= time) ?? [],
  );
  return standing.find(({ hash }) => hash !== null) ?? standing[0];
}

/** Returns the addresses of the archived advisories that have ever named a CVE or a package. */
export function readArchiveLinks(generation: Generation, kind: "cve" | "package", name: string): string[] {
  if (!indexCursor(generation.manifest)) return [];
  return (generation.pack(UPSTREAM_INDEX).json(linkKey(kind, name)) as string[] | null) ?? [];
}

export function readArchivedRecord(generation: Generation, hash: string): unknown {
  const text = generation.pack(UPSTREAM_RECORDS).text(hash);
  if (text === null) throw new DamagedFile(`The archived record ${hash} is missing. Run "vulnlake verify".`);
  return JSON.parse(text);
}

// A CVE's history reads each of its records again whenever another one changes.
const recentClaims = new LRUCache<string, object>({ max: 200 });

export function readArchivedClaim<Kind extends ClaimKind & ("cveRecord" | "knownExploited" | "advisory")>(
  generation: Generation,
  { source: name, kind, hash }: { source: string; kind: Kind; hash: string },
): ClaimTypes[Kind] {
  const source = sourceNamed(name);
  const read: ClaimReaders[Kind] = source.claims?.[kind];
  if (!read) throw new Error(`The source ${name} makes no claims of the kind ${kind}.`);
  const known = recentClaims.get(`${name} ${hash}`);
  if (known) return known as ClaimTypes[Kind];
  const record = readArchivedRecord(generation, hash);
  const claim = read(source.archive?.inCurrentSchema?.(record) ?? record, {});
  recentClaims.set(`${name} ${hash}`, claim);
  return claim;
}

/** Says where a revision comes from, as answers state it. */
export function describeRevision({ id, archive, time, commit, hash }: ArchivedRevision) {
  return { recordId: id, archive: archive.name, commit, url: commitUrl(archive, commit), committedAt: time, hash };
}
