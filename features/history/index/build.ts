// Builds the index of the archives in two passes: first each record's revisions, and then each CVE and package.
import type { FileRef, Manifest } from "../../../buckets/generations/manifest.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { cvesNamedBy } from "../../../domain/claims/advisory.js";
import { groupBy, isPresent, sortedSet } from "../../../domain/common/lists.js";
import { iso, latest } from "../../../domain/common/time.js";
import { type FileEvent, revisionsOf } from "../../../domain/history/revisions.js";
import type { Shard } from "../../../domain/ingest/shards.js";
import { splitPackageKey } from "../../../domain/matching/ecosystems/ecosystems.js";
import { byPackage } from "../../../domain/matching/package-advisory.js";
import { defineTable, withInputs } from "../../../warehouse/datasets/dataset.js";
import { type NewFile, withNewFiles } from "../../../warehouse/datasets/files.js";
import { linkKey, parseLinkKey } from "../../../warehouse/datasets/links.js";
import { withEmptied } from "../../../warehouse/datasets/upgrade.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { type Generation, withGeneration } from "../../../warehouse/generations/generation.js";
import { UPSTREAM_RECORDS } from "../../../warehouse/ledger/archive.js";
import { inShard } from "../../../warehouse/publish/replay.js";
import type { FollowerResults } from "../../../warehouse/publish/work.js";
import { isoText, parquet } from "../../../warehouse/sql/database.js";
import { TableWriter } from "../../../warehouse/sql/writer.js";
import type { JobContext } from "../../job-context.js";
import { ADVISORY_SOURCES } from "../../packages/stored/read.js";
import { firstObservedAt, HISTORY_INDEX, isBeforeObservation } from "../archives.js";
import { resultWithFiles } from "../backfill/step.js";
import { CvePast, type UpstreamState } from "../cve-past.js";
import { UPSTREAM_CVES, UPSTREAM_INDEX } from "../datasets.js";
import { KEV } from "../kev.js";
import { readArchivedClaim, revisionsKey, type StoredRevision } from "../revisions.js";
import type { IndexPlan } from "./plan.js";

/** What passes from the first pass to the second. A CVE's own record has a row without an advisory. */
const STAGED_LINKS = defineTable({
  name: "links",
  version: 1,
  about: "The keys that archived records name",
  columns: { key: ["VARCHAR", "A link key"], advisory: ["VARCHAR", "The address of an advisory that names it"] },
  orderBy: "key",
});

export interface IndexedRecords {
  files: NewFile[];
  links: FileRef;
  /** By archive, the providers and ecosystems of its advisories. */
  subjects: Record<number, { providers: string[]; ecosystems: string[] } | undefined>;
}

type Event = FileEvent & { source: string; id: string; archive: number };

function revisionsInArchives(events: Event[]): StoredRevision[] {
  return [...groupBy(events, ({ archive }) => archive)].flatMap(([archive, own]) =>
    revisionsOf(own).map(({ time, commit, hash }): StoredRevision => [archive, Date.parse(time), commit, hash]),
  );
}

/** Returns the keys that any revision of an advisory names, and adds its provider and ecosystems to `subjects`. */
function keysNamedBy(
  generation: Generation,
  source: string,
  revisions: StoredRevision[],
  subjects: IndexedRecords["subjects"],
) {
  const keys = new Set<string>();
  for (const [archive, , , hash] of revisions) {
    if (hash === null) continue;
    const advisory = readArchivedClaim(generation, { source, kind: "advisory", hash });
    const packages = [...byPackage(advisory).keys()];
    for (const cve of cvesNamedBy(advisory)) keys.add(linkKey("cve", cve));
    for (const key of packages) keys.add(linkKey("package", key));
    const { providers = [], ecosystems = [] } = subjects[archive] ?? {};
    subjects[archive] = {
      providers: sortedSet([...providers, advisory.provider]),
      ecosystems: sortedSet([...ecosystems, ...packages.map((key) => splitPackageKey(key).ecosystem)]),
    };
  }
  return keys;
}

export async function indexRevisions(
  { store, progress }: JobContext,
  plan: IndexPlan,
  shard: Shard,
): Promise<IndexedRecords> {
  const manifest = await store.fetchJson<Manifest>(plan.manifest);
  return withGeneration(store, { manifest, datasets: [UPSTREAM_RECORDS] }, (generation) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const events = await writer.query<Event>(
        `SELECT source, id, archive, position, commit_id AS commit, ${isoText("committed_at")} AS time, path, hash,
           is_broken AS "isBroken"
         FROM ${parquet([await store.fetch(plan.events)])} WHERE shard = ${shard.index} ORDER BY position, path`,
      );
      const records = groupBy(events, ({ source, id }) => revisionsKey(source, id));
      const links = new TableWriter(STAGED_LINKS, writer.scratch(), 0);
      const subjects: IndexedRecords["subjects"] = {};
      let done = 0;
      for (const [address, own] of records) {
        progress(++done, records.size);
        const revisions = revisionsInArchives(own);
        const [record] = own;
        if (!record || revisions.length === 0) continue;
        // Hashes do not compress, so trying would only cost time.
        writer.pack(UPSTREAM_INDEX).putPlain(address, JSON.stringify(revisions));
        if (!ADVISORY_SOURCES.includes(record.source)) links.add({ key: linkKey("cve", record.id), advisory: null });
        else
          for (const key of keysNamedBy(generation, record.source, revisions, subjects))
            links.add({ key, advisory: address });
      }
      const path = writer.scratch();
      await links.finish(await writer.database(), path);
      return { files: await writer.flush(), links: await store.keep(path, STAGING, "parquet"), subjects };
    }),
  );
}

/** Returns the request that publishes the index, with the files of the first pass and those of the second. */
function resultsOf(plan: IndexPlan, records: IndexedRecords[], files: NewFile[]): Omit<FollowerResults, "id"> {
  const archives = plan.cursor.archives.map((archive) => {
    const subjects = records.map((shard) => shard.subjects[archive.id]).filter(isPresent);
    const all = (list: "providers" | "ecosystems"): string[] => sortedSet(subjects.flatMap((some) => some[list]));
    return { ...archive, providers: all("providers"), ecosystems: all("ecosystems") };
  });
  return {
    kind: "results",
    time: iso(Date.now()),
    follower: HISTORY_INDEX,
    from: plan.from,
    cursor: { ...plan.cursor, archives },
    replaces: [UPSTREAM_INDEX.name, UPSTREAM_CVES.name],
    derived: [resultWithFiles([...records.flatMap((shard) => shard.files), ...files])],
  };
}

export const finishHistoryIndex = (_context: JobContext, ...parts: Parameters<typeof resultsOf>) =>
  Promise.resolve(resultsOf(...parts));

/** Returns the time from which no archive answers any more, or null if one of their sources was never loaded. */
function endOfArchives(manifest: Manifest, plan: IndexPlan): string | null {
  const times = plan.cursor.archives.map(({ source }) => firstObservedAt(manifest, source));
  return times.includes(null) ? null : latest(times);
}

function stateRow(manifest: Manifest, { time, content, evidence, listing, revisions }: UpstreamState) {
  const canTellKev = listing !== null || !isBeforeObservation(manifest, KEV, time);
  return {
    cve_id: evidence.id,
    changed_at: time,
    state: content.state,
    availability: content.availability,
    severity: content.severity,
    cvss_score: content.cvssScore,
    cvss_version: content.cvssVersion,
    cvss_source: content.cvssSource,
    kev_listed: canTellKev ? content.kevListed : null,
    sources: content.sources,
    ssvc_exploitation: content.ssvcExploitation,
    assigner: evidence.cvelist?.assigner.shortName,
    published_at: content.publishedAt,
    commit_id: revisions.find((revision) => revision.time === time)?.commit,
  };
}

export async function indexKeys(
  { store, progress }: JobContext,
  plan: IndexPlan,
  records: IndexedRecords[],
  shard: Shard,
): Promise<NewFile[]> {
  const planned = await store.fetchJson<Manifest>(plan.manifest);
  const { cursor, derived } = resultsOf(plan, records, []);
  const emptied = { ...withEmptied(planned, [UPSTREAM_INDEX]), followers: { [HISTORY_INDEX]: cursor } };
  const manifest = withNewFiles(
    store.schema,
    emptied,
    derived.flatMap(({ additions }) => additions),
  );
  const datasets = withInputs([UPSTREAM_CVES]).filter(({ kind }) => kind === "pack");
  const archivesEnd = endOfArchives(manifest, plan);

  return withGeneration(store, { manifest, datasets }, (generation) =>
    DatasetWriter.with(store, { layer: 0 }, async (writer) => {
      const paths = await Promise.all(records.map(({ links }) => store.fetch(links)));
      const links = await writer.query<{ key: string; advisory: string | null }>(
        `SELECT key, advisory FROM ${parquet(paths)} WHERE ${inShard("key", shard)}`,
      );
      const byKey = groupBy(links, ({ key }) => key);
      let done = 0;
      for (const [key, rows] of byKey) {
        progress(++done, byKey.size);
        const advisories = sortedSet(rows.flatMap(({ advisory }) => advisory ?? []));
        if (advisories.length > 0) writer.pack(UPSTREAM_INDEX).put(key, JSON.stringify(advisories));
        const [kind, id] = parseLinkKey(key);
        for (const state of kind === "cve" ? new CvePast(generation, id, advisories).upstreamStates() : [])
          writer.table(UPSTREAM_CVES).add({ ...stateRow(manifest, state), archives_end_at: archivesEnd });
      }
      return writer.flush();
    }),
  );
}
