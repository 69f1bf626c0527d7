// The map workflow's two steps. It follows the store from a cursor of its own.
import { LRUCache } from "lru-cache";
import { STAGING } from "../../buckets/keys.js";
import { segmentsOf, type FileRef, type Manifest } from "../../buckets/manifest.js";
import { firstAtLeast } from "../../buckets/pack/file.js";
import type { Store } from "../../buckets/store.js";
import { canonicalJson, sha256 } from "../../domain/canonical-json.js";
import { object } from "../../domain/json.js";
import { groupBy, sortedSet } from "../../domain/lists.js";
import { identifier } from "../../domain/pkgset/identity.js";
import { mapCve, type Known } from "../../domain/pkgset/mapping.js";
import { verdictsByChannel, type Mapping, type Override } from "../../domain/pkgset/packages.js";
import { latest } from "../../domain/time.js";
import { upstreamChannel } from "../../domain/wire-names.js";
import { snapshotsOf } from "../cve-audit.js";
import { withAdditions } from "../datasets.js";
import type { Derived, Results } from "../derive/batch.js";
import { Derivation, type Progress } from "../derive/derivation.js";
import { readHandoff, SLOTS, writeHandoff, type Shard } from "../derive/handoff.js";
import { Output } from "../derive/output.js";
import { cursorHash } from "../derive/source-state.js";
import { gatherEvidence } from "../evidence.js";
import { linksOf } from "../links.js";
import { ATTRIBUTES, HISTORY, LINKS, MAPPING_INDEX, RECORDS, TIMELINES } from "../packs.js";
import { addressKey, recordOf, versionOf } from "../records.js";
import { Snapshot } from "../snapshot.js";
import { isoText } from "../tables/database.js";
import { CHANGES } from "../tables/permanent.js";
import { CHANNEL_PACKAGES, CVE_KEYS, MAPPINGS } from "../tables/pkgset.js";
import { currentRows, tableQuery } from "../tables/views.js";
import { attributesWithKey, channelFiles, indexAttributes, packagesOfAttribute } from "./attributes.js";

export interface MapCursor {
  /** Every CVE as of this generation is mapped. */
  generation: number;
  /** Names the channel files that it was mapped against. */
  channels: string;
  overrides: string | null;
  at: string;
}

export interface MapPlan {
  /** The generation that is mapped, with the new index of attributes. */
  manifest: FileRef;
  due: FileRef | null;
  shards: number;
  results: Results;
}

export type StoredMapping = Mapping & { mappedAt: string | null };

const CVES_PER_SHARD = 6000;

export const mapCursorOf = ({ followers }: Manifest): MapCursor | undefined => followers.map as MapCursor | undefined;
export const channelsMark = (manifest: Manifest): string =>
  sha256(
    channelFiles(manifest)
      .map(({ sha256: hash }) => hash)
      .sort()
      .join(),
  ).slice(0, 16);

export function operatorFile(
  snapshot: Snapshot,
  id: "overrides" | "dependency-graph",
): { hash: string; content: unknown } | null {
  const hash = versionOf(snapshot, addressKey({ source: "operator", kind: "record", id }))?.hash;
  return hash === undefined ? null : { hash, content: object(recordOf(snapshot, hash)).content };
}

export function isMapDue(manifest: Manifest): boolean {
  const cursor = mapCursorOf(manifest);
  if (!cursor) return channelFiles(manifest).length > 0;
  const overridden = manifest.batches.some(
    ({ generation, changed }) => generation > cursor.generation && changed.operator,
  );
  return (
    overridden ||
    cursor.channels !== channelsMark(manifest) ||
    segmentsOf(manifest, CVE_KEYS.name).some(({ layer }) => layer > cursor.generation)
  );
}

/** Due are the CVEs that changed, those that share a key with a package that changed, and those whose overrides did. */
export async function planMap(store: Store, id: string, time: string, progress: Progress): Promise<MapPlan | null> {
  const snapshot = await Snapshot.latest(store, [
    RECORDS,
    TIMELINES,
    ATTRIBUTES,
    CVE_KEYS,
    CHANNEL_PACKAGES,
    MAPPING_INDEX,
  ]);
  return snapshot.use(() =>
    Output.with(store, snapshot.generation, async (output) => {
      const { manifest, generation } = snapshot;
      if (!isMapDue(manifest)) return null;
      const [before, channels, overrides] = [
        mapCursorOf(manifest),
        channelsMark(manifest),
        operatorFile(snapshot, "overrides"),
      ];
      const moved = before?.channels !== channels;
      const changedKeys = new Set(moved ? await indexAttributes(snapshot, output, progress) : []);
      const indexed = await new Derivation(output).finish();
      const datasets = moved
        ? { ...manifest.datasets, [ATTRIBUTES.name]: { version: ATTRIBUTES.version, segments: [] } }
        : manifest.datasets;
      const next = withAdditions({ ...manifest, datasets }, indexed.additions);
      const hashes = await (
        await Snapshot.open(store, next, [ATTRIBUTES])
      ).use((opened) => new Uint32Array(new Uint8Array(opened.pack(ATTRIBUTES).get("hashes") ?? []).buffer));

      const due = new Map<string, null>();
      const files = segmentsOf(manifest, CVE_KEYS.name);
      const read = moved ? files : files.filter(({ layer }) => layer > before.generation);
      const query =
        read.length === 0
          ? null
          : `SELECT cve_id, hashes, _layer > ${before?.generation ?? 0} FROM (${currentRows(CVE_KEYS, read, snapshot.pathOf)})`;
      for await (const rows of query === null
        ? []
        : (await output.database()).stream<[string, number[], boolean]>(query)) {
        for (const [cve, keys, changed] of rows) {
          const mayMatch = (): boolean =>
            keys.some((key) => hashes[firstAtLeast(hashes, key)] === key) ||
            snapshot.pack(MAPPING_INDEX).get(cve) !== null;
          if ((changed && mayMatch()) || keys.some((key) => changedKeys.has(key))) due.set(cve, null);
        }
      }
      if ((overrides?.hash ?? null) !== (before?.overrides ?? null)) {
        const earlier = before?.overrides ? object(recordOf(snapshot, before.overrides)).content : [];
        for (const { cve } of [earlier, overrides?.content ?? []].flat() as Override[]) due.set(cve, null);
      }
      const cursor = { generation, channels, overrides: overrides?.hash ?? null, at: time } satisfies MapCursor;
      return {
        manifest: await store.keepJson(next, STAGING),
        due: await writeHandoff(store, output.scratch, due),
        shards: due.size === 0 ? 0 : Math.min(SLOTS, 2 ** Math.ceil(Math.log2(Math.ceil(due.size / CVES_PER_SHARD)))),
        results: {
          kind: "results",
          id,
          time,
          follower: "map",
          from: cursorHash(manifest.followers.map),
          cursor,
          replaces: moved ? [ATTRIBUTES.name] : [],
          derived: [indexed],
        },
      };
    }),
  );
}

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

export function mappingOf(snapshot: Snapshot, id: string): StoredMapping | null {
  return snapshot.pack(MAPPING_INDEX).json(id) as StoredMapping | null;
}
