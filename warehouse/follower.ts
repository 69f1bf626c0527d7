import { pruneCache } from "../buckets/clean-up.js";
import { latestGeneration, readGeneration } from "../buckets/generations.js";
import { EMPTY, parseManifest, type Manifest } from "../buckets/manifest.js";
import type { Store } from "../buckets/store.js";
import { messageOf } from "../domain/errors.js";
import { HOUR, MINUTE } from "../domain/time.js";
import { Snapshot } from "./snapshot.js";

/** The generation last served, so that a server can start while the bucket is down. */
const LAST_SERVED = "served.json";
/** In between, asking for the next number is enough. It would not be after an outage long enough for clean-up. */
const FULL_LOOK_EVERY = MINUTE;

/** Checking reads the whole cache, so it gets at most this share of the time. */
const MENDING_SHARE = 0.1;

export interface FollowerEvents {
  swapped(manifest: Manifest): void;
  troubled(message: string): void;
}

/** Keeps the newest generation open for a server, and keeps the old one whenever the new one cannot be had. */
export class Follower {
  /** Why the snapshot may not be the newest. */
  trouble: string | null = null;
  private refreshing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private lookedAt = 0;
  private prunedAt = Date.now();
  private mendAfter = 0;

  private constructor(
    private readonly store: Store,
    private current: Snapshot,
    private readonly events: FollowerEvents,
  ) {}

  static async start(store: Store, every: number, events: FollowerEvents): Promise<Follower> {
    const follower = new Follower(store, await Snapshot.open(store, EMPTY), events);
    await follower.refresh();
    if (follower.trouble !== null) await follower.resumeLastServed().catch(() => undefined);
    follower.timer = setInterval(() => void follower.refresh(), every).unref();
    return follower;
  }

  /** The caller releases it. */
  acquire(): Snapshot {
    return this.current.retain();
  }

  get manifest(): Manifest {
    return this.current.manifest;
  }

  refresh(): Promise<void> {
    return (this.refreshing ??= this.advance()
      .then(
        () => void (this.trouble = null),
        (error: unknown) => {
          if (this.trouble !== messageOf(error)) this.events.troubled(messageOf(error));
          this.trouble = messageOf(error);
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
  mend(): void {
    const started = Date.now();
    if (started < this.mendAfter) return;
    this.mendAfter = Infinity;
    void this.store
      .mendCache()
      .catch((error: unknown) => this.events.troubled(messageOf(error)))
      .finally(() => (this.mendAfter = started + (Date.now() - started) / MENDING_SHARE));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await this.refreshing;
    this.current.release();
  }

  private async advance(): Promise<void> {
    const { bucket, cache } = this.store;
    const { generation } = this.current;
    const routine = this.trouble === null && Date.now() - this.lookedAt < FULL_LOOK_EVERY;
    if (routine && !(await readGeneration(bucket, generation + 1))) return;
    const manifest = await latestGeneration(bucket);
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
    const [previous, next] = [this.current, await Snapshot.open(this.store, manifest)];
    this.current = next;
    previous.release();
    this.events.swapped(manifest);
  }
}
