import {
  DuckDBDecimalValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBValueConverter,
  type Json,
  JsonDuckDBValueConverter,
} from "@duckdb/node-api";
import { buffer } from "node:stream/consumers";
import type { Bucket } from "../../buckets/storage/bucket.js";
import { csvLine } from "../../domain/common/csv.js";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { counted, decodeText, shorten } from "../../domain/common/text.js";
import { iso } from "../../domain/common/time.js";
import { Portfolio } from "../../features/projects/portfolio.js";
import { addProjectView, PROJECT_VIEWS, projectViewsIn } from "../../features/projects/sql.js";
import { openStore } from "../../features/schema.js";
import { describeCoverage, expectedSources, type ReadContext } from "../../features/status/coverage.js";
import { type Database, literal } from "../../warehouse/sql/database.js";
import { allComments } from "../../warehouse/sql/views.js";
import { storeSettings } from "../settings/wiring.js";
import { noteDoubts, openReadContext } from "../terminal/reading.js";
import { table } from "../../domain/common/table.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

const LIST_VIEWS = `SELECT view_name AS view, any_value(v.comment) AS about, string_agg(column_name, ', ' ORDER BY column_index) AS columns
  FROM duckdb_views() v JOIN duckdb_columns() ON table_name = view_name WHERE NOT v.internal GROUP BY ALL ORDER BY 1`;
const WIDEST_CELL = 300;

/** Converts a value to JSON. DuckDB's own converter writes all large integers as text, and times without a zone. */
const toJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof DuckDBDecimalValue) return value.toDouble();
  const isTimestamp = value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue;
  if (isTimestamp && value.isFinite) return iso(Number(value.micros / 1000n));
  if (type.alias === "JSON" && typeof value === "string") return JSON.parse(value) as Json;
  return JsonDuckDBValueConverter(value, type, converter);
};

function tableCell(value: Json): string | number {
  if (typeof value === "number") return value;
  if (value === null) return "NULL";
  return shorten(typeof value === "string" ? value : JSON.stringify(value), WIDEST_CELL);
}

/** Adds the views of the projects that a query reads. Their rows are in scratch files, which last until it ends. */
async function addProjectViews(
  { bucket, ...context }: ReadContext & { bucket: Bucket },
  database: Database,
  query: string,
  scratch: () => string,
): Promise<void> {
  const isListing = query === LIST_VIEWS;
  const names = isListing ? Object.keys(PROJECT_VIEWS) : projectViewsIn(query);
  const entries = isListing || names.length === 0 ? [] : await new Portfolio(bucket).current(context);
  for (const name of names)
    await addProjectView(database, name, entries, { bucket, now: context.now, path: scratch() });
}

export const run: Run = async (settings, [given = LIST_VIEWS]) => {
  const query = given === "-" ? decodeText(await buffer(process.stdin)) : given;
  if (query.trim() === "") throw new Refusal("The query is empty.");
  const context = await openReadContext(settings);
  const { generation } = context;
  const { format, output } = settings;
  if ((format === "parquet") !== (output !== null))
    throw new Refusal("--format parquet and --output FILE go together. The other formats go to standard output.");
  const database = await generation.database();
  // The descriptions of views and columns are added only for a query that may read them. While a table is outdated
  // they cannot be added later, so the views have them from the start.
  const hasDescriptions = generation.outdated.some(({ kind }) => kind === "table");
  if (!hasDescriptions && /duckdb_|information_schema/i.test(query))
    await database.run(allComments(generation.schema, "VIEW").join(";"));
  const statement =
    output === null
      ? query
      : `COPY (${query.trim().replace(/;+$/, "")}\n) TO ${literal(output)} (FORMAT parquet, COMPRESSION zstd)`;
  const store = await openStore(storeSettings(settings));
  const result = await store.withScratch(async (scratch) => {
    await addProjectViews({ ...context, bucket: store.bucket }, database, query, scratch);
    return database
      .connected((connection) => connection.runAndReadAll(statement))
      .catch((error: unknown) => {
        throw new Refusal(messageOf(error));
      });
  });
  if (output !== null) say(`Wrote ${counted(Number(result.getRows()[0]?.[0]), "row")} to ${output}.`);
  else if (format === "json") sayJson(result.convertRowObjects(toJson));
  else if (format === "csv")
    for (const row of [result.columnNames(), ...result.convertRows(toJson)]) process.stdout.write(csvLine(row));
  else {
    const rows = result.convertRows(toJson).map((row) => row.map(tableCell));
    for (const line of table(result.columnNames(), rows, String)) say(line);
    say(`(${counted(rows.length, "row")})`);
  }
  noteDoubts(context, describeCoverage(context, expectedSources(generation.manifest)));
  return 0;
};
