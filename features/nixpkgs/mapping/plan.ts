// Plans a run of the map workflow, which maps CVEs to Nixpkgs packages. The shards of the plan are run by map.ts.
//
// The steps, in order:
//   1. If a channel has changed, index the packages of all channels again (attributes.ts).
//   2. Bring the precedents up to date (learn.ts).
//   3. List the CVEs that are due: those that have changed, those that share a key with a package or a precedent that
//      has changed, and those in the operator's overrides if these have changed.
import { type FileRef, type Manifest, segmentsOf } from "../../../buckets/generations/manifest.js";
import { firstAtLeast } from "../../../buckets/pack/file.js";
import { keyHash } from "../../../buckets/pack/format.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { object } from "../../../domain/common/json.js";
import { shardCount } from "../../../domain/ingest/shards.js";
import type { Override } from "../../../domain/nixpkgs/packages.js";
import { type PackDataset, withInputs } from "../../../warehouse/datasets/dataset.js";
import { withNewFiles } from "../../../warehouse/datasets/files.js";
import { mustStartOver, readManifestToFollow } from "../../../warehouse/datasets/followers.js";
import type { DatasetStore } from "../../../warehouse/datasets/schema.js";
import { withEmptied } from "../../../warehouse/datasets/upgrade.js";
import { DatasetWriter, type ReportProgress } from "../../../warehouse/datasets/writer.js";
import { type Generation, withGeneration } from "../../../warehouse/generations/generation.js";
import { LEDGER } from "../../../warehouse/ledger/datasets.js";
import { readRecord } from "../../../warehouse/ledger/records.js";
import { finishShard } from "../../../warehouse/publish/shard-builder.js";
import { writeShardFile } from "../../../warehouse/publish/shard-files.js";
import { cursorHash } from "../../../warehouse/publish/source-state.js";
import type { FollowerResults, ShardResult } from "../../../warehouse/publish/work.js";
import { currentRows } from "../../../warehouse/sql/views.js";
import { ATTRIBUTES, CVE_KEYS, MAPPING_INDEX, PRECEDENTS } from "../datasets.js";
import { indexAttributes } from "./attributes.js";
import { type CveSelection, learnPrecedents, type SubjectReader } from "./learn.js";
import { writePrecedents } from "./precedents.js";
import { channelFilesHash, isMapDue, mapCursor, type MapCursor, readOperatorFile, quietUpTo } from "./state.js";

export interface MapPlan {
  /** The manifest of the generation that is mapped, with the new attributes and precedents. */
  manifest: FileRef;
  /** The ids of the CVEs to map, or null if there are none. */
  due: FileRef | null;
  shards: number;
  /** A CVE raises no event if all its records are from this generation or an earlier one. */
  quietUpTo?: number;
  /** The results to publish, once those of the shards have been added. */
  results: FollowerResults;
}

const CVES_PER_SHARD = 6000;

/** A row of `cve_keys`. `hasChanged` is relative to the last run, and `subject` is null unless it was asked for. */
type KeyRow = [cve: string, keyHashes: number[], hasChanged: boolean, subject: string | null];

type HashTest = (hash: number) => boolean;

/** Reads the sorted hashes of all package keys, and returns a function that tests whether a hash is among them. */
function readPackageKeyTest(generation: Generation): HashTest {
  const stored = generation.pack(ATTRIBUTES).get("hashes") ?? [];
  const hashes = new Uint32Array(new Uint8Array(stored).buffer);
  return (hash) => hashes[firstAtLeast(hashes, hash)] === hash;
}

/** Carries out the steps that the top of this file lists, and collects what they write. */
class Planner {
  /** The cursor of the last run. Without one, every CVE counts as changed. */
  private readonly lastRun: MapCursor | undefined;
  /** The hashes of the keys whose packages or precedents have changed. */
  private readonly changedKeys = new Set<number>();
  /** The generation's manifest, updated with each pack that this run rewrites. */
  manifest: Manifest;
  readonly replacedPacks: string[] = [];
  readonly written: ShardResult[] = [];

  constructor(
    private readonly generation: Generation,
    private readonly writer: DatasetWriter,
    private readonly progress: ReportProgress,
  ) {
    this.manifest = generation.manifest;
    this.lastRun = mustStartOver(this.manifest, "map") ? undefined : mapCursor(this.manifest);
  }

  private get haveChannelsChanged(): boolean {
    return this.lastRun?.channels !== channelFilesHash(this.generation.manifest);
  }

  /** Brings the attributes and the precedents up to date, and returns the CVEs that must be mapped again. */
  async findDueCves(): Promise<string[]> {
    if (this.haveChannelsChanged) await this.indexChannels();
    const selection = { manifest: this.manifest, datasets: [ATTRIBUTES, PRECEDENTS] };
    return withGeneration(this.writer.store, selection, async (indexed) => {
      const isPackageKey = readPackageKeyTest(indexed);
      const precedentKeys = await this.updatePrecedents(indexed, isPackageKey);
      const due = await this.findChangedCves((hash) => isPackageKey(hash) || precedentKeys.has(hash));
      return [...due, ...this.overriddenCves()];
    });
  }

  private async indexChannels(): Promise<void> {
    const changedKeys = await indexAttributes(this.generation, this.writer, this.progress);
    for (const hash of changedKeys) this.changedKeys.add(hash);
    await this.replacePack(ATTRIBUTES);
  }

  /** Rewrites the precedents if any has changed. Returns the hashes of the keys of all precedents. */
  private async updatePrecedents(indexed: Generation, isPackageKey: HashTest): Promise<Set<number>> {
    const readSubjects: SubjectReader = (which) => this.readSubjects(which, isPackageKey);
    const { precedents, changedKeys } = await learnPrecedents(indexed, readSubjects, this.haveChannelsChanged);
    for (const key of changedKeys) this.changedKeys.add(keyHash(key));
    if (changedKeys.length > 0) {
      writePrecedents(this.writer.pack(PRECEDENTS), precedents);
      await this.replacePack(PRECEDENTS);
    }
    return new Set(precedents.map(({ key }) => keyHash(key)));
  }

  /**
   * Returns the CVEs that have changed and either may concern a package or did so before, and all CVEs that have a key
   * whose packages or precedents have changed.
   */
  private async findChangedCves(leadsToPackage: HashTest): Promise<string[]> {
    const wasMapped = (cve: string): boolean => this.generation.pack(MAPPING_INDEX).get(cve) !== null;
    const which = this.changedKeys.size > 0 || this.haveChannelsChanged ? "all" : "changed";
    const due: string[] = [];
    for await (const [cve, keys, hasChanged] of this.readKeyRows(which, { withSubject: false })) {
      const isChangeRelevant = hasChanged && (keys.some(leadsToPackage) || wasMapped(cve));
      if (isChangeRelevant || keys.some((key) => this.changedKeys.has(key))) due.push(cve);
    }
    return due;
  }

  /** If the operator's overrides have changed, returns the CVEs that they named before or name now. */
  private overriddenCves(): string[] {
    const overrides = readOperatorFile(this.generation, "overrides");
    const earlierHash = this.lastRun?.overrides ?? null;
    if ((overrides?.hash ?? null) === earlierHash) return [];
    const earlier = earlierHash === null ? [] : object(readRecord(this.generation, earlierHash)).content;
    return ([earlier, overrides?.content ?? []].flat() as Override[]).map(({ cve }) => cve);
  }

  /** Streams the subjects of CVEs. A CVE that shares no key with a package can set no precedent, and gets null. */
  private async *readSubjects(which: CveSelection, isPackageKey: HashTest): ReturnType<SubjectReader> {
    for await (const [cve, keys, , subject] of this.readKeyRows(which, { withSubject: true })) {
      yield { cve, summary: keys.some(isPackageKey) ? subject : null };
    }
  }

  /** Streams the rows of `cve_keys`. The column `subject` is large, so it is read only on request. */
  private async *readKeyRows(which: CveSelection, { withSubject }: { withSubject: boolean }): AsyncIterable<KeyRow> {
    const mappedUpTo = this.lastRun?.generation ?? 0;
    const files = segmentsOf(this.manifest, CVE_KEYS.name).filter(({ layer }) => which === "all" || layer > mappedUpTo);
    if (files.length === 0) return;
    const rows = currentRows(CVE_KEYS, files, this.generation.pathOf);
    const database = await this.writer.database();
    const sql = `SELECT cve_id, hashes, _layer > ${mappedUpTo}, ${withSubject ? "subject" : "NULL"} FROM (${rows})`;
    let done = 0;
    for await (const batch of database.stream<KeyRow>(sql)) {
      done += batch.length;
      this.progress(done);
      yield* batch;
    }
  }

  /** Replaces a pack's files with what has been written since the last call. */
  private async replacePack(pack: PackDataset): Promise<void> {
    const result = await finishShard(this.writer);
    this.manifest = withNewFiles(this.generation.schema, withEmptied(this.manifest, [pack]), result.additions);
    this.replacedPacks.push(pack.name);
    this.written.push(result);
  }
}

async function makePlan(
  generation: Generation,
  writer: DatasetWriter,
  { id, time, progress }: { id: string; time: string; progress: ReportProgress },
): Promise<MapPlan> {
  const { manifest } = generation;
  const planner = new Planner(generation, writer, progress);
  const dueCves = await planner.findDueCves();
  const due = new Map(dueCves.map((cve) => [cve, null]));
  const cursor = {
    generation: generation.number,
    channels: channelFilesHash(manifest),
    overrides: readOperatorFile(generation, "overrides")?.hash ?? null,
    at: time,
  } satisfies MapCursor;
  return {
    manifest: await writer.store.keepJson(planner.manifest, STAGING),
    due: await writeShardFile(writer.store, writer.scratch, due),
    shards: shardCount(due.size, CVES_PER_SHARD),
    quietUpTo: quietUpTo(manifest),
    results: {
      kind: "results",
      id,
      time,
      follower: "map",
      from: cursorHash(manifest.followers.map),
      cursor,
      replaces: planner.replacedPacks,
      derived: planner.written,
    },
  };
}

/** Plans a run of the map workflow. Returns null if every CVE is mapped already. */
export async function planMap(
  store: DatasetStore,
  id: string,
  time: string,
  progress: ReportProgress,
): Promise<MapPlan | null> {
  const manifest = await readManifestToFollow(store);
  if (!manifest || !isMapDue(manifest)) return null;
  const datasets = [...LEDGER, ...withInputs([ATTRIBUTES, PRECEDENTS]), MAPPING_INDEX];
  return withGeneration(store, { manifest, datasets }, (generation) =>
    DatasetWriter.with(store, { layer: generation.number }, (writer) =>
      makePlan(generation, writer, { id, time, progress }),
    ),
  );
}
