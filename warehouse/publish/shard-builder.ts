import { STAGING } from "../../buckets/storage/keys.js";
import type { ClaimKind } from "../../domain/claims/kinds.js";
import { decodeText } from "../../domain/common/text.js";
import type { Change } from "../../domain/ingest/changes.js";
import { SOURCES } from "../../sources/registry.js";
import type { Source } from "../../sources/source.js";
import type { Scope } from "../datasets/confidential.js";
import { linkKey, type LinkKind } from "../datasets/links.js";
import type { DatasetWriter } from "../datasets/writer.js";
import type { Generation } from "../generations/generation.js";
import { collectionName, quarantinedInPart, type RecordAddress } from "../ledger/address.js";
import { readClaim } from "../ledger/claims.js";
import { readQuarantinedBytes, type RecordVersion } from "../ledger/records.js";
import type { BuildContext, Builder, DirtyKey } from "./builder.js";
import { type ObservedChange, RecordChange } from "./record-change.js";
import { ShardFileWriter } from "./shard-files.js";
import type { PendingGeneration, ShardResult } from "./work.js";

/** What passes from the first step of a publish to the second, for one key. */
export type DirtyKeyEntry = [links: string[], updates: unknown[]];

const LINKS_IN_MEMORY = 50_000;

/** Returns the result of a job that only wrote files and events. */
export async function finishShard(writer: DatasetWriter, changes: readonly Change[] = []): Promise<ShardResult> {
  return {
    additions: await writer.flush(),
    touched: null,
    changes: changes.length > 0 ? await writer.store.keepJson(changes, STAGING) : null,
    observed: {},
    growth: {},
    snapshots: 0,
  };
}

/** Runs the builders of one scope for one shard of one step, and collects what they make. */
export class ShardBuilder implements BuildContext {
  private readonly changes: Change[] = [];
  /** The links of the keys that were marked lately. They wait here because many records repeat the same link. */
  private readonly recentLinks = new Map<string, Set<string>>();
  private recentLinkCount = 0;
  private readonly dirtyKeys: ShardFileWriter<DirtyKeyEntry>;
  private readonly observed: Record<string, number> = {};
  private readonly growth: Record<string, number> = {};
  private snapshots = 0;

  constructor(
    readonly generation: Generation,
    readonly writer: DatasetWriter,
    readonly pending: PendingGeneration,
    readonly builders: readonly Builder[],
    readonly scope: Scope,
  ) {
    this.dirtyKeys = new ShardFileWriter(writer.scratch);
  }

  markDirty(kind: LinkKind, name: string, link?: string): void {
    const key = linkKey(kind, name);
    let links = this.recentLinks.get(key);
    if (!links) {
      links = new Set();
      this.recentLinks.set(key, links);
    } else if (link === undefined || links.has(link)) return;
    if (link !== undefined) links.add(link);
    if (++this.recentLinkCount >= LINKS_IN_MEMORY) this.writeRecentLinks();
  }

  sendUpdate(kind: LinkKind, name: string, update: unknown): void {
    this.dirtyKeys.add(linkKey(kind, name), [[], [update]]);
  }

  logChange(change: Change): void {
    // The change feed is part of every export.
    if (this.scope === "public") this.changes.push(change);
  }

  countSnapshot(): void {
    this.snapshots++;
  }

  /** Counts a new observation for the report. */
  countObservation({ source, kind }: RecordAddress): void {
    const collection = collectionName(source, kind);
    this.observed[collection] = (this.observed[collection] ?? 0) + 1;
  }

  /** Adds a version to the manifest's counts of current records, or with `by` -1 takes it out. */
  countVersion({ source, kind }: RecordAddress, version: RecordVersion | undefined, by: 1 | -1): void {
    const growth = version?.hash ? by : 0;
    const collection = collectionName(source, kind);
    this.growth[collection] = (this.growth[collection] ?? 0) + growth;
    if (kind !== "quarantined" || !version?.hash) return;
    const ofPart = quarantinedInPart(source, version.part);
    this.growth[ofPart] = (this.growth[ofPart] ?? 0) + by;
  }

  /** Gives a changed record to the builders of each kind of claim that its source makes. */
  buildRecord(observed: ObservedChange): void {
    // A store may hold records of a source that this release does not have.
    const source = SOURCES.find(({ name }) => name === observed.address.source);
    if (!source?.claims) return;
    for (const kind of Object.keys(source.claims) as ClaimKind[]) {
      if (observed.address.kind === "record") this.buildClaim(source, kind, observed);
      else this.buildUnreadable(source, kind, observed);
    }
  }

  buildKey(kind: LinkKind, key: DirtyKey): void {
    for (const { keys } of this.builders) keys?.[kind]?.(key, this);
  }

  async finish(): Promise<ShardResult> {
    const { writer, observed, growth, snapshots } = this;
    this.writeRecentLinks();
    const touched = await this.dirtyKeys.finish(writer.store);
    return { ...(await finishShard(writer, this.changes)), touched, observed, growth, snapshots };
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- it ties the claim to its builders
  private buildClaim<Kind extends ClaimKind>(source: Source, kind: Kind, observed: ObservedChange): void {
    const change = new RecordChange(source, observed, (hash) => readClaim(this.generation, { source, kind, hash }));
    for (const { records } of this.builders) records?.[kind]?.(change, this);
  }

  private buildUnreadable(source: Source, kind: ClaimKind, observed: ObservedChange): void {
    const change = new RecordChange(source, observed, (hash) =>
      decodeText(readQuarantinedBytes(this.generation, hash)),
    );
    for (const { unreadable } of this.builders) unreadable?.[kind]?.(change, this);
  }

  private writeRecentLinks(): void {
    for (const [key, links] of this.recentLinks) this.dirtyKeys.add(key, [[...links], []]);
    this.recentLinks.clear();
    this.recentLinkCount = 0;
  }
}
