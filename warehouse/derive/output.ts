import { writeFile } from "node:fs/promises";
import { DATA } from "../../buckets/keys.js";
import { PackWriter } from "../../buckets/pack/writer.js";
import type { Scratch, Store } from "../../buckets/store.js";
import type { Addition, Definition } from "../datasets.js";
import { SEARCH, type PackDefinition } from "../packs.js";
import { SearchWriter } from "../search/writer.js";
import { Database, pathLiteral } from "../tables/database.js";
import type { TableDefinition } from "../tables/definition.js";
import { columnTypes, TableWriter, writeParquet } from "../tables/writer.js";

/** The new files of one job: a pack or a Parquet file for each dataset that it touches. */
export class Output {
  private readonly packs = new Map<PackDefinition, PackWriter>();
  private readonly tables = new Map<string, { table: TableDefinition; writer: TableWriter }>();
  private opened: Promise<Database> | undefined;
  private indexed: SearchWriter | undefined;

  private constructor(
    readonly store: Store,
    readonly scratch: Scratch,
    private readonly layer: number,
  ) {}

  static with<T>(store: Store, layer: number, work: (output: Output) => Promise<T>): Promise<T> {
    return store.withScratch(async (scratch) => {
      const output = new Output(store, scratch, layer);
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

  pack(definition: PackDefinition): PackWriter {
    const writer = this.packs.get(definition) ?? new PackWriter(this.scratch(), definition.dictionary);
    this.packs.set(definition, writer);
    return writer;
  }

  table<Name extends string>(table: TableDefinition<Name>): TableWriter<Name> {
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
  async flush(): Promise<Addition[]> {
    const additions: Addition[] = [];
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

  /** Stores a table of plain values from headerless CSV, which for many short rows is quicker than `table`. */
  async keepCsv(table: TableDefinition, csv: Buffer, rows: number): Promise<Addition> {
    const [from, to] = [this.scratch(), this.scratch()];
    await writeFile(from, csv);
    const read = `read_csv(${pathLiteral(from)}, header = false, auto_detect = false, hive_partitioning = false, columns = ${columnTypes(table)})`;
    await writeParquet(await this.database(), table, `SELECT * FROM ${read}`, to);
    return this.keep(table, to, rows);
  }

  async keep({ name, kind }: Definition, path: string, rows: number): Promise<Addition> {
    return {
      dataset: name,
      rows,
      ...(await this.store.keep(path, `${DATA}${name}/`, kind === "pack" ? "pack" : "parquet")),
    };
  }
}
