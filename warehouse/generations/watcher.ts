import { readLatestManifest, readManifest } from "../../buckets/generations/generations.js";
import { EMPTY_MANIFEST, type Manifest, parseManifest } from "../../buckets/generations/manifest.js";
import { pruneCache } from "../../buckets/maintenance/clean-up.js";
import { messageOf } from "../../domain/common/errors.js";
import { HOUR, MINUTE } from "../../domain/common/time.js";
import type { DatasetStore } from "../datasets/schema.js";
import { Generation } from "./generation.js";

/** The cache keeps the manifest last served under this key, so that a server can start while the bucket is down. */
const LAST_SERVED = "served.json";
/**
 * How often the bucket is searched for its newest manifest. In between, it is enough to ask for the next number.
 * That alone would not do, because clean-up can remove the next generation during a long outage.
 */
const FULL_CHECK_EVERY = MINUTE;

/** A repair reads the whole cache, so repairs may take at most this share of the time. */
const REPAIR_TIME_SHARE = 0.1;

export interface WatcherEvents {
  swapped(manifest: Manifest): void;
  failed(message: string): void;
}

/** Keeps the newest generation open for a server. While a new one cannot be read, the old one stays in use. */
export class GenerationWatcher {
  /** Why the last refresh failed, if it did. The open generation may then not be the newest. */
  lastError: string | null = null;
  private refreshing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private fullCheckAt = 0;
  private prunedAt = Date.now();
  private nextRepairAt = 0;

  private constructor(
    private readonly store: DatasetStore,
    private current: Generation,
    private readonly events: WatcherEvents,
  ) {}

  /** Opens the newest generation, or failing that the one last served, and then checks every `every` milliseconds. */
  static async start(store: DatasetStore, every: number, events: WatcherEvents): Promise<GenerationWatcher> {
    const watcher = new GenerationWatcher(store, await Generation.open(store, EMPTY_MANIFEST), events);
    await watcher.refresh();
    if (watcher.lastError !== null) await watcher.resumeLastServed().catch(() => undefined);
    watcher.timer = setInterval(() => void watcher.refresh(), every).unref();
    return watcher;
  }

  /** Returns the current generation, which the caller must release. */
  acquire(): Generation {
    return this.current.retain();
  }

  get manifest(): Manifest {
    return this.current.manifest;
  }

  /** Checks for a newer generation, or joins the check that is under way. A failure is kept in `lastError`. */
  refresh(): Promise<void> {
    this.refreshing ??= this.advanceAndReport().finally(() => (this.refreshing = undefined));
    return this.refreshing;
  }

  /** Moves to the newest generation. Unlike `refresh`, it never relies on a check that began before the call. */
  async catchUp(): Promise<void> {
    await this.refreshing;
    this.fullCheckAt = 0;
    await this.refresh();
  }

  /** Starts to fetch the cache's corrupt files again, unless a repair ran recently. Call it after a read fails. */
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

  private async advanceAndReport(): Promise<void> {
    try {
      await this.advance();
      this.lastError = null;
    } catch (error) {
      const message = messageOf(error);
      if (message !== this.lastError) this.events.failed(message);
      this.lastError = message;
    }
  }

  private async advance(): Promise<void> {
    const { bucket, cache } = this.store;
    const { number: generation } = this.current;
    const isQuickCheck = this.lastError === null && Date.now() - this.fullCheckAt < FULL_CHECK_EVERY;
    if (isQuickCheck && !(await readManifest(bucket, generation + 1))) return;
    const manifest = await readLatestManifest(bucket);
    this.fullCheckAt = Date.now();
    if (manifest.generation < generation)
      throw new Error(`${bucket.location} no longer holds generation ${generation}.`);
    if (manifest.generation === generation) return;
    await this.swap(manifest);
    // Failures are ignored from here on, because the cache is only a convenience and may be read-only.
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
    const previous = this.current;
    this.current = await Generation.open(this.store, manifest);
    previous.release();
    this.events.swapped(manifest);
  }
}
