// The map workflow's first step: indexes the channels, learns the precedents, and finds the CVEs that are due.
import { STAGING } from "../../buckets/keys.js";
import { type FileRef, type Manifest, segmentsOf } from "../../buckets/manifest.js";
import { firstAtLeast } from "../../buckets/pack/file.js";
import { keyHash } from "../../buckets/pack/format.js";
import type { Store } from "../../buckets/store.js";
import { object } from "../../domain/json.js";
import type { Override } from "../../domain/pkgset/packages.js";
import { shardCount } from "../../domain/shards.js";
import { withAdditions } from "../datasets.js";
import type { Derived, Results } from "../derive/batch.js";
import { Derivation, type Progress } from "../derive/derivation.js";
import { writeHandoff } from "../derive/handoff.js";
import { Output } from "../derive/output.js";
import { cursorHash } from "../derive/source-state.js";
import { ATTRIBUTES, MAPPING_INDEX, type PackDefinition, PRECEDENTS, RECORDS, TIMELINES } from "../packs.js";
import { recordOf } from "../records.js";
import { Snapshot } from "../snapshot.js";
import { CHANNEL_PACKAGES, CVE_KEYS } from "../tables/pkgset.js";
import { currentRows } from "../tables/views.js";
import { indexAttributes } from "./attributes.js";
import { learnPrecedents, type SubjectReader } from "./learn.js";
import { writePrecedents } from "./precedents.js";
import { channelsMark, isMapDue, type MapCursor, mapCursorOf, operatorFile, quietUpTo } from "./state.js";

export interface MapPlan {
  /** The generation that is mapped, with the new attributes and precedents. */
  manifest: FileRef;
  due: FileRef | null;
  shards: number;
  /** A CVE whose records are all from this generation or before raises no event. */
  quietUpTo?: number;
  results: Results;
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
  readonly derived: Derived[] = [];
  /** The hashes of the keys whose packages or precedents have changed. */
  private readonly changedKeys = new Set<number>();

  constructor(
    private readonly snapshot: Snapshot,
    private readonly output: Output,
    private readonly progress: Progress,
  ) {
    this.manifest = snapshot.manifest;
    this.before = mapCursorOf(snapshot.manifest);
  }

  private get haveChannelsMoved(): boolean {
    return this.before?.channels !== channelsMark(this.snapshot.manifest);
  }

  /** The CVEs that changed and may concern a package, and those that share a key with a package or precedent that changed. */
  async dueCves(): Promise<string[]> {
    if (this.haveChannelsMoved) {
      for (const hash of await indexAttributes(this.snapshot, this.output, this.progress)) this.changedKeys.add(hash);
      await this.replace(ATTRIBUTES);
    }
    const indexed = await Snapshot.open(this.output.store, this.manifest, [ATTRIBUTES, PRECEDENTS]);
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
          this.snapshot.pack(MAPPING_INDEX).get(cve) !== null;
        if ((changed && mayMatch()) || keys.some((key) => this.changedKeys.has(key))) due.push(cve);
      }
      return due;
    });
  }

  /** The CVEs of the overrides before and after, if those have changed. */
  overriddenCves(): string[] {
    const overrides = operatorFile(this.snapshot, "overrides");
    const earlierHash = this.before?.overrides ?? null;
    if ((overrides?.hash ?? null) === earlierHash) return [];
    const earlier = earlierHash === null ? [] : object(recordOf(this.snapshot, earlierHash)).content;
    return ([earlier, overrides?.content ?? []].flat() as Override[]).map(({ cve }) => cve);
  }

  /** Writes the precedents anew if they have changed, and gives the hashes of their keys. */
  private async learn(indexed: Snapshot, isPackageKey: (hash: number) => boolean): Promise<Set<number>> {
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
    const query = `SELECT cve_id, hashes, _layer > ${mapped}, ${summary} FROM (${currentRows(CVE_KEYS, files, this.snapshot.pathOf)})`;
    let done = 0;
    for await (const rows of (await this.output.database()).stream<KeyRow>(query)) {
      this.progress((done += rows.length));
      yield* rows;
    }
  }

  /** Makes what has been written since the last call the whole of a pack. */
  private async replace({ name, version }: PackDefinition): Promise<void> {
    const derived = await new Derivation(this.output).finish();
    const datasets = { ...this.manifest.datasets, [name]: { version, segments: [] } };
    this.manifest = withAdditions({ ...this.manifest, datasets }, derived.additions);
    this.replaced.push(name);
    this.derived.push(derived);
  }
}

/** Null when every CVE is mapped already. */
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
      const planner = new Planner(snapshot, output, progress);
      const due = new Map([...(await planner.dueCves()), ...planner.overriddenCves()].map((cve) => [cve, null]));
      const overrides = operatorFile(snapshot, "overrides")?.hash ?? null;
      const cursor = { generation, channels: channelsMark(manifest), overrides, at: time } satisfies MapCursor;
      const { replaced: replaces, derived } = planner;
      return {
        manifest: await store.keepJson(planner.manifest, STAGING),
        due: await writeHandoff(store, output.scratch, due),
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
