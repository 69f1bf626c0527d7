import { join } from "node:path";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import { PackStack } from "../../buckets/pack/stack.js";
import type { Store } from "../../buckets/store.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { outdatedDatasets, refuseNewerData } from "../datasets.js";
import { type PackDataset, PACKS } from "../packs.js";
import { Database } from "../sql/database.js";
import { viewStatements } from "../sql/views.js";

const PARALLEL_DOWNLOADS = 8;

/** One generation, read-only, with all its files on this machine. */
export class Generation {
  private readonly packs = new Map<string, PackStack>();
  private opening: Promise<Database> | undefined;
  private users = 1;

  private constructor(
    readonly manifest: Manifest,
    private readonly paths: Map<string, string>,
    private readonly spillFolder: string,
  ) {}

  /** `only` limits it to the datasets that a job needs, so that a worker downloads no more. */
  static async open(store: Store, manifest: Manifest, only?: readonly { name: string }[]): Promise<Generation> {
    refuseNewerData(manifest);
    const outdated = outdatedDatasets(manifest);
    if (outdated.length > 0) {
      throw new NotLoaded(
        `Another release derived this store's ${outdated.join(", ")}. A worker derives them again at its next ingest, or run "vulnlake rebuild".`,
      );
    }
    const names = only?.map(({ name }) => name) ?? [
      ...new Set([...Object.keys(manifest.datasets), ...PACKS.map(({ name }) => name)]),
    ];
    const segments = names.flatMap((name) => segmentsOf(manifest, name));
    const paths = await mapConcurrently(
      segments,
      PARALLEL_DOWNLOADS,
      async (file) => [file.key, await store.fetch(file)] as const,
    );
    const generation = new Generation(
      manifest,
      new Map(paths),
      join(store.scratchRoot, `spill-${crypto.randomUUID()}`),
    );
    for (const { name, permanent } of PACKS.filter((pack) => names.includes(pack.name))) {
      // Permanent values never replace one another, so the largest file can be searched first.
      const files = segmentsOf(manifest, name).toSorted((a, b) => (permanent ? a.rows - b.rows : 0));
      generation.packs.set(name, new PackStack(files.map(generation.pathOf)));
    }
    return generation;
  }

  static async latest(store: Store, only?: readonly { name: string }[]): Promise<Generation> {
    return Generation.open(store, await readLatestManifest(store.bucket), only);
  }

  get number(): number {
    return this.manifest.generation;
  }

  pack({ name }: PackDataset): PackStack {
    const pack = this.packs.get(name);
    if (!pack) throw new Error(`The snapshot was opened without the pack "${name}".`);
    return pack;
  }

  readonly pathOf = ({ key }: Segment): string => {
    const path = this.paths.get(key);
    if (path === undefined) throw new Error(`The snapshot was opened without ${key}.`);
    return path;
  };

  /** DuckDB with this generation's views. */
  database(): Promise<Database> {
    this.opening ??= this.openDatabase().catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }

  /** Keeps it open until the matching `release`. */
  retain(): this {
    this.users++;
    return this;
  }

  release(): void {
    if (--this.users > 0) return;
    for (const pack of this.packs.values()) pack.close();
    this.opening?.then((database) => database.close()).catch(() => undefined);
  }

  /** Runs `work`, then releases it. */
  async use<T>(work: (generation: this) => Promise<T> | T): Promise<T> {
    try {
      return await work(this);
    } finally {
      this.release();
    }
  }

  private async openDatabase(): Promise<Database> {
    const database = await Database.open({ temp_directory: this.spillFolder });
    try {
      await database.run(viewStatements(this.manifest, this.pathOf).join(";\n"));
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }
}

/** Remembers something for as long as its snapshot lives. */
export function perGeneration<T>(make: (generation: Generation) => T): (generation: Generation) => T {
  const made = new WeakMap<Generation, T>();
  return (generation) => {
    if (!made.has(generation)) made.set(generation, make(generation));
    return made.get(generation) as T;
  };
}
