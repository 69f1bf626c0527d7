// The map workflow's first step: indexes the channels, learns the precedents, and finds the CVEs that are due.
import { type FileRef, type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import { firstAtLeast } from "../../../buckets/pack/file.js";
import { keyHash } from "../../../buckets/pack/format.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import type { Store } from "../../../buckets/store.js";
import { object } from "../../../domain/common/json.js";
import { shardCount } from "../../../domain/ingest/shards.js";
import type { Override } from "../../../domain/nixpkgs/packages.js";
import { withNewFiles } from "../../../warehouse/datasets.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { Generation } from "../../../warehouse/generations/generation.js";
import { readRecord } from "../../../warehouse/ledger/records.js";
import {
  ATTRIBUTES,
  MAPPING_INDEX,
  type PackDataset,
  PRECEDENTS,
  RECORDS,
  TIMELINES,
} from "../../../warehouse/packs.js";
import { type ReportProgress, ShardBuilder } from "../../../warehouse/publish/shard-builder.js";
import { writeShardFile } from "../../../warehouse/publish/shard-files.js";
import { cursorHash } from "../../../warehouse/publish/source-state.js";
import type { FollowerResults, ShardResult } from "../../../warehouse/publish/work.js";
import { currentRows } from "../../../warehouse/sql/views.js";
import { CHANNEL_PACKAGES, CVE_KEYS } from "../../../warehouse/tables/pkgset.js";
import { indexAttributes } from "./attributes.js";
import { learnPrecedents, type SubjectReader } from "./learn.js";
import { writePrecedents } from "./precedents.js";
import { channelFilesHash, isMapDue, mapCursor, type MapCursor, operatorFile, quietUpTo } from "./state.js";

export interface MapPlan {
  /** The generation that is mapped, with the new attributes and precedents. */
  manifest: FileRef;
  due: FileRef | null;
  shards: number;
  /** A CVE whose records are all from this generation or before raises no event. */
  quietUpTo?: number;
  results: FollowerResults;
}

const CVES_PER_SHARD = 6000;

/** A CVE with the hashes of its keys, whether it changed since the last run, and its subject where that was asked for. */
type KeyRow = [cve: string, hashes: number[], changed: boolean, summary: string | null];

/** One run's work, as it is put together. */
class Planner {
  private readonly before: MapCursor | undefined;
  /** The manifest with the packs that this run has written anew. */
  manifest: Manifest;
  readonly replaced: string[] = [];
  readonly derived: ShardResult[] = [];
  /** The hashes of the keys whose packages or precedents have changed. */
  private readonly changedKeys = new Set<number>();

  constructor(
    private readonly generation: Generation,
    private readonly output: DatasetWriter,
    private readonly progress: ReportProgress,
  ) {
    this.manifest = generation.manifest;
    this.before = mapCursor(generation.manifest);
  }

  private get haveChannelsMoved(): boolean {
    return this.before?.channels !== channelFilesHash(this.generation.manifest);
  }

  /** The CVEs that changed and may concern a package, and those that share a key with a package or precedent that changed. */
  async dueCves(): Promise<string[]> {
    if (this.haveChannelsMoved) {
      for (const hash of await indexAttributes(this.generation, this.output, this.progress)) this.changedKeys.add(hash);
      await this.replace(ATTRIBUTES);
    }
    const indexed = await Generation.open(this.output.store, this.manifest, [ATTRIBUTES, PRECEDENTS]);
    return indexed.use(async () => {
      const hashes = new Uint32Array(new Uint8Array(indexed.pack(ATTRIBUTES).get("hashes") ?? []).buffer);
      const isPackageKey = (hash: number): boolean => hashes[firstAtLeast(hashes, hash)] === hash;
      const precedentKeys = await this.learn(indexed, isPackageKey);
      const due: string[] = [];
      for await (const [cve, keys, changed] of this.keyRows(
        this.changedKeys.size > 0 || this.haveChannelsMoved ? "all" : "changed",
      )) {
        const mayMatch = (): boolean =>
          keys.some((key) => isPackageKey(key) || precedentKeys.has(key)) ||
          this.generation.pack(MAPPING_INDEX).get(cve) !== null;
        if ((changed && mayMatch()) || keys.some((key) => this.changedKeys.has(key))) due.push(cve);
      }
      return due;
    });
  }

  /** The CVEs of the overrides before and after, if those have changed. */
  overriddenCves(): string[] {
    const overrides = operatorFile(this.generation, "overrides");
    const earlierHash = this.before?.overrides ?? null;
    if ((overrides?.hash ?? null) === earlierHash) return [];
    const earlier = earlierHash === null ? [] : object(readRecord(this.generation, earlierHash)).content;
    return ([earlier, overrides?.content ?? []].flat() as Override[]).map(({ cve }) => cve);
  }

  /** Writes the precedents anew if they have changed, and gives the hashes of their keys. */
  private async learn(indexed: Generation, isPackageKey: (hash: number) => boolean): Promise<Set<number>> {
    const rows = this.keyRows.bind(this);
    const readSubjects: SubjectReader = async function* (which) {
      for await (const [cve, keys, , summary] of rows(which, "subject"))
        yield { cve, summary: keys.some(isPackageKey) ? summary : null };
    };
    const { precedents, changedKeys } = await learnPrecedents(indexed, readSubjects, this.haveChannelsMoved);
    for (const key of changedKeys) this.changedKeys.add(keyHash(key));
    if (changedKeys.length > 0) {
      writePrecedents(this.output.pack(PRECEDENTS), precedents);
      await this.replace(PRECEDENTS);
    }
    return new Set(precedents.map(({ key }) => keyHash(key)));
  }

  private async *keyRows(which: "all" | "changed", summary: "subject" | "NULL" = "NULL"): AsyncIterable<KeyRow> {
    const mapped = this.before?.generation ?? 0;
    const files = segmentsOf(this.manifest, CVE_KEYS.name).filter(({ layer }) => which === "all" || layer > mapped);
    if (files.length === 0) return;
    const query = `SELECT cve_id, hashes, _layer > ${mapped}, ${summary} FROM (${currentRows(CVE_KEYS, files, this.generation.pathOf)})`;
    let done = 0;
    for await (const rows of (await this.output.database()).stream<KeyRow>(query)) {
      this.progress((done += rows.length));
      yield* rows;
    }
  }

  /** Makes what has been written since the last call the whole of a pack. */
  private async replace({ name, version }: PackDataset): Promise<void> {
    const derived = await new ShardBuilder(this.output).finish();
    const datasets = { ...this.manifest.datasets, [name]: { version, segments: [] } };
    this.manifest = withNewFiles({ ...this.manifest, datasets }, derived.additions);
    this.replaced.push(name);
    this.derived.push(derived);
  }
}

/** Null when every CVE is mapped already. */
export async function planMap(
  store: Store,
  id: string,
  time: string,
  progress: ReportProgress,
): Promise<MapPlan | null> {
  const generation = await Generation.latest(store, [
    RECORDS,
    TIMELINES,
    ATTRIBUTES,
    CVE_KEYS,
    CHANNEL_PACKAGES,
    MAPPING_INDEX,
  ]);
  return generation.use(() =>
    DatasetWriter.with(store, generation.number, async (output) => {
      const { manifest, number: generationNumber } = generation;
      if (!isMapDue(manifest)) return null;
      const planner = new Planner(generation, output, progress);
      const due = new Map([...(await planner.dueCves()), ...planner.overriddenCves()].map((cve) => [cve, null]));
      const overrides = operatorFile(generation, "overrides")?.hash ?? null;
      const cursor = {
        generation: generationNumber,
        channels: channelFilesHash(manifest),
        overrides,
        at: time,
      } satisfies MapCursor;
      const { replaced: replaces, derived } = planner;
      return {
        manifest: await store.keepJson(planner.manifest, STAGING),
        due: await writeShardFile(store, output.scratch, due),
        shards: shardCount(due.size, CVES_PER_SHARD),
        quietUpTo: quietUpTo(manifest),
        results: {
          kind: "results",
          id,
          time,
          follower: "map",
          from: cursorHash(manifest.followers.map),
          cursor,
          replaces,
          derived,
        },
      };
    }),
  );
}
