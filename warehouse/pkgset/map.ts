// The map workflow's second step: one shard of the CVEs that are due.
import { LRUCache } from "lru-cache";
import { segmentsOf, type Manifest } from "../../buckets/manifest.js";
import type { Store } from "../../buckets/store.js";
import { canonicalJson } from "../../domain/canonical-json.js";
import { groupBy, sortedSet } from "../../domain/lists.js";
import { identifier } from "../../domain/pkgset/identity.js";
import { mapCve, type Known } from "../../domain/pkgset/mapping.js";
import { verdictsByChannel, type Override } from "../../domain/pkgset/packages.js";
import { type Shard } from "../../domain/shards.js";
import { latest } from "../../domain/time.js";
import { upstreamChannel } from "../../domain/wire-names.js";
import { snapshotsOf } from "../cve-audit.js";
import type { Derived } from "../derive/batch.js";
import { Derivation, type Progress } from "../derive/derivation.js";
import { readHandoff } from "../derive/handoff.js";
import { Output } from "../derive/output.js";
import { gatherEvidence } from "../evidence.js";
import { linksOf } from "../links.js";
import { ATTRIBUTES, HISTORY, LINKS, MAPPING_INDEX, RECORDS, TIMELINES } from "../packs.js";
import { Snapshot } from "../snapshot.js";
import { isoText } from "../tables/database.js";
import { CHANGES } from "../tables/permanent.js";
import { MAPPINGS } from "../tables/pkgset.js";
import { tableQuery } from "../tables/views.js";
import { attributesWithKey, packagesOfAttribute } from "./attributes.js";
import type { MapPlan } from "./plan.js";
import { operatorFile, type StoredMapping } from "./state.js";

/** Packages by key, each read and prepared once. */
export function packageFinder(snapshot: Snapshot): (keys: string[]) => Set<Known> {
  const byAttribute = new LRUCache<string, Known[]>({
    max: 50_000,
    memoMethod: (attribute) =>
      packagesOfAttribute(snapshot, attribute).map((nix) => ({ nix, identify: identifier(nix) })),
  });
  const byKey = new LRUCache<string, string[]>({ max: 50_000, memoMethod: (key) => attributesWithKey(snapshot, key) });
  return (keys) =>
    new Set(
      [...new Set(keys.flatMap((key) => byKey.memo(key)))].sort().flatMap((attribute) => byAttribute.memo(attribute)),
    );
}

/** What was last announced comes from the change log, which outlasts a rebuild. */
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

export async function mapShard(store: Store, plan: MapPlan, shard: Shard, progress: Progress): Promise<Derived> {
  const ids = plan.due ? (await readHandoff(store, plan.due, shard)).map(([id]) => id).sort() : [];
  const snapshot = await Snapshot.open(store, await store.fetchJson<Manifest>(plan.manifest), [
    RECORDS,
    TIMELINES,
    LINKS,
    HISTORY,
    ATTRIBUTES,
    MAPPING_INDEX,
    CHANGES,
  ]);
  return snapshot.use(() =>
    Output.with(store, snapshot.generation, async (output) => {
      const into = new Derivation(output);
      const [nearby, earlier] = [packageFinder(snapshot), await announced(snapshot, output, ids)];
      const overrides = groupBy((operatorFile(snapshot, "overrides")?.content ?? []) as Override[], ({ cve }) => cve);
      const time = latest([plan.results.time, snapshot.manifest.observedAt]);
      for (const [done, id] of ids.entries()) {
        progress(done, ids.length);
        const mapping = mapCve(
          gatherEvidence(snapshot, id, { links: linksOf(snapshot, "cve", id).filter(namesRepository) }),
          nearby,
          overrides.get(id) ?? [],
        );
        const { candidates, nameOnlySkipped, dismissed } = mapping;
        const mappedAt = earlier.get(id)?.since ?? (candidates.length > 0 ? time : null);
        const value =
          candidates.length + nameOnlySkipped + dismissed.length === 0
            ? null
            : JSON.stringify({ ...mapping, mappedAt } satisfies StoredMapping);
        const held = snapshot.pack(MAPPING_INDEX).text(id);
        if (value === held) continue;
        if (value === null) output.pack(MAPPING_INDEX).delete(id);
        else output.pack(MAPPING_INDEX).put(id, value);
        const rows = candidates.flatMap(({ identity, channels }) =>
          channels.map(({ attr, channel, version, verdict, override }) => ({
            cve_id: id,
            attr,
            channel: upstreamChannel(channel),
            version,
            identity,
            verdict: verdict.status,
            fixed_in: verdict.fixedIn,
            patched: override?.reason ?? null,
            mapped_at: mappedAt,
          })),
        );
        output.table(MAPPINGS).replace(id, rows, held !== null);
        const [from, to] = [JSON.parse(earlier.get(id)?.verdicts ?? "{}") as object, verdictsByChannel(mapping)];
        if (canonicalJson(from) === canonicalJson(to)) continue;
        const packages = sortedSet(candidates.flatMap(({ attributes }) => attributes)).slice(0, 100);
        into.changes.push({
          kind: "pkgset_verdict",
          id,
          severity: snapshotsOf(snapshot, id).at(-1)?.severity ?? "unknown",
          detail: { from, to, packages },
        });
      }
      return into.finish();
    }),
  );
}
