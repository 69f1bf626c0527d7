import { STAGING } from "../../buckets/keys.js";
import type { Change } from "../../domain/changes.js";
import type { Derived } from "./batch.js";
import { writeHandoff } from "./handoff.js";
import type { Output } from "./output.js";

/** Told how far a job has come. It may throw, to cancel the job. */
export type Progress = (done: number, total?: number) => void;

/** Collects the results of one shard. */
export class Derivation {
  readonly changes: Change[] = [];
  readonly observed: Record<string, number> = {};
  readonly growth: Record<string, number> = {};
  snapshots = 0;
  private readonly touched = new Map<string, string[]>();

  constructor(readonly output: Output) {}

  /** Has `key` derived again in the next step, and links it to the record that names it, if one is given. */
  touch(key: string, namedBy?: string): void {
    const links = this.touched.get(key) ?? [];
    if (namedBy !== undefined) links.push(namedBy);
    this.touched.set(key, links);
  }

  async finish(): Promise<Derived> {
    const { store, scratch } = this.output;
    return {
      additions: await this.output.flush(),
      touched: await writeHandoff(store, scratch, this.touched),
      changes: this.changes.length > 0 ? await store.keepJson(this.changes, STAGING) : null,
      observed: this.observed,
      growth: this.growth,
      snapshots: this.snapshots,
    };
  }
}
