// The map workflow's second step: one shard of the CVEs that are due.
import { type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import type { Store } from "../../../buckets/store.js";
import { canonicalJson, sha256 } from "../../../domain/common/canonical-json.js";
import { groupBy, sortedSet } from "../../../domain/common/lists.js";
import type { Shard } from "../../../domain/ingest/shards.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { attributesListedOn } from "../../../domain/nixpkgs/issues.js";
import { mapCve, type MappedCve } from "../../../domain/nixpkgs/mapping.js";
import { type CandidateRow, type Override, verdictsByChannel } from "../../../domain/nixpkgs/packages.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import { observationTime } from "../../../warehouse/ledger/clock.js";
import { CHANGES } from "../../../warehouse/ledger/datasets.js";
import {
  ATTRIBUTES,
  FIRST_MAPPED,
  HISTORY,
  LINKS,
  MAPPING_INDEX,
  PRECEDENTS,
  RECORDS,
  TIMELINES,
} from "../../../warehouse/packs.js";
import { type ReportProgress, ShardBuilder } from "../../../warehouse/publish/shard-builder.js";
import { readShardFile } from "../../../warehouse/publish/shard-files.js";
import type { ShardResult } from "../../../warehouse/publish/work.js";
import { isoText } from "../../../warehouse/sql/database.js";
import { tableQuery } from "../../../warehouse/sql/views.js";
import { MAPPINGS, NAME_MATCHES } from "../../../warehouse/tables/pkgset.js";
import { gatherEvidence } from "../../cves/stored/evidence.js";
import { gatherSignals } from "../../cves/stored/signals.js";
import { readSnapshots } from "../../cves/stored/snapshots.js";
import { wireMapping, wireRow } from "../../wire/nixpkgs.js";
import { packageFinder } from "./finder.js";
import type { MapPlan } from "./plan.js";
import { operatorFile, readMapping, type StoredMapping } from "./state.js";

/** When each CVE first had a candidate, and its verdicts then, by the change log. That outlasts a rebuild. */
async function announced(
  generation: Generation,
  output: DatasetWriter,
  ids: string[],
): Promise<Map<string, { verdicts: string; since: string }>> {
  const log = tableQuery(CHANGES, segmentsOf(generation.manifest, CHANGES.name), generation.pathOf);
  const rows = await (
    await output.database()
  ).rows<{ id: string; verdicts: string; since: string }>(
    `SELECT id, arg_max(detail->'to', seq)::VARCHAR AS verdicts, ${isoText("min(observed_at)")} AS since FROM (${log})
     WHERE kind = 'pkgset_verdict' AND id IN (SELECT unnest(string_split($1, ','))) GROUP BY id`,
    [ids.join()],
  );
  return new Map(rows.map((row) => [row.id, row]));
}

/** Of the advisories, only GitHub's say where a project's source is. */
const namesRepository = (address: string): boolean => address.startsWith("osv/GHSA-");
const isTrackerIssue = (address: string): boolean => address.startsWith("tracker/");

const MAX_PACKAGES_IN_EVENT = 100;

function tableRow(id: string, { attr, channel, version, verdict, override }: CandidateRow) {
  const patched = override?.reason ?? null;
  return {
    cve_id: id,
    attr,
    channel: upstreamChannel(channel),
    version,
    verdict: verdict.status,
    fixed_in: verdict.fixedIn,
    patched,
  };
}

/** Writes a CVE's mapping to the index and the tables, unless it is what they hold. */
function writeMapping(
  generation: Generation,
  output: DatasetWriter,
  id: string,
  { nameOnly, ...mapping }: MappedCve,
  mappedAt: string | null,
): void {
  const { candidates, dismissed } = mapping;
  const nameOnlyHash = nameOnly.length > 0 ? sha256(JSON.stringify(nameOnly)).slice(0, 16) : undefined;
  const isEmpty = candidates.length + nameOnly.length + dismissed.length === 0;
  const value = isEmpty ? null : JSON.stringify({ ...mapping, mappedAt, nameOnlyHash } satisfies StoredMapping);
  const held = generation.pack(MAPPING_INDEX).text(id);
  if (value === held) return;
  if (value === null) output.pack(MAPPING_INDEX).delete(id);
  else output.pack(MAPPING_INDEX).put(id, value);
  const rows = candidates.flatMap(({ identity, channels }) =>
    channels.map((row) => ({ ...tableRow(id, row), identity, mapped_at: mappedAt })),
  );
  output.table(MAPPINGS).replace(id, rows, held !== null);
  output.table(NAME_MATCHES).replace(
    id,
    nameOnly.map((row) => tableRow(id, row)),
    held !== null,
  );
}

export async function mapShard(
  store: Store,
  plan: MapPlan,
  shard: Shard,
  progress: ReportProgress,
): Promise<ShardResult> {
  const ids = plan.due ? (await readShardFile(store, plan.due, shard)).map(([id]) => id).sort() : [];
  const datasets = [RECORDS, TIMELINES, LINKS, HISTORY, ATTRIBUTES, PRECEDENTS, MAPPING_INDEX, FIRST_MAPPED, CHANGES];
  const generation = await Generation.open(store, await store.fetchJson<Manifest>(plan.manifest), datasets);
  return generation.use(() =>
    DatasetWriter.with(store, generation.number, async (output) => {
      const into = new ShardBuilder(output);
      const finder = packageFinder(generation);
      const earlier = await announced(generation, output, ids);
      const overrides = groupBy((operatorFile(generation, "overrides")?.content ?? []) as Override[], ({ cve }) => cve);
      const time = observationTime(generation.manifest, plan.results.time, false).timestamp;
      for (const [done, id] of ids.entries()) {
        progress(done, ids.length);
        const links = readLinks(generation, "cve", id);
        const evidence = gatherEvidence(generation, id, { links: links.filter(namesRepository) });
        const { issues } = gatherSignals(generation, id, links.filter(isTrackerIssue));
        const { nameOnly, ...mapped } = mapCve(evidence, finder, overrides.get(id) ?? [], attributesListedOn(issues));
        const mapping = { ...wireMapping(mapped), nameOnly: nameOnly.map(wireRow) };
        const held = readMapping(generation, id);
        const mappedBefore = generation.pack(FIRST_MAPPED).text(id) ?? earlier.get(id)?.since;
        const mappedAt = mappedBefore ?? (mapping.candidates.length > 0 ? time : null);
        writeMapping(generation, output, id, mapping, mappedAt);

        // A quiet run announces nothing, so the stored mapping is what a change is measured against where there is one.
        const from = held ? verdictsByChannel(held) : (JSON.parse(earlier.get(id)?.verdicts ?? "{}") as object);
        const to = verdictsByChannel(mapping);
        const isQuiet = [...evidence.versions.values()].every(({ generation }) => generation <= (plan.quietUpTo ?? 0));
        if (isQuiet && mappedAt !== null && mappedBefore === undefined) output.pack(FIRST_MAPPED).put(id, mappedAt);
        if (isQuiet || canonicalJson(from) === canonicalJson(to)) continue;
        const packages = sortedSet(mapping.candidates.flatMap(({ attributes }) => attributes)).slice(
          0,
          MAX_PACKAGES_IN_EVENT,
        );
        const severity = readSnapshots(generation, id).at(-1)?.severity ?? "unknown";
        into.changes.push({ kind: "pkgset_verdict", id, severity, detail: { from, to, packages } });
      }
      return into.finish();
    }),
  );
}
