import { STAGING } from "../../buckets/storage/keys.js";
import type { Change } from "../../domain/ingest/changes.js";
import { linkKey, type LinkKind } from "../datasets/links.js";
import type { DatasetWriter } from "../datasets/writer.js";
import type { RecordAddress } from "../ledger/records.js";
import { writeShardFile } from "./shard-files.js";
import type { ShardResult } from "./work.js";

/** Told how far a job has come. It may throw, to cancel the job. */
export type ReportProgress = (done: number, total?: number) => void;

export interface RecordChange extends RecordAddress {
  /** The hash of the version that stands now, or null after a removal. */
  current: string | null;
  /** The version that the derived data still reflects. */
  replaced: string | null;
  /** The parts of the source that those two versions came from. */
  part: string;
  replacedPart?: string;
  /** In a rebuild, every earlier version; `changes` then stays as it is. */
  replayed?: string[];
}

export type Touch = [links: string[], updates: unknown[]];

/** Collects the results of one shard. */
export class ShardBuilder {
  readonly changes: Change[] = [];
  readonly observed: Record<string, number> = {};
  readonly growth: Record<string, number> = {};
  snapshots = 0;
  private readonly touched = new Map<string, { links: Set<string>; updates: unknown[] }>();

  constructor(readonly output: DatasetWriter) {}

  /** Has a key derived again in the next step. `link` joins its list, and `update` goes to whatever derives it. */
  touch(kind: LinkKind, name: string, link?: string, update?: unknown): void {
    const key = linkKey(kind, name);
    const touch = this.touched.get(key) ?? { links: new Set(), updates: [] };
    if (link !== undefined) touch.links.add(link);
    if (update !== undefined) touch.updates.push(update);
    this.touched.set(key, touch);
  }

  async finish(): Promise<ShardResult> {
    const { store, scratch } = this.output;
    const touches = new Map<string, Touch>();
    for (const [key, { links, updates }] of this.touched) touches.set(key, [[...links], updates]);
    return {
      additions: await this.output.flush(),
      touched: await writeShardFile(store, scratch, touches),
      changes: this.changes.length > 0 ? await store.keepJson(this.changes, STAGING) : null,
      observed: this.observed,
      growth: this.growth,
      snapshots: this.snapshots,
    };
  }
}
