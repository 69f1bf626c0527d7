import { buffer } from "node:stream/consumers";
import {
  DuckDBDecimalValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  JsonDuckDBValueConverter,
  type DuckDBValueConverter,
  type Json,
} from "@duckdb/node-api";
import { messageOf, Refusal } from "../../domain/errors.js";
import { counted, decodeText, shorten } from "../../domain/text.js";
import { iso } from "../../domain/time.js";
import { conditionOf, expectedSources } from "../../warehouse/answers/coverage.js";
import type { Run } from "../main.js";
import { noteDoubts, openView } from "../reading.js";
import { say, sayJson, table } from "../terminal.js";

const LIST_VIEWS = `SELECT table_name AS view, string_agg(column_name, ', ' ORDER BY ordinal_position) AS columns
  FROM information_schema.columns GROUP BY ALL ORDER BY 1`;
const WIDEST_CELL = 300;

/** DuckDB's own JSON form writes every large integer type as text, and times without their zone. */
const toJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof DuckDBDecimalValue) return value.toDouble();
  const timed = value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue;
  if (timed && value.isFinite) return iso(Number(value.micros / 1000n));
  if (type.alias === "JSON" && typeof value === "string") return JSON.parse(value) as Json;
  return JsonDuckDBValueConverter(value, type, converter);
};

export const run: Run = async (settings, [given = LIST_VIEWS]) => {
  const query = given === "-" ? decodeText(await buffer(process.stdin)) : given;
  if (query.trim() === "") throw new Refusal("The query is empty.");
  const view = await openView(settings);
  const { snapshot } = view;
  const coverage = Object.fromEntries(
    expectedSources(snapshot.manifest).map((name) => [name, conditionOf(view, name)]),
  );
  const result = await (
    await snapshot.database()
  )
    .connected((connection) => connection.runAndReadAll(query))
    .catch((error: unknown) => {
      throw new Refusal(messageOf(error));
    });
  if (settings.format === "json") sayJson(result.convertRowObjects(toJson));
  else {
    const cell = (value: Json): string | number =>
      typeof value === "number"
        ? value
        : shorten(typeof value === "string" ? value : value === null ? "NULL" : JSON.stringify(value), WIDEST_CELL);
    const rows = result.convertRows(toJson).map((row) => row.map(cell));
    for (const line of table(result.columnNames(), rows, String)) say(line);
    say(`(${counted(rows.length, "row")})`);
  }
  noteDoubts(view, coverage);
  return 0;
};
