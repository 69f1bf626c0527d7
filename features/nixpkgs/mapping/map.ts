// Runs one shard of the map workflow: it maps the CVEs that plan.ts found to be due, and logs changes of verdict.
import { type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import { canonicalJson, sha256 } from "../../../domain/common/canonical-json.js";
import { groupBy, sortedSet } from "../../../domain/common/lists.js";
import type { Change } from "../../../domain/ingest/changes.js";
import type { Shard } from "../../../domain/ingest/shards.js";
import { upstreamChannel } from "../../../domain/nixpkgs/channels.js";
import { attributesListedOn } from "../../../domain/nixpkgs/issues.js";
import { mapCve, type MappedCve, type PackageFinder } from "../../../domain/nixpkgs/mapping.js";
import { type CandidateRow, type Mapping, type Override, verdictsByChannel } from "../../../domain/nixpkgs/packages.js";
import { withInputs } from "../../../warehouse/datasets/dataset.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { DatasetStore } from "../../../warehouse/datasets/schema.js";
import { DatasetWriter, type ReportProgress } from "../../../warehouse/datasets/writer.js";
import { type Generation, withGeneration } from "../../../warehouse/generations/generation.js";
import { observationTime } from "../../../warehouse/ledger/clock.js";
import { CHANGES } from "../../../warehouse/ledger/datasets.js";
import { finishShard } from "../../../warehouse/publish/shard-builder.js";
import { visitShard } from "../../../warehouse/publish/shard-files.js";
import type { ShardResult } from "../../../warehouse/publish/work.js";
import { isoText } from "../../../warehouse/sql/database.js";
import { tableQuery } from "../../../warehouse/sql/views.js";
import { gatherEvidence } from "../../cves/stored/evidence.js";
import { gatherSignals } from "../../cves/stored/signals.js";
import { readSnapshots } from "../../cves/stored/snapshots.js";
import { wireMapping, wireRow } from "../../wire/nixpkgs.js";
import { FIRST_MAPPED, MAPPING_INDEX, MAPPINGS, NAME_MATCHES } from "../datasets.js";
import { packageFinder } from "./finder.js";
import type { MapPlan } from "./plan.js";
import { isGitHubAdvisory, readOperatorFile, readMapping, type StoredMapping } from "./state.js";

/** Reads each CVE's latest verdicts, and the time of its first ones, from the change log, which survives a rebuild. */
async function readLoggedVerdicts(
  generation: Generation,
  writer: DatasetWriter,
  ids: string[],
): Promise<Map<string, { verdicts: string; since: string }>> {
  const log = tableQuery(CHANGES, segmentsOf(generation.manifest, CHANGES.name), generation.pathOf);
  const rows = await writer.query<{ id: string; verdicts: string; since: string }>(
    `SELECT id, arg_max(detail->'to', seq)::VARCHAR AS verdicts, ${isoText("min(observed_at)")} AS since FROM (${log})
     WHERE kind = 'pkgset_verdict' AND id IN (SELECT unnest(string_split($1, ','))) GROUP BY id`,
    [ids.join()],
  );
  return new Map(rows.map((row) => [row.id, row]));
}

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

/** Writes a CVE's mapping to the index and the tables, unless it equals the stored one. */
function writeMapping(
  generation: Generation,
  writer: DatasetWriter,
  id: string,
  { nameOnly, ...mapping }: MappedCve,
  mappedAt: string | null,
): void {
  const { candidates, dismissed } = mapping;
  const nameOnlyHash = nameOnly.length > 0 ? sha256(JSON.stringify(nameOnly)).slice(0, 16) : undefined;
  const isEmpty = candidates.length + nameOnly.length + dismissed.length === 0;
  const value = isEmpty ? null : JSON.stringify({ ...mapping, mappedAt, nameOnlyHash } satisfies StoredMapping);
  const stored = generation.pack(MAPPING_INDEX).text(id);
  if (value === stored) return;
  if (value === null) writer.pack(MAPPING_INDEX).delete(id);
  else writer.pack(MAPPING_INDEX).put(id, value);
  const rows = candidates.flatMap(({ identity, channels }) =>
    channels.map((row) => ({ ...tableRow(id, row), identity, mapped_at: mappedAt })),
  );
  writer.table(MAPPINGS).replace(id, rows, stored !== null);
  const nameOnlyRows = nameOnly.map((row) => tableRow(id, row));
  writer.table(NAME_MATCHES).replace(id, nameOnlyRows, stored !== null);
}

/** Maps the CVEs of one shard. */
class ShardMapper {
  readonly changes: Change[] = [];
  private readonly finder: PackageFinder;
  private readonly overrides: Map<string, Override[]>;
  private readonly time: string;

  constructor(
    private readonly generation: Generation,
    private readonly writer: DatasetWriter,
    private readonly plan: MapPlan,
  ) {
    this.finder = packageFinder(generation);
    this.overrides = groupBy(
      (readOperatorFile(generation, "overrides")?.content ?? []) as Override[],
      ({ cve }) => cve,
    );
    this.time = observationTime(generation.manifest, plan.results.time, false).timestamp;
  }

  /** Maps one CVE. `logged` is what the change log has said about it so far. */
  map(id: string, logged: { verdicts: string; since: string } | undefined): void {
    const { generation, writer } = this;
    const links = readLinks(generation, "cve", id);
    const evidence = gatherEvidence(generation, id, { links: links.filter(isGitHubAdvisory) });
    const { issues } = gatherSignals(generation, id, links.filter(isTrackerIssue));
    const overrides = this.overrides.get(id) ?? [];
    const { nameOnly, ...mapped } = mapCve(evidence, this.finder, overrides, attributesListedOn(issues));
    const mapping = { ...wireMapping(mapped), nameOnly: nameOnly.map(wireRow) };

    const firstMappedAt = generation.pack(FIRST_MAPPED).text(id) ?? logged?.since;
    const mappedAt = firstMappedAt ?? (mapping.candidates.length > 0 ? this.time : null);
    writeMapping(generation, writer, id, mapping, mappedAt);

    const raisesEvent = [...evidence.versions.values()].some(
      (version) => version.generation > (this.plan.quietUpTo ?? 0),
    );
    if (raisesEvent) {
      this.logVerdicts(id, mapping, logged?.verdicts);
    } else if (mappedAt !== null && firstMappedAt === undefined) {
      // No event says when the CVE was first mapped, so the time has to be kept for a later rebuild.
      writer.pack(FIRST_MAPPED).put(id, mappedAt);
    }
  }

  /** Logs a CVE's verdicts by channel, if they have changed. */
  private logVerdicts(id: string, mapping: Mapping, loggedVerdicts = "{}"): void {
    // An earlier change may have raised no event, so the stored mapping is the better measure where there is one.
    const stored = readMapping(this.generation, id);
    const from = stored ? verdictsByChannel(stored) : (JSON.parse(loggedVerdicts) as object);
    const to = verdictsByChannel(mapping);
    if (canonicalJson(from) === canonicalJson(to)) return;
    const attributes = sortedSet(mapping.candidates.flatMap((candidate) => candidate.attributes));
    const packages = attributes.slice(0, MAX_PACKAGES_IN_EVENT);
    const severity = readSnapshots(this.generation, id).at(-1)?.severity ?? "unknown";
    this.changes.push({ kind: "pkgset_verdict", id, severity, detail: { from, to, packages } });
  }
}

export async function mapShard(
  store: DatasetStore,
  plan: MapPlan,
  shard: Shard,
  progress: ReportProgress,
): Promise<ShardResult> {
  const ids: string[] = [];
  await visitShard(store, { files: plan.due ? [plan.due] : [], shard }, { visit: (id) => ids.push(id), progress });
  ids.sort();
  const manifest = await store.fetchJson<Manifest>(plan.manifest);
  return withGeneration(store, { manifest, datasets: withInputs([MAPPING_INDEX]) }, (generation) =>
    DatasetWriter.with(store, { layer: generation.number }, async (writer) => {
      const logged = await readLoggedVerdicts(generation, writer, ids);
      const mapper = new ShardMapper(generation, writer, plan);
      for (const [done, id] of ids.entries()) {
        progress(done, ids.length);
        mapper.map(id, logged.get(id));
      }
      return finishShard(writer, mapper.changes);
    }),
  );
}
