import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from "@duckdb/node-api";
import { messageOf, NotBuilt } from "../../domain/common/errors.js";
import { outdatedMessageIn } from "../datasets/outdated-message.js";

export type Row = Record<string, unknown>;

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** DuckDB reads `*`, `?` and `[` in a path as a pattern, and a data directory may hold any of them. */
export function pathLiteral(path: string): string {
  return literal(path.replace(/[*?[]/g, "[$&]"));
}

export function parquet(paths: readonly string[]): string {
  return `read_parquet([${paths.map(pathLiteral).join(", ")}], hive_partitioning = false)`;
}

/** A timestamp column as the text that `instant` gives. */
export function isoText(column: string): string {
  return `strftime(${column}, '%Y-%m-%dT%H:%M:%S.%gZ')`;
}

/** A DuckDB, by default in memory, that never fetches an extension. */
export class Database {
  private constructor(private readonly instance: DuckDBInstance) {}

  static async open(options: Record<string, string> = {}, path = ":memory:"): Promise<Database> {
    // Slow to load, and look-ups do without it.
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const fixed = { autoinstall_known_extensions: "false", autoload_known_extensions: "false", memory_limit: "512MB" };
    const database = new Database(await DuckDBInstance.create(path, { ...fixed, ...options }));
    await database.run("SET GLOBAL TimeZone = 'UTC'");
    return database;
  }

  /** A connection runs one statement at a time, so each piece of work gets its own. */
  async connected<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const connection = await this.instance.connect();
    try {
      return await work(connection);
    } catch (error) {
      const outdated = outdatedMessageIn(messageOf(error));
      throw outdated === undefined ? error : new NotBuilt(outdated);
    } finally {
      connection.closeSync();
    }
  }

  async run(sql: string): Promise<void> {
    await this.connected((connection) => connection.run(sql));
  }

  /** `T` is the caller's word for the columns that it selected. BIGINT comes back as a `bigint`. */
  rows<T = Row>(sql: string, values: DuckDBValue[] = []): Promise<T[]> {
    return this.connected(async (connection) => (await connection.runAndReadAll(sql, values)).getRowObjectsJS() as T[]);
  }

  /** In batches of rows as lists, for results that are too large to hold. */
  async *stream<T>(sql: string): AsyncGenerator<T[]> {
    const connection = await this.instance.connect();
    try {
      for await (const rows of (await connection.stream(sql)).yieldRowsJs()) yield rows as T[];
    } finally {
      connection.closeSync();
    }
  }

  close(): void {
    this.instance.closeSync();
  }
}
