// A builder keeps one derived dataset up to date. A publish calls it in two steps: first for each record that changed,
// and then for each key that those records name. A rebuild makes the same calls for every record.
import type { Manifest, Segment } from "../../buckets/generations/manifest.js";
import type { ClaimKind, ClaimTypes } from "../../domain/claims/kinds.js";
import type { Change } from "../../domain/ingest/changes.js";
import type { Shard } from "../../domain/ingest/shards.js";
import type { Source } from "../../sources/source.js";
import type { Scope } from "../datasets/confidential.js";
import type { Dataset } from "../datasets/dataset.js";
import type { LabelledSegment } from "../datasets/files.js";
import { type LinkKind, LINKS } from "../datasets/links.js";
import type { DatasetWriter } from "../datasets/writer.js";
import type { Generation } from "../generations/generation.js";
import type { RecordChange } from "./record-change.js";
import type { PendingGeneration } from "./work.js";

/** What a builder works with. */
export interface BuildContext {
  /** The store as it is before this step. It has the builder's dataset and that dataset's inputs. */
  readonly generation: Generation;
  readonly writer: DatasetWriter;
  readonly pending: PendingGeneration;
  /** Whose records are being built. `generation` and `writer` see only that scope's files. */
  readonly scope: Scope;
  /** Has a key built in the second step. `link` joins the key's list in `links`. */
  markDirty(kind: LinkKind, name: string, link?: string): void;
  /** Has a key built in the second step, and passes a JSON value to the builders of that key. */
  sendUpdate(kind: LinkKind, name: string, update: unknown): void;
  /** Adds an event to the change feed. */
  logChange(change: Change): void;
  /** Counts one new CVE snapshot for the report. */
  countSnapshot(): void;
}

/** A key that a changed record names, or used to name. */
export interface DirtyKey {
  name: string;
  /** Its list in `links`, with what this publish adds. */
  links: string[];
  /** The values that the first step sent to it. */
  updates: unknown[];
}

/** Builds one index file for each of some files of a table, and keeps it as long as that file is wanted. */
export interface FileIndexer {
  /** Returns the files that should have an index, oldest first. */
  wanted(manifest: Manifest): LabelledSegment[];
  /** Writes one file's index. The newest file also gets the one that was newest before this publish. */
  index(file: LabelledSegment, previous: Segment | undefined, build: BuildContext): Promise<void>;
}

export interface Builder {
  dataset: Dataset;
  /** By the kind of claim: called for each changed record of a source that makes such claims. */
  records?: { [Kind in ClaimKind]?: (change: RecordChange<ClaimTypes[Kind]>, build: BuildContext) => void };
  /** The same for what is no readable record: an id that was only announced, or bytes in quarantine. */
  unreadable?: { [Kind in ClaimKind]?: (change: RecordChange<string>, build: BuildContext) => void };
  /** By the kind of key: called in the second step for each dirty key. */
  keys?: Partial<Record<LinkKind, (key: DirtyKey, build: BuildContext) => void>>;
  /** Called in the first step of a rebuild, for a dataset that is also restored from a permanent table of its own. */
  replay?(shard: Shard, build: BuildContext): Promise<void>;
  files?: FileIndexer;
}

/** Whether a builder reads the records of a source. */
export function readsSource({ records = {}, unreadable = {} }: Builder, { claims = {} }: Source): boolean {
  return Object.keys(claims).some((kind) => kind in records || kind in unreadable);
}

/** Returns the builders that take part in a publish: those of the scope, and in a rebuild those of its datasets. */
export function activeBuilders(builders: readonly Builder[], pending: PendingGeneration, scope: Scope): Builder[] {
  const inScope = builders.filter(({ dataset }) => scope === "public" || dataset.confidential);
  const wanted = inScope.filter(({ dataset }) => isBuilding(pending, dataset));
  // The builders of `links` find the dirty keys, so they also run for any dataset that is built by key.
  const needsKeys = wanted.some(({ keys }) => keys);
  return inScope.filter((builder) => wanted.includes(builder) || (needsKeys && builder.dataset === LINKS));
}

/** Whether a publish builds a dataset. Only the rebuild for an upgrade leaves some out. */
export function isBuilding({ only }: PendingGeneration, { name }: Dataset): boolean {
  return only?.includes(name) ?? true;
}
