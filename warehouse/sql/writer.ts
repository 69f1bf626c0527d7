import { SpoolFile } from "../../buckets/storage/spool-file.js";
import { HIDDEN_OWNER, storedColumns, type TableDataset } from "../datasets/dataset.js";
import { type Database, literal, pathLiteral } from "./database.js";

const BATCH_CHARACTERS = 1 << 16;

export function writeParquet(database: Database, table: TableDataset, query: string, path: string): Promise<void> {
  return database.run(
    `COPY (${query} ORDER BY ${table.orderBy}) TO ${literal(path)} (FORMAT parquet, COMPRESSION zstd)`,
  );
}

/** Returns a table's stored columns and their types, as the `columns` option of DuckDB's file readers takes them. */
export function columnTypes(table: TableDataset): string {
  const entries = storedColumns(table).map(([name, type]) => `${literal(name)}: ${literal(type)}`);
  return `{${entries.join(", ")}}`;
}

/** Writes a table's file. The rows are collected as JSON lines, which DuckDB converts to Parquet on its own threads. */
export class TableWriter<Name extends string = string> {
  size = 0;
  private readonly file: SpoolFile;
  private lines = "";
  private longestLine = 0;

  constructor(
    private readonly table: TableDataset<Name>,
    path: string,
    private readonly layer: number,
  ) {
    this.file = new SpoolFile(path);
  }

  add(row: Record<Name, unknown>): void {
    this.write(row);
  }

  /** Replaces an owner's rows. If it has none now but may have had some, writes a tombstone that hides those. */
  replace(owner: string, rows: Record<Name, unknown>[], mayHaveRows: boolean): void {
    const isOwnerHidden = this.table.owner === HIDDEN_OWNER;
    for (const row of rows) this.write(isOwnerHidden ? { ...row, [HIDDEN_OWNER]: owner } : row);
    if (rows.length === 0 && mayHaveRows) this.write({ [this.table.owner ?? ""]: owner, _gone: true });
  }

  async finish(database: Database, path: string): Promise<void> {
    this.spool();
    this.file.flush();
    const hiddenColumns =
      this.table.owner === undefined ? "" : ` REPLACE (${this.layer}::BIGINT AS _layer, _gone IS NOT NULL AS _gone)`;
    const maxObjectSize = Math.max(1 << 24, this.longestLine * 4);
    const options = `format = 'newline_delimited', hive_partitioning = false, maximum_object_size = ${maxObjectSize}`;
    const rows = `read_json(${pathLiteral(this.file.path)}, ${options}, columns = ${columnTypes(this.table)})`;
    await writeParquet(database, this.table, `SELECT *${hiddenColumns} FROM ${rows}`, path);
  }

  private write(row: object): void {
    let line = JSON.stringify(row);
    // Half a surrogate pair, which JSON.stringify writes as an escape, would make DuckDB refuse the whole file.
    if (line.includes("\\ud"))
      line = JSON.stringify(row, (_, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
    this.lines += `${line}\n`;
    this.longestLine = Math.max(this.longestLine, line.length);
    this.size++;
    if (this.lines.length >= BATCH_CHARACTERS) this.spool();
  }

  private spool(): void {
    this.file.append(Buffer.from(this.lines));
    this.lines = "";
  }
}
