import { readLatestManifest, readManifest } from "../../buckets/generations/generations.js";
import { EMPTY_MANIFEST, type Manifest, parseManifest } from "../../buckets/generations/manifest.js";
import { pruneCache } from "../../buckets/maintenance/clean-up.js";
import { messageOf } from "../../domain/common/errors.js";
import { HOUR, MINUTE } from "../../domain/common/time.js";
import type { DatasetStore } from "../datasets/schema.js";
import { Generation } from "./generation.js";

/** The generation last served, so that a server can start while the bucket is down. */
const LAST_SERVED = "served.json";
/** In between, asking for the next number is enough. It would not be after an outage long enough for clean-up. */
const FULL_LOOK_EVERY = MINUTE;

/** Checking reads the whole cache, so it gets at most this share of the time. */
const REPAIR_TIME_SHARE = 0.1;

export interface WatcherEvents {
  swapped(manifest: Manifest): void;
  failed(message: string): void;
}

/** Keeps the newest generation open for a server, and keeps the old one whenever the new one cannot be had. */
export class GenerationWatcher {
  /** Why the snapshot may not be the newest. */
  lastError: string | null = null;
  private refreshing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private lookedAt = 0;
  private prunedAt = Date.now();
  private nextRepairAt = 0;

  private constructor(
    private readonly store: DatasetStore,
    private current: Generation,
    private readonly events: WatcherEvents,
  ) {}

  static async start(store: DatasetStore, every: number, events: WatcherEvents): Promise<GenerationWatcher> {
    const follower = new GenerationWatcher(store, await Generation.open(store, EMPTY_MANIFEST), events);
    await follower.refresh();
    if (follower.lastError !== null) await follower.resumeLastServed().catch(() => undefined);
    follower.timer = setInterval(() => void follower.refresh(), every).unref();
    return follower;
  }

  /** The caller releases it. */
  acquire(): Generation {
    return this.current.retain();
  }

  get manifest(): Manifest {
    return this.current.manifest;
  }

  refresh(): Promise<void> {
    return (this.refreshing ??= this.advance()
      .then(
        () => void (this.lastError = null),
        (error: unknown) => {
          if (this.lastError !== messageOf(error)) this.events.failed(messageOf(error));
          this.lastError = messageOf(error);
        },
      )
      .finally(() => (this.refreshing = undefined)));
  }

  /** Unlike `refresh`, it never settles for a look that began before the call. */
  async catchUp(): Promise<void> {
    await this.refreshing;
    this.lookedAt = 0;
    await this.refresh();
  }

  /** After a read has failed: fetches again whatever is spoilt in the cache. */
  repairCache(): void {
    const started = Date.now();
    if (started < this.nextRepairAt) return;
    this.nextRepairAt = Infinity;
    void this.store
      .repairCache()
      .catch((error: unknown) => this.events.failed(messageOf(error)))
      .finally(() => (this.nextRepairAt = started + (Date.now() - started) / REPAIR_TIME_SHARE));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await this.refreshing;
    this.current.release();
  }

  private async advance(): Promise<void> {
    const { bucket, cache } = this.store;
    const { number: generation } = this.current;
    const routine = this.lastError === null && Date.now() - this.lookedAt < FULL_LOOK_EVERY;
    if (routine && !(await readManifest(bucket, generation + 1))) return;
    const manifest = await readLatestManifest(bucket);
    this.lookedAt = Date.now();
    if (manifest.generation < generation)
      throw new Error(`${bucket.location} no longer holds generation ${generation}.`);
    if (manifest.generation === generation) return;
    await this.swap(manifest);
    // The cache is a convenience, and may be read-only.
    await cache.write(LAST_SERVED, Buffer.from(JSON.stringify(manifest))).catch(() => undefined);
    if (Date.now() - this.prunedAt < HOUR) return;
    this.prunedAt = Date.now();
    await pruneCache(this.store, Date.now()).catch(() => undefined);
  }

  private async resumeLastServed(): Promise<void> {
    const bytes = await this.store.cache.read(LAST_SERVED);
    if (bytes) await this.swap(parseManifest(bytes, LAST_SERVED));
  }

  private async swap(manifest: Manifest): Promise<void> {
    const [previous, next] = [this.current, await Generation.open(this.store, manifest)];
    this.current = next;
    previous.release();
    this.events.swapped(manifest);
  }
}
