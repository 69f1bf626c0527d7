// The map workflow's first step: finds the CVEs that are due.
import { STAGING } from "../../buckets/keys.js";
import { segmentsOf, type FileRef } from "../../buckets/manifest.js";
import { firstAtLeast } from "../../buckets/pack/file.js";
import type { Store } from "../../buckets/store.js";
import { object } from "../../domain/json.js";
import type { Override } from "../../domain/pkgset/packages.js";
import { shardCount } from "../../domain/shards.js";
import { withAdditions } from "../datasets.js";
import type { Results } from "../derive/batch.js";
import type { Progress } from "../derive/derivation.js";
import { Derivation } from "../derive/derivation.js";
import { writeHandoff } from "../derive/handoff.js";
import { Output } from "../derive/output.js";
import { cursorHash } from "../derive/source-state.js";
import { ATTRIBUTES, MAPPING_INDEX, RECORDS, TIMELINES } from "../packs.js";
import { recordOf } from "../records.js";
import { Snapshot } from "../snapshot.js";
import { CHANNEL_PACKAGES, CVE_KEYS } from "../tables/pkgset.js";
import { currentRows } from "../tables/views.js";
import { indexAttributes } from "./attributes.js";
import { channelsMark, isMapDue, mapCursorOf, operatorFile, type MapCursor } from "./state.js";

export interface MapPlan {
  /** The generation that is mapped, with the new index of attributes. */
  manifest: FileRef;
  due: FileRef | null;
  shards: number;
  results: Results;
}

const CVES_PER_SHARD = 6000;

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
        shards: shardCount(due.size, CVES_PER_SHARD),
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
