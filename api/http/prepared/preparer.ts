import { existsSync, rmSync } from "node:fs";
import { mkdir, readdir, rm, statfs } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Logger } from "pino";
import { Piscina } from "piscina";
import { type Segment, segmentsOf } from "../../../buckets/generations/manifest.js";
import { PackStack } from "../../../buckets/pack/stack.js";
import type { Store, StoreSettings } from "../../../buckets/store.js";
import { messageOf } from "../../../domain/common/errors.js";
import { SECOND } from "../../../domain/common/time.js";
import { DOCUMENTS } from "../../../features/cves/stored/datasets.js";
import { PREPARED_VERSION, preparedDocuments } from "../../../features/cves/stored/prepared.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import type { GenerationWatcher } from "../../../warehouse/generations/watcher.js";
import type { PrepareTask } from "./thread.js";

/** Smaller files are few of the look-ups, and compaction soon replaces them. */
const MIN_DOCUMENTS = 1000;
/** A prepared file is about this many times the size of the stored one. */
const GROWTH = 15;
/** Preparing stops before the disk has less room than this, which an ingest may need. */
const BYTES_LEFT_FREE = 10 * 2 ** 30;

export interface PreparerParts {
  store: Store;
  watcher: GenerationWatcher;
  log: Logger;
}

/** Prepares the newest generation's documents in the background. Until a file is ready, the stored one is read. */
export class Preparer {
  private readonly pool: Piscina<PrepareTask, void>;
  private readonly folder: string;
  /** The files that could not be prepared. They are not tried again until the next start. */
  private readonly skipped = new Set<string>();
  /** The generation that reads the prepared files. */
  private served: Generation | undefined;
  private running: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly parts: PreparerParts,
    workerData: StoreSettings,
    filename = new URL("./thread.js", import.meta.url).href,
  ) {
    this.folder = join(parts.store.cache.location, "prepared");
    this.pool = new Piscina({
      filename,
      workerData,
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: 10 * SECOND,
      niceIncrement: 19,
    });
  }

  /** How many files are still to be prepared. */
  get waiting(): number {
    return this.wanted().length;
  }

  /** Serves the newest generation from what is ready, and prepares the rest. It resolves when that is done. */
  follow(): Promise<void> {
    this.serveNewest();
    this.running = this.running.then(() => this.prepareAll()).catch((error: unknown) => this.warn(error));
    return this.running;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.pool.destroy();
    await this.running;
    this.stopServing();
  }

  private pathOf({ sha256 }: Segment): string {
    return join(this.folder, `${sha256}.${PREPARED_VERSION}.pack`);
  }

  private get segments(): Segment[] {
    return segmentsOf(this.parts.watcher.manifest, DOCUMENTS.name);
  }

  private wanted(): Segment[] {
    if (this.parts.watcher.manifest.datasets[DOCUMENTS.name]?.version !== DOCUMENTS.version) return [];
    return this.segments.filter(
      (segment) => segment.rows >= MIN_DOCUMENTS && !this.skipped.has(segment.key) && !existsSync(this.pathOf(segment)),
    );
  }

  private async prepareAll(): Promise<void> {
    if (this.wanted().length > 0) await mkdir(this.folder, { recursive: true });
    await this.removeReplaced();
    while (!this.isClosed) {
      // A file is picked at random, so that processes which share the folder seldom prepare the same one.
      const wanted = this.wanted();
      const segment = wanted[Math.floor(Math.random() * wanted.length)];
      if (!segment) return;
      await this.prepare(segment).catch((error: unknown) => {
        this.skipped.add(segment.key);
        this.warn(error);
      });
      this.serveNewest();
    }
  }

  private async prepare(segment: Segment): Promise<void> {
    const { bavail, bsize } = await statfs(this.folder);
    if (bavail * bsize - GROWTH * segment.bytes < BYTES_LEFT_FREE) this.skipped.add(segment.key);
    else await this.pool.run({ manifest: this.parts.watcher.manifest, segment, path: this.pathOf(segment) });
  }

  private async removeReplaced(): Promise<void> {
    if (!existsSync(this.folder) || this.segments.length === 0) return;
    const current = new Set(this.segments.map((segment) => basename(this.pathOf(segment))));
    for (const name of await readdir(this.folder))
      if (!current.has(name)) await rm(join(this.folder, name), { force: true });
  }

  private serveNewest(): void {
    this.stopServing();
    const ready = this.segments.filter((segment) => existsSync(this.pathOf(segment)));
    if (this.isClosed || ready.length === 0) return;
    const generation = this.parts.watcher.acquire();
    try {
      if (generation.outdated.includes(DOCUMENTS)) return;
      const paths = this.segments.map((segment) =>
        ready.includes(segment) ? this.pathOf(segment) : generation.pathOf(segment),
      );
      preparedDocuments.set(generation, { pack: new PackStack(paths), onDamage: () => this.giveUp(ready) });
      this.served = generation;
    } catch (error) {
      // Another process may have removed a file just now.
      this.warn(error);
    } finally {
      generation.release();
    }
  }

  private stopServing(): void {
    if (!this.served) return;
    preparedDocuments.get(this.served)?.pack.close();
    preparedDocuments.delete(this.served);
    this.served = undefined;
  }

  /** Removes files of which one is damaged. They are prepared again after the next start. */
  private giveUp(segments: Segment[]): void {
    this.stopServing();
    for (const segment of segments) {
      this.skipped.add(segment.key);
      rmSync(this.pathOf(segment), { force: true });
    }
    this.warn("a file was damaged");
  }

  private warn(error: unknown): void {
    if (!this.isClosed) this.parts.log.warn({ cause: messageOf(error) }, "look-ups are served without prepared files");
  }
}
