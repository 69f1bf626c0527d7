import { writeFile } from "node:fs/promises";
import { PackWriter } from "../../buckets/pack/writer.js";
import { DATA } from "../../buckets/storage/keys.js";
import type { Scratch, Store } from "../../buckets/store.js";
import type { Dataset, NewFile } from "../datasets.js";
import { type PackDataset, SEARCH } from "../packs.js";
import { SearchWriter } from "../search/writer.js";
import { Database, pathLiteral } from "../sql/database.js";
import { columnTypes, TableWriter, writeParquet } from "../sql/writer.js";
import type { TableDataset } from "../tables/definition.js";

/** The new files of one job: a pack or a Parquet file for each dataset that it touches. */
export class DatasetWriter {
  private readonly packs = new Map<PackDataset, PackWriter>();
  private readonly tables = new Map<string, { table: TableDataset; writer: TableWriter }>();
  private opened: Promise<Database> | undefined;
  private indexed: SearchWriter | undefined;

  private constructor(
    readonly store: Store,
    readonly scratch: Scratch,
    private readonly layer: number,
  ) {}

  static with<T>(store: Store, layer: number, work: (output: DatasetWriter) => Promise<T>): Promise<T> {
    return store.withScratch(async (scratch) => {
      const output = new DatasetWriter(store, scratch, layer);
      try {
        return await work(output);
      } finally {
        await output.opened?.then((database) => database.close());
      }
    });
  }

  /** Jobs already run one to a core. */
  database(): Promise<Database> {
    return (this.opened ??= Database.open({ threads: "1", temp_directory: this.scratch() }));
  }

  pack(definition: PackDataset): PackWriter {
    const writer = this.packs.get(definition) ?? new PackWriter(this.scratch(), definition.dictionary);
    this.packs.set(definition, writer);
    return writer;
  }

  table<Name extends string>(table: TableDataset<Name>): TableWriter<Name> {
    const entry = this.tables.get(table.name) ?? {
      table,
      writer: new TableWriter<string>(table, this.scratch(), this.layer),
    };
    this.tables.set(table.name, entry);
    return entry.writer as TableWriter<Name>;
  }

  search(): SearchWriter {
    return (this.indexed ??= new SearchWriter());
  }

  /** Stores what was written since the last call. */
  async flush(): Promise<NewFile[]> {
    const additions: NewFile[] = [];
    this.indexed?.writeTo(this.pack(SEARCH));
    this.indexed = undefined;
    for (const [definition, writer] of this.packs) {
      if (writer.size === 0) continue;
      writer.finish();
      additions.push(await this.keep(definition, writer.path, writer.size));
    }
    for (const { table, writer } of this.tables.values()) {
      if (writer.size === 0) continue;
      const path = this.scratch();
      await writer.finish(await this.database(), path);
      additions.push(await this.keep(table, path, writer.size));
    }
    this.packs.clear();
    this.tables.clear();
    return additions;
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

  /** Stores a table of plain values from headerless CSV, which for many short rows is quicker than `table`. */
  async keepCsv(table: TableDataset, csv: Buffer, rows: number): Promise<NewFile> {
    const [from, to] = [this.scratch(), this.scratch()];
    await writeFile(from, csv);
    const read = `read_csv(${pathLiteral(from)}, header = false, auto_detect = false, hive_partitioning = false, columns = ${columnTypes(table)})`;
    await writeParquet(await this.database(), table, `SELECT * FROM ${read}`, to);
    return this.keep(table, to, rows);
  }

  async keep({ name, kind }: Dataset, path: string, rows: number): Promise<NewFile> {
    return {
      dataset: name,
      rows,
      ...(await this.store.keep(path, `${DATA}${name}/`, kind === "pack" ? "pack" : "parquet")),
    };
  }
}
