// Keeps every project's document in memory, so that a question about all of them reads almost nothing.
import type { Bucket } from "../../buckets/storage/bucket.js";
import { compareText, mapConcurrently } from "../../domain/common/lists.js";
import { MINUTE } from "../../domain/common/time.js";
import { WATCHES } from "../notifications/watches/store.js";
import type { ReadContext } from "../status/coverage.js";
import { withoutMeter } from "./judge.js";
import { decodeHashes } from "./stored/keys.js";
import { type Project, PROJECTS } from "./stored/project.js";
import { PROJECT_CHANGES } from "./stored/revisions.js";
import { uploadWatch } from "./watches.js";

export interface Entry {
  id: string;
  project: Project;
  /** The hashes of the packages of each upload in force. */
  hashes: Uint32Array[];
}

/** The projects at one moment, by name. It is replaced when any changes, so it can be the key of a cache. */
export type Snapshot = readonly Entry[];

/** A writer that died before it logged its change is noticed by a listing, after this long at most. */
const LIST_EVERY = 5 * MINUTE;
const PARALLEL_READS = 16;

export class Portfolio {
  private readonly entries = new Map<string, Entry>();
  /** The newest version of each document at the last listing, with those of watches that have been seen to. */
  private readonly listed = new Map<string, string>();
  private snapshot: Snapshot | undefined;
  private position = 0;
  private listedAt = -Infinity;
  private running: Promise<unknown> = Promise.resolve();
  private waiting: Promise<Snapshot> | undefined;

  constructor(private readonly bucket: Bucket) {}

  /** Returns the projects, with every change that was complete when this was called. */
  current(context: ReadContext): Promise<Snapshot> {
    // A refresh that is under way may have looked too early, so callers share the one after it.
    this.waiting ??= this.running.then(() => {
      this.waiting = undefined;
      return this.refresh(context);
    });
    const { waiting } = this;
    this.running = waiting.catch(() => undefined);
    return waiting;
  }

  private async refresh(context: ReadContext): Promise<Snapshot> {
    if (performance.now() - this.listedAt > LIST_EVERY) await this.list(context);
    const changed = new Set<string>();
    let position = this.position;
    for (let id = await PROJECT_CHANGES.read(this.bucket, position + 1); id !== null;) {
      changed.add(id);
      id = await PROJECT_CHANGES.read(this.bucket, ++position + 1);
    }
    await mapConcurrently([...changed], PARALLEL_READS, (id) => this.read(id));
    this.position = position;
    return (this.snapshot ??= [...this.entries.values()].sort((a, b) => compareText(a.project.name, b.project.name)));
  }

  private async list(context: ReadContext): Promise<void> {
    const position = await PROJECT_CHANGES.newest(this.bucket);
    const versions = await PROJECTS.newestVersions(this.bucket);
    const changed = [...versions].filter(([id, version]) => this.listed.get(id) !== version);
    await mapConcurrently(changed, PARALLEL_READS, async ([id, version]) => {
      await this.read(id);
      this.listed.set(id, version);
    });
    this.position = position;
    await this.adoptWatches(context);
    this.listedAt = performance.now();
  }

  /** Makes a project of each watch that has none, as those of release 0.1.0. */
  private async adoptWatches(context: ReadContext): Promise<void> {
    const { bucket } = this;
    const watches = await WATCHES.newestVersions(bucket);
    for (const id of [...watches.keys()].filter((one) => !this.entries.has(one))) {
      const watch = await WATCHES.document(bucket, id).read();
      if (watch) await uploadWatch(withoutMeter(context, bucket), watch, { admits: (stored) => !stored });
    }
  }

  private async read(id: string): Promise<void> {
    const stored = await PROJECTS.document(this.bucket, id).read();
    this.snapshot = undefined;
    if (!stored) {
      this.entries.delete(id);
      return;
    }
    const hashes = stored.inForce.map(({ keys }) => decodeHashes(keys));
    const project = { ...stored, inForce: stored.inForce.map((one) => ({ ...one, keys: "" })), replaced: [] };
    this.entries.set(id, { id, project, hashes });
  }
}
