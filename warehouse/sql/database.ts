import type { DuckDBConnection, DuckDBInstance, DuckDBValue } from "@duckdb/node-api";
import { messageOf, NotBuilt } from "../../domain/common/errors.js";
import { outdatedMessageIn } from "../datasets/outdated-message.js";

export type Row = Record<string, unknown>;

/** Quotes text as an SQL string. */
export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** Quotes a path to read, and escapes `*`, `?` and `[`. A directory's name may hold them, and DuckDB sees a pattern. */
export function pathLiteral(path: string): string {
  return literal(path.replace(/[*?[]/g, "[$&]"));
}

/** Returns the SQL that reads Parquet files as one table. */
export function parquet(paths: readonly string[]): string {
  return `read_parquet([${paths.map(pathLiteral).join(", ")}], hive_partitioning = false)`;
}

/** Returns the SQL that formats a timestamp column as ISO 8601 text, in the form that `instant` returns. */
export function isoText(column: string): string {
  return `strftime(${column}, '%Y-%m-%dT%H:%M:%S.%gZ')`;
}

/** A DuckDB database, which is in memory unless a path is given. It never downloads an extension. */
export class Database {
  private constructor(private readonly instance: DuckDBInstance) {}

  static async open(options: Record<string, string> = {}, path = ":memory:"): Promise<Database> {
    // DuckDB is imported only here, because it is slow to load and look-ups by key do not need it.
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const fixed = { autoinstall_known_extensions: "false", autoload_known_extensions: "false", memory_limit: "512MB" };
    const database = new Database(await DuckDBInstance.create(path, { ...fixed, ...options }));
    await database.run("SET GLOBAL TimeZone = 'UTC'");
    return database;
  }

  /** Runs `work` with a connection of its own, because a connection runs only one statement at a time. */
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

  /** Returns all the rows of a query. `T` describes its columns, and is not checked. BIGINT becomes `bigint`. */
  rows<T = Row>(sql: string, values: DuckDBValue[] = []): Promise<T[]> {
    return this.connected(async (connection) => {
      const result = await connection.runAndReadAll(sql, values);
      return result.getRowObjectsJS() as T[];
    });
  }

  /** Yields a result that is too large to hold, in batches. Each row is a list of values. */
  async *stream<T>(sql: string): AsyncGenerator<T[]> {
    const connection = await this.instance.connect();
    try {
      const result = await connection.stream(sql);
      for await (const rows of result.yieldRowsJs()) yield rows as T[];
    } finally {
      connection.closeSync();
    }
  }

  close(): void {
    this.instance.closeSync();
  }
}
