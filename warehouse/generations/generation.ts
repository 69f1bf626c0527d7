import type { DuckDBValue } from "@duckdb/node-api";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { readLatestManifest } from "../../buckets/generations/generations.js";
import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import { PackStack } from "../../buckets/pack/stack.js";
import { NotBuilt } from "../../domain/common/errors.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { confidentialName } from "../datasets/confidential.js";
import type { Dataset, PackDataset } from "../datasets/dataset.js";
import { outdatedMessage } from "../datasets/outdated-message.js";
import type { DatasetStore, Schema } from "../datasets/schema.js";
import { outdatedDatasets, refuseNewerData } from "../datasets/upgrade.js";
import { Database, type Row } from "../sql/database.js";
import { viewStatements } from "../sql/views.js";

const PARALLEL_DOWNLOADS = 8;

/** One published state of the store, read-only, with its files on this machine. */
export class Generation {
  private readonly packs = new Map<string, PackStack>();
  private readonly paths = new Map<string, string>();
  /** The datasets that another release wrote. Reading one of them throws, and all the others answer. */
  readonly outdated: readonly Dataset[];
  private opening: Promise<Database> | undefined;
  private users = 1;

  private constructor(
    private readonly store: DatasetStore,
    readonly manifest: Manifest,
  ) {
    this.outdated = outdatedDatasets(store.schema, manifest);
  }

  /** Opens a manifest's datasets, or only some of them, so that a job downloads no more than it reads. */
  static async open(
    store: DatasetStore,
    manifest: Manifest,
    datasets = store.schema.parts.datasets,
  ): Promise<Generation> {
    refuseNewerData(store.schema, manifest);
    const generation = new Generation(store, manifest);
    const readable = datasets.filter((dataset) => !generation.outdated.includes(dataset));
    const files = readable.flatMap((dataset) => generation.files(dataset).flat());
    await mapConcurrently(files, PARALLEL_DOWNLOADS, async (file) => {
      generation.paths.set(file.key, await store.fetch(file));
    });
    for (const dataset of readable) if (dataset.kind === "pack") generation.openPack(dataset);
    return generation;
  }

  static async latest(store: DatasetStore, datasets?: readonly Dataset[]): Promise<Generation> {
    return Generation.open(store, await readLatestManifest(store.bucket), datasets);
  }

  get number(): number {
    return this.manifest.generation;
  }

  get schema(): Schema {
    return this.store.schema;
  }

  /** Returns a dataset's files, in one list for each name that it is stored under. Within a list, the oldest is first. */
  files(dataset: Dataset): Segment[][] {
    this.refuseOutdated(dataset);
    return this.schema.storedNames(this.manifest, dataset).map((name) => segmentsOf(this.manifest, name));
  }

  pack(dataset: PackDataset): PackStack {
    const pack = this.packs.get(dataset.name);
    if (pack) return pack;
    this.refuseOutdated(dataset);
    throw new Error(`The generation was opened without the pack "${dataset.name}".`);
  }

  /** Returns the confidential values of a pack that has them under the same keys as the public ones, if there are any. */
  confidentialPack(dataset: PackDataset): PackStack | null {
    const name = confidentialName(dataset.name);
    return name in this.manifest.datasets ? this.pack({ ...dataset, name }) : null;
  }

  readonly pathOf = ({ key }: Segment): string => {
    const path = this.paths.get(key);
    if (path === undefined) throw new Error(`The generation was opened without ${key}.`);
    return path;
  };

  /** Returns a local path to one file of a dataset that the generation may have been opened without. */
  fetch(file: Segment): Promise<string> {
    return this.store.fetch(file);
  }

  /** Returns DuckDB with this generation's views. It is started on first use. */
  database(): Promise<Database> {
    this.opening ??= this.openDatabase().catch((error: unknown) => {
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }

  /** Runs a query against this generation's views. `T` is the caller's word for the columns that it selects. */
  async query<T = Row>(sql: string, values?: DuckDBValue[]): Promise<T[]> {
    const database = await this.database();
    return database.rows<T>(sql, values);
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

  /** Runs `work`, then releases the generation. */
  async use<T>(work: (generation: this) => Promise<T> | T): Promise<T> {
    try {
      return await work(this);
    } finally {
      this.release();
    }
  }

  private refuseOutdated({ name }: Dataset): void {
    const dataset = this.schema.find(name);
    if (dataset && this.outdated.includes(dataset)) throw new NotBuilt(outdatedMessage(dataset.name));
  }

  private openPack({ name, permanent, confidential }: PackDataset): void {
    const open = (stackName: string, files: Segment[]): void => {
      // Permanent values never replace one another, so the largest file can be searched first.
      const ordered = permanent ? files.toSorted((a, b) => a.rows - b.rows) : files;
      this.packs.set(stackName, new PackStack(ordered.map(this.pathOf)));
    };
    const publicFiles = segmentsOf(this.manifest, name);
    const confidentialFiles = segmentsOf(this.manifest, confidentialName(name));
    if (confidential === "same_keys") {
      open(name, publicFiles);
      open(confidentialName(name), confidentialFiles);
    } else open(name, [...confidentialFiles, ...publicFiles]);
  }

  private async openDatabase(): Promise<Database> {
    const database = await Database.open({ temp_directory: join(this.store.scratchRoot, `spill-${randomUUID()}`) });
    try {
      await database.run(viewStatements(this.schema, this.manifest, this.pathOf).join(";\n"));
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }
}

/** Opens a generation for the length of `work`. */
export async function withGeneration<T>(
  store: DatasetStore,
  { manifest, datasets }: { manifest?: Manifest; datasets?: readonly Dataset[] },
  work: (generation: Generation) => Promise<T> | T,
): Promise<T> {
  const generation = await Generation.open(store, manifest ?? (await readLatestManifest(store.bucket)), datasets);
  return generation.use(work);
}

/** Returns a function that makes its value once for each generation, and remembers it while that is open. */
export function perGeneration<T>(make: (generation: Generation) => T): (generation: Generation) => T {
  const made = new WeakMap<Generation, T>();
  return (generation) => {
    if (!made.has(generation)) made.set(generation, make(generation));
    return made.get(generation) as T;
  };
}
