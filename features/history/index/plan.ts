// Plans the index of the archives. It is built whole each time, since a backfill may add to the past at either end.
import { type FileRef, type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { canonicalJson, sha256 } from "../../../domain/common/canonical-json.js";
import { sum } from "../../../domain/common/lists.js";
import { latest } from "../../../domain/common/time.js";
import { shardCount } from "../../../domain/ingest/shards.js";
import { cursorBeforeRebuild, mustStartOver, readManifestToFollow } from "../../../warehouse/datasets/followers.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { withGeneration } from "../../../warehouse/generations/generation.js";
import { UPSTREAM_FILES } from "../../../warehouse/ledger/archive.js";
import { cursorHash } from "../../../warehouse/publish/source-state.js";
import { isoText, literal, parquet } from "../../../warehouse/sql/database.js";
import { tableQuery } from "../../../warehouse/sql/views.js";
import type { JobContext } from "../../job-context.js";
import {
  type Archive,
  firstObservedAt,
  HISTORY_INDEX,
  type IndexCursor,
  indexCursor,
  type StoredArchive,
  storedArchives,
} from "../archives.js";

const EVENTS_PER_SHARD = 50_000;

export interface IndexPlan {
  /** The staged manifest that the index is built from. */
  manifest: FileRef;
  /** The staged table of what happened to the files of each record. */
  events: FileRef;
  shards: number;
  /** The hash of the cursor that the index had. */
  from: string;
  /** The next cursor. Its archives still lack their providers and ecosystems. */
  cursor: IndexCursor;
}

const hashOfRead = (manifest: Manifest): string => sha256(canonicalJson(storedArchives(manifest)));

/** Hashes the first observations that lie within the archives' time, since the archives answer only until then. */
function hashOfObserved(manifest: Manifest, archives: readonly Pick<Archive, "source" | "through">[]): string {
  const end = latest(archives.map(({ through }) => through)) ?? "";
  const times = Object.keys(manifest.sources).flatMap((source) => {
    const time = firstObservedAt(manifest, source);
    const matters = time !== null && (time <= end || archives.some((archive) => archive.source === source));
    return matters ? [`${source} ${time}`] : [];
  });
  return sha256(times.sort().join());
}

/** Whether the index must be built again. While a backfill is adding to the archives, it is left to that backfill. */
export function isIndexDue(manifest: Manifest): boolean {
  const cursor = indexCursor(manifest);
  if (!cursor) return cursorBeforeRebuild(manifest, HISTORY_INDEX) !== undefined;
  return mustStartOver(manifest, HISTORY_INDEX) || cursor.observed !== hashOfObserved(manifest, cursor.archives);
}

/**
 * Returns the query that says for each record what happened to its files. A deleted or broken file names no record, so
 * it counts for the one that it last held, or else for the one that it is named after.
 */
function eventsQuery(files: string, archives: StoredArchive[], shards: number): string {
  const isRead = archives.map(({ id, read }) => `archive = ${id} AND position >= ${read.oldest.position}`).join(" OR ");
  const columns = "source, archive, position, commit_id, committed_at, path";
  return `WITH files AS (
      SELECT *, coalesce(lag(id IGNORE NULLS) OVER (PARTITION BY archive, path ORDER BY position), parse_filename(path, true)) AS former
      FROM (${files}) WHERE ${isRead})
    SELECT *, (md5_number_lower(id) % ${shards})::INTEGER AS shard FROM (
      SELECT ${columns}, id, hash, false AS is_broken FROM files WHERE id IS NOT NULL
      UNION ALL SELECT ${columns}, former, NULL, problem IS NOT NULL FROM files WHERE former IS DISTINCT FROM id)
    ORDER BY shard`;
}

/** Returns the archives that have records, each with the time of its first one. */
async function archivesWithRecords(writer: DatasetWriter, events: string, stored: StoredArchive[]): Promise<Archive[]> {
  const rows = await writer.query<{ id: number; from: string; records: number }>(
    `SELECT archive AS id, ${isoText("min(committed_at)")} AS "from", count(DISTINCT id)::DOUBLE AS records
     FROM ${parquet([events])} WHERE hash IS NOT NULL GROUP BY archive ORDER BY records DESC, archive DESC`,
  );
  return rows.flatMap((row) =>
    stored
      .filter(({ id }) => id === row.id)
      .map(({ source, name, url, through }) => ({ ...row, source, name, url, through, providers: [], ecosystems: [] })),
  );
}

/** Returns null if the index is up to date. */
export async function planHistoryIndex({ store }: JobContext): Promise<IndexPlan | null> {
  const manifest = await readManifestToFollow(store);
  const stored = manifest ? storedArchives(manifest) : [];
  if (!manifest || stored.length === 0) return null;
  if (!isIndexDue(manifest) && indexCursor(manifest)?.read === hashOfRead(manifest)) return null;

  const segments = segmentsOf(manifest, UPSTREAM_FILES.name);
  const shards = Math.max(1, shardCount(sum(segments.map(({ rows }) => rows)), EVENTS_PER_SHARD));
  return withGeneration(store, { manifest, datasets: [UPSTREAM_FILES] }, ({ pathOf }) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const path = writer.scratch();
      const query = eventsQuery(tableQuery(UPSTREAM_FILES, segments, pathOf), stored, shards);
      await writer.query(`COPY (${query}) TO ${literal(path)} (FORMAT parquet)`);
      const archives = await archivesWithRecords(writer, path, stored);
      return {
        manifest: await store.keepJson(manifest, STAGING),
        events: await store.keep(path, STAGING, "parquet"),
        shards,
        from: cursorHash(manifest.followers[HISTORY_INDEX]),
        cursor: { archives, read: hashOfRead(manifest), observed: hashOfObserved(manifest, archives) },
      };
    }),
  );
}
