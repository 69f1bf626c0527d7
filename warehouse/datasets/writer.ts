import type { DuckDBValue } from "@duckdb/node-api";
import { writeFile } from "node:fs/promises";
import { PackWriter } from "../../buckets/pack/writer.js";
import { DATA } from "../../buckets/storage/keys.js";
import type { Scratch } from "../../buckets/store.js";
import { isPresent } from "../../domain/common/lists.js";
import { SEARCH } from "../search/dataset.js";
import { SearchWriter } from "../search/writer.js";
import { Database, pathLiteral } from "../sql/database.js";
import { columnTypes, TableWriter, writeParquet } from "../sql/writer.js";
import { confidentialName, type Scope } from "./confidential.js";
import type { Dataset, PackDataset, TableDataset } from "./dataset.js";
import type { NewFile } from "./files.js";
import type { DatasetStore } from "./schema.js";

/** Told how far a job has come. It may throw, to cancel the job. */
export type ReportProgress = (done: number, total?: number) => void;

export interface WriterOptions {
  /** The generation that the rows of derived tables are marked with. */
  layer: number;
  /** Whose files it writes. The default is public. */
  scope?: Scope;
}

const ROWS_PER_FILE = 250_000;
const BYTES_PER_FILE = 256 << 20;
const TOKENS_PER_SEGMENT = 3_000_000;

/** Writes the new files of one job: a pack or a Parquet file for each dataset that the job touches. */
export class DatasetWriter {
  private readonly packs = new Map<PackDataset, PackWriter>();
  private readonly tables = new Map<string, { table: TableDataset; writer: TableWriter }>();
  private opened: Promise<Database> | undefined;
  private searchWriter: SearchWriter | undefined;
  /** The files that `flushIfLarge` has stored, and that `flush` has yet to return. */
  private storedEarly: NewFile[] = [];

  private constructor(
    readonly store: DatasetStore,
    readonly scratch: Scratch,
    private readonly options: WriterOptions,
  ) {}

  /** Runs `work` with a writer, and removes the writer's temporary files afterwards. */
  static with<T>(store: DatasetStore, options: WriterOptions, work: (writer: DatasetWriter) => Promise<T>): Promise<T> {
    return store.withScratch(async (scratch) => {
      const writer = new DatasetWriter(store, scratch, options);
      try {
        return await work(writer);
      } finally {
        await writer.opened?.then((database) => database.close());
      }
    });
  }

  /** Returns the job's own DuckDB. It gets one thread, because jobs already run one to a core. */
  database(): Promise<Database> {
    return (this.opened ??= Database.open({ threads: "1", temp_directory: this.scratch() }));
  }

  /** Runs a query in the job's own DuckDB, which has no views. */
  async query<T>(sql: string, values?: DuckDBValue[]): Promise<T[]> {
    const database = await this.database();
    return database.rows<T>(sql, values);
  }

  pack(dataset: PackDataset): PackWriter {
    const writer = this.packs.get(dataset) ?? new PackWriter(this.scratch(), dataset.dictionary);
    this.packs.set(dataset, writer);
    return writer;
  }

  table<Name extends string>(table: TableDataset<Name>): TableWriter<Name> {
    const entry = this.tables.get(table.name) ?? {
      table,
      writer: new TableWriter<string>(table, this.scratch(), this.options.layer),
    };
    this.tables.set(table.name, entry);
    return entry.writer as TableWriter<Name>;
  }

  search(): SearchWriter {
    return (this.searchWriter ??= new SearchWriter());
  }

  /** Whether what has been written is so much that it should be stored, and new files begun. */
  private get isLarge(): boolean {
    const isLargePack = ({ size, bytes }: PackWriter): boolean => size >= ROWS_PER_FILE || bytes >= BYTES_PER_FILE;
    return (
      (this.searchWriter?.tokenCount ?? 0) >= TOKENS_PER_SEGMENT ||
      [...this.packs.values()].some(isLargePack) ||
      [...this.tables.values()].some(({ writer }) => writer.size >= ROWS_PER_FILE)
    );
  }

  /** Stores what has been written if it is large. This bounds the memory that finishing a file takes. */
  async flushIfLarge(): Promise<void> {
    if (this.isLarge) this.storedEarly = await this.flush();
  }

  /** Forgets everything that was written since the last `flush`. */
  discard(): void {
    this.packs.clear();
    this.tables.clear();
    this.searchWriter = undefined;
    this.storedEarly = [];
  }

  /** Stores everything that was written since the last call, and returns the files. */
  async flush(): Promise<NewFile[]> {
    this.searchWriter?.writeTo(this.pack(SEARCH));
    this.searchWriter = undefined;
    const files: (NewFile | null)[] = this.storedEarly.splice(0);
    for (const [dataset, writer] of this.packs) {
      if (writer.size === 0) continue;
      writer.finish();
      files.push(await this.keep(dataset, writer.path, writer.size));
    }
    this.packs.clear();
    for (const { table } of [...this.tables.values()]) files.push(await this.flushTable(table));
    return files.filter(isPresent);
  }

  /** Stores the rows that were written to one table. Returns null if there are none. */
  async flushTable(table: TableDataset): Promise<NewFile | null> {
    const writer = this.tables.get(table.name)?.writer;
    this.tables.delete(table.name);
    if (!writer?.size) return null;
    const path = this.scratch();
    await writer.finish(await this.database(), path);
    return this.keep(table, path, writer.size);
  }

  /** Stores a table of plain values from CSV without a header. For many short rows that is quicker than `table`. */
  async keepCsv(table: TableDataset, csv: Buffer, rows: number): Promise<NewFile> {
    const csvPath = this.scratch();
    await writeFile(csvPath, csv);
    const options = `header = false, auto_detect = false, hive_partitioning = false, columns = ${columnTypes(table)}`;
    const path = this.scratch();
    await writeParquet(
      await this.database(),
      table,
      `SELECT * FROM read_csv(${pathLiteral(csvPath)}, ${options})`,
      path,
    );
    return this.keep(table, path, rows);
  }

  /** Moves a finished local file into the bucket, as a file of a dataset. */
  async keep({ name, kind }: Dataset, path: string, rows: number): Promise<NewFile> {
    const dataset = this.options.scope === "confidential" ? confidentialName(name) : name;
    const file = await this.store.keep(path, `${DATA}${dataset}/`, kind === "pack" ? "pack" : "parquet");
    return { dataset, rows, ...file };
  }
}
