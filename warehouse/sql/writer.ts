import { SpoolFile } from "../../buckets/storage/spool-file.js";
import { HIDDEN_OWNER, storedColumns, type TableDataset } from "../datasets/dataset.js";
import { type Database, literal, pathLiteral } from "./database.js";

const BATCH_CHARACTERS = 1 << 16;

export function writeParquet(database: Database, table: TableDataset, query: string, path: string): Promise<void> {
  return database.run(
    `COPY (${query} ORDER BY ${table.orderBy}) TO ${literal(path)} (FORMAT parquet, COMPRESSION zstd)`,
  );
}

/** For the `columns` option of DuckDB's file readers. */
export function columnTypes(table: TableDataset): string {
  return `{${storedColumns(table)
    .map(([name, type]) => `${literal(name)}: ${literal(type)}`)
    .join(", ")}}`;
}

/** Collects a table's rows as JSON lines, which DuckDB then reads off the JavaScript thread. */
export class TableWriter<Name extends string = string> {
  size = 0;
  private readonly file: SpoolFile;
  private lines = "";
  private longest = 0;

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

  /** Gives an owner these rows in place of those it may have had. */
  replace(owner: string, rows: Record<Name, unknown>[], mayHaveRows: boolean): void {
    const isOwnerHidden = this.table.owner === HIDDEN_OWNER;
    for (const row of rows) this.write(isOwnerHidden ? { ...row, [HIDDEN_OWNER]: owner } : row);
    if (rows.length === 0 && mayHaveRows) this.write({ [this.table.owner ?? ""]: owner, _gone: true });
  }

  async finish(database: Database, path: string): Promise<void> {
    this.spool();
    this.file.flush();
    const bookkeeping =
      this.table.owner === undefined ? "" : ` REPLACE (${this.layer}::BIGINT AS _layer, _gone IS NOT NULL AS _gone)`;
    const options = `format = 'newline_delimited', hive_partitioning = false, maximum_object_size = ${Math.max(1 << 24, this.longest * 4)}`;
    const rows = `read_json(${pathLiteral(this.file.path)}, ${options}, columns = ${columnTypes(this.table)})`;
    await writeParquet(database, this.table, `SELECT *${bookkeeping} FROM ${rows}`, path);
  }

  private write(row: object): void {
    let line = JSON.stringify(row);
    // Half a surrogate pair, which JSON.stringify writes as an escape, would make DuckDB refuse the whole file.
    if (line.includes("\\ud"))
      line = JSON.stringify(row, (_, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
    this.lines += `${line}\n`;
    this.longest = Math.max(this.longest, line.length);
    this.size++;
    if (this.lines.length >= BATCH_CHARACTERS) this.spool();
  }

  private spool(): void {
    this.file.append(Buffer.from(this.lines));
    this.lines = "";
  }
}
