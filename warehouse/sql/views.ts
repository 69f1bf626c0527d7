import { type Manifest, type Segment, segmentsOf } from "../../buckets/generations/manifest.js";
import { epssDays, TABLES } from "../datasets.js";
import { AUDIT, EPSS, isAuditBucket } from "../ledger/datasets.js";
import { AS_OF_MACRO, commentStatements, CONVENIENCES } from "../tables/conveniences.js";
import type { TableDataset } from "../tables/definition.js";
import { parquet } from "./database.js";

type PathOf = (segment: Segment) => string;

/** The rows of a table's files that no later layer has replaced, with the bookkeeping columns. */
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

export function tableQuery(table: TableDataset, segments: readonly Segment[], pathOf: PathOf): string {
  const columns = Object.entries(table.columns);
  if (segments.length === 0)
    return `SELECT ${columns.map(([name, [type]]) => `NULL::${type} AS "${name}"`).join(", ")} WHERE false`;
  const names = columns.map(([name]) => `"${name}"`).join(", ");
  return `SELECT ${names} FROM (${currentRows(table, segments, pathOf)})${table.owner === undefined ? "" : " WHERE NOT _gone"}`;
}

export function filesOfTable(manifest: Manifest, table: TableDataset): Segment[] {
  if (table === EPSS) return epssDays(manifest);
  const datasets = table === AUDIT ? Object.keys(manifest.datasets).filter(isAuditBucket) : [table.name];
  return datasets.flatMap((name) => segmentsOf(manifest, name));
}

/** The statements that give a generation its views. With `TABLE`, the stored tables are copied in. */
export function viewStatements(manifest: Manifest, pathOf: PathOf, kind: "VIEW" | "TABLE" = "VIEW"): string[] {
  const months = kind === "VIEW" ? Object.keys(manifest.datasets).filter(isAuditBucket) : [];
  return [
    ...TABLES.map(
      (table) => `CREATE ${kind} ${table.name} AS ${tableQuery(table, filesOfTable(manifest, table), pathOf)}`,
    ),
    `CREATE ${kind} ${EPSS_LATEST.name} AS ${tableQuery(EPSS, epssDays(manifest).slice(-1), pathOf)}`,
    ...months.map((name) => `CREATE VIEW ${name} AS ${tableQuery(AUDIT, segmentsOf(manifest, name), pathOf)}`),
    ...CONVENIENCES.map(({ name, query }) => `CREATE VIEW ${name} AS ${query}`),
    AS_OF_MACRO,
    ...(kind === "TABLE" ? allComments(kind) : []),
  ];
}

const EPSS_LATEST = { ...EPSS, name: "epss_latest", about: "The EPSS scores of the newest stored day" };

/** A server leaves them out, since only people read them. */
export function allComments(kind: "VIEW" | "TABLE"): string[] {
  return [
    ...[...TABLES, EPSS_LATEST].flatMap((table) => commentStatements(table, kind)),
    ...CONVENIENCES.flatMap((view) => commentStatements(view, "VIEW")),
  ];
}
