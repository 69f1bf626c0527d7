import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import type { Described, TableDataset } from "../datasets/dataset.js";
import { filesByLabel } from "../datasets/files.js";
import { outdatedMessage, standInName } from "../datasets/outdated-message.js";
import type { Schema } from "../datasets/schema.js";
import { outdatedDatasets } from "../datasets/upgrade.js";
import { literal, parquet } from "./database.js";

type PathOf = (segment: Segment) => string;

/** Returns the query for the rows of a table's files that no later layer has replaced, with the hidden columns. */
export function currentRows(table: TableDataset, segments: readonly Segment[], pathOf: PathOf): string {
  const from = (some: readonly Segment[]): string => parquet(some.map(pathOf));
  const base = segments.filter(({ layer }) => layer === segments[0]?.layer);
  const { owner } = table;
  if (owner === undefined || base.length === segments.length) return `SELECT * FROM ${from(segments)}`;
  // The window runs over the small deltas only. On the base, an anti-join is several times cheaper.
  const deltas = from(segments.slice(base.length));
  return `SELECT * FROM ${from(base)} AS base ANTI JOIN ${deltas} AS deltas USING ("${owner}")
    UNION ALL SELECT * FROM ${deltas} QUALIFY _layer = max(_layer) OVER (PARTITION BY "${owner}")`;
}

/** Returns a query that has a table's columns, and one row of nulls wherever `condition` holds. */
function nullRow({ columns }: TableDataset, condition: string): string {
  const nulls = Object.entries(columns).map(([name, [type]]) => `NULL::${type} AS "${name}"`);
  return `SELECT ${nulls.join(", ")} WHERE ${condition}`;
}

/** Returns the query for a table's visible rows and columns in some of its files. */
export function tableQuery(table: TableDataset, segments: readonly Segment[], pathOf: PathOf): string {
  if (segments.length === 0) return nullRow(table, "false");
  const columns = Object.keys(table.columns).map((name) => `"${name}"`);
  const withoutRemoved = table.owner === undefined ? "" : " WHERE NOT _gone";
  return `SELECT ${columns.join(", ")} FROM (${currentRows(table, segments, pathOf)})${withoutRemoved}`;
}

/** Returns the query for a whole table. For an outdated table it raises an error, so that it never seems empty. */
function wholeTableQuery(schema: Schema, manifest: Manifest, table: TableDataset, pathOf: PathOf): string {
  if (outdatedDatasets(schema, manifest).includes(table))
    return nullRow(table, `error(${literal(outdatedMessage(table.name))})`);
  if (table.wholeFiles === "series") return tableQuery(table, filesByLabel(manifest, table), pathOf);
  const stored = schema.storedNames(manifest, table).map((name) => segmentsOf(manifest, name));
  if (table.permanent || stored.length < 2) return tableQuery(table, stored.flat(), pathOf);
  // The public and the confidential files each have layers of their own.
  return stored.map((files) => tableQuery(table, files, pathOf)).join(" UNION ALL ");
}

/** Returns the statements that give a generation its views. With `TABLE`, the stored tables are copied in. */
export function viewStatements(
  schema: Schema,
  manifest: Manifest,
  pathOf: PathOf,
  kind: "VIEW" | "TABLE" = "VIEW",
): string[] {
  const statements: string[] = [];
  // The view of an outdated table reads a stand-in, which is dropped at the end, so that no query of it can be bound.
  // An error that the view raised itself would be optimised away wherever a filter rules its one row out.
  const outdated = kind === "VIEW" ? outdatedDatasets(schema, manifest) : [];
  const drops: string[] = [];
  for (const table of schema.tables) {
    if (outdated.includes(table)) {
      const standIn = `"${standInName(table.name)}"`;
      statements.push(
        `CREATE TABLE ${standIn} AS ${nullRow(table, "false")}`,
        `CREATE VIEW ${table.name} AS FROM ${standIn}`,
      );
      drops.push(`DROP TABLE ${standIn}`);
    } else statements.push(`CREATE ${kind} ${table.name} AS ${wholeTableQuery(schema, manifest, table, pathOf)}`);
    if (table.newestView) {
      const newest = filesByLabel(manifest, table).slice(-1);
      statements.push(`CREATE ${kind} ${table.newestView.name} AS ${tableQuery(table, newest, pathOf)}`);
    }
    const months = table.monthly && kind === "VIEW" ? schema.storedNames(manifest, table) : [];
    for (const month of months)
      statements.push(`CREATE VIEW ${month} AS ${tableQuery(table, segmentsOf(manifest, month), pathOf)}`);
  }
  return [
    ...statements,
    ...schema.parts.views.map(({ name, query }) => `CREATE VIEW ${name} AS ${query}`),
    ...schema.parts.macros,
    ...(kind === "TABLE" || drops.length > 0 ? allComments(schema, kind) : []),
    ...drops,
  ];
}

/** Returns the statements that describe every view and column. Only people read these, so a server omits them. */
export function allComments(schema: Schema, kind: "VIEW" | "TABLE"): string[] {
  const tables = schema.tables.flatMap((table) =>
    table.newestView ? [table, { ...table, ...table.newestView }] : [table],
  );
  return [
    ...tables.flatMap((table) => commentStatements(table, kind)),
    ...schema.parts.views.flatMap((view) => commentStatements(view, "VIEW")),
  ];
}

export function commentStatements({ name, about, columns }: Described, kind: "VIEW" | "TABLE"): string[] {
  return [
    `COMMENT ON ${kind} ${name} IS ${literal(about)}`,
    ...Object.entries(columns).map(
      ([column, [, meaning]]) => `COMMENT ON COLUMN ${name}."${column}" IS ${literal(meaning)}`,
    ),
  ];
}
