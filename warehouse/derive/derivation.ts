import { STAGING } from "../../buckets/keys.js";
import type { Change } from "../../domain/changes.js";
import { type LinkKind, linkKey } from "../links.js";
import type { Address } from "../records.js";
import type { Derived } from "./batch.js";
import { writeHandoff } from "./handoff.js";
import type { Output } from "./output.js";

/** Told how far a job has come. It may throw, to cancel the job. */
export type Progress = (done: number, total?: number) => void;

export interface RecordChange extends Address {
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
export class Derivation {
  readonly changes: Change[] = [];
  readonly observed: Record<string, number> = {};
  readonly growth: Record<string, number> = {};
  snapshots = 0;
  private readonly touched = new Map<string, { links: Set<string>; updates: unknown[] }>();

  constructor(readonly output: Output) {}

  /** Has a key derived again in the next step. `link` joins its list, and `update` goes to whatever derives it. */
  touch(kind: LinkKind, name: string, link?: string, update?: unknown): void {
    const key = linkKey(kind, name);
    const touch = this.touched.get(key) ?? { links: new Set(), updates: [] };
    if (link !== undefined) touch.links.add(link);
    if (update !== undefined) touch.updates.push(update);
    this.touched.set(key, touch);
  }

  async finish(): Promise<Derived> {
    const { store, scratch } = this.output;
    const touches = new Map<string, Touch>();
    for (const [key, { links, updates }] of this.touched) touches.set(key, [[...links], updates]);
    return {
      additions: await this.output.flush(),
      touched: await writeHandoff(store, scratch, touches),
      changes: this.changes.length > 0 ? await store.keepJson(this.changes, STAGING) : null,
      observed: this.observed,
      growth: this.growth,
      snapshots: this.snapshots,
    };
  }
}
