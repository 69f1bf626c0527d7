// The map workflow's second step: one shard of the CVEs that are due.
import { segmentsOf, type Manifest } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import { groupBy, sortedSet } from "../../domain/lists.js";
import { attributesListedOn } from "../../domain/pkgset/issues.js";
import { mapCve, type MappedCve } from "../../domain/pkgset/mapping.js";
import { type CandidateRow, type Override, verdictsByChannel } from "../../domain/pkgset/packages.js";
import { type Shard } from "../../domain/shards.js";
import { upstreamChannel } from "../../domain/wire-names.js";
import { momentOf } from "../clock.js";
import { snapshotsOf } from "../cve-audit.js";
import type { Derived } from "../derive/batch.js";
import { Derivation, type Progress } from "../derive/derivation.js";
import { readHandoff } from "../derive/handoff.js";
import { Output } from "../derive/output.js";
import { gatherEvidence } from "../evidence.js";
import { linksOf } from "../links.js";
import { ATTRIBUTES, FIRST_MAPPED, HISTORY, LINKS, MAPPING_INDEX, PRECEDENTS, RECORDS, TIMELINES } from "../packs.js";
import { gatherSignals } from "../signals.js";
import { Snapshot } from "../snapshot.js";
import { isoText } from "../tables/database.js";
import { CHANGES } from "../tables/permanent.js";
import { MAPPINGS, NAME_MATCHES } from "../tables/pkgset.js";
import { tableQuery } from "../tables/views.js";
import { packageFinder } from "./finder.js";
import type { MapPlan } from "./plan.js";
import { mappingOf, operatorFile, type StoredMapping } from "./state.js";

/** When each CVE first had a candidate, and its verdicts then, by the change log. That outlasts a rebuild. */
async function announced(
  snapshot: Snapshot,
  output: Output,
  ids: string[],
): Promise<Map<string, { verdicts: string; since: string }>> {
  const log = tableQuery(CHANGES, segmentsOf(snapshot.manifest, CHANGES.name), snapshot.pathOf);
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
  snapshot: Snapshot,
  output: Output,
  id: string,
  { nameOnly, ...mapping }: MappedCve,
  mappedAt: string | null,
): void {
  const { candidates, dismissed } = mapping;
  const nameOnlyHash = nameOnly.length > 0 ? sha256(JSON.stringify(nameOnly)).slice(0, 16) : undefined;
  const isEmpty = candidates.length + nameOnly.length + dismissed.length === 0;
  const value = isEmpty ? null : JSON.stringify({ ...mapping, mappedAt, nameOnlyHash } satisfies StoredMapping);
  const held = snapshot.pack(MAPPING_INDEX).text(id);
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

export async function mapShard(store: Store, plan: MapPlan, shard: Shard, progress: Progress): Promise<Derived> {
  const ids = plan.due ? (await readHandoff(store, plan.due, shard)).map(([id]) => id).sort() : [];
  const datasets = [RECORDS, TIMELINES, LINKS, HISTORY, ATTRIBUTES, PRECEDENTS, MAPPING_INDEX, FIRST_MAPPED, CHANGES];
  const snapshot = await Snapshot.open(store, await store.fetchJson<Manifest>(plan.manifest), datasets);
  return snapshot.use(() =>
    Output.with(store, snapshot.generation, async (output) => {
      const into = new Derivation(output);
      const finder = packageFinder(snapshot);
      const earlier = await announced(snapshot, output, ids);
      const overrides = groupBy((operatorFile(snapshot, "overrides")?.content ?? []) as Override[], ({ cve }) => cve);
      const time = momentOf(snapshot.manifest, plan.results.time, false).timestamp;
      for (const [done, id] of ids.entries()) {
        progress(done, ids.length);
        const links = linksOf(snapshot, "cve", id);
        const evidence = gatherEvidence(snapshot, id, { links: links.filter(namesRepository) });
        const { issues } = gatherSignals(snapshot, id, links.filter(isTrackerIssue));
        const mapping = mapCve(evidence, finder, overrides.get(id) ?? [], attributesListedOn(issues));
        const held = mappingOf(snapshot, id);
        const mappedBefore = snapshot.pack(FIRST_MAPPED).text(id) ?? earlier.get(id)?.since;
        const mappedAt = mappedBefore ?? (mapping.candidates.length > 0 ? time : null);
        writeMapping(snapshot, output, id, mapping, mappedAt);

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
        const severity = snapshotsOf(snapshot, id).at(-1)?.severity ?? "unknown";
        into.changes.push({ kind: "pkgset_verdict", id, severity, detail: { from, to, packages } });
      }
      return into.finish();
    }),
  );
}
