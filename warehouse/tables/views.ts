import { type Manifest, type Segment, segmentsOf } from "../../buckets/manifest.js";
import { epssDays, TABLES } from "../datasets.js";
import { parquet } from "./database.js";
import type { TableDefinition } from "./definition.js";
import { AUDIT, EPSS, isAuditBucket, OBSERVATIONS } from "./permanent.js";

type PathOf = (segment: Segment) => string;

/** The rows of a table's files that no later layer has replaced, with the bookkeeping columns. */
export function currentRows(table: TableDefinition, segments: readonly Segment[], pathOf: PathOf): string {
  const from = (some: readonly Segment[]): string => parquet(some.map(pathOf));
  const base = segments.filter(({ layer }) => layer === segments[0]?.layer);
  const { owner } = table;
  if (owner === undefined || base.length === segments.length) return `SELECT * FROM ${from(segments)}`;
  // The window runs over the small deltas only. On the base, an anti-join is several times cheaper.
  const deltas = from(segments.slice(base.length));
  return `SELECT * FROM ${from(base)} AS base ANTI JOIN ${deltas} AS deltas USING ("${owner}")
    UNION ALL SELECT * FROM ${deltas} QUALIFY _layer = max(_layer) OVER (PARTITION BY "${owner}")`;
}

export function tableQuery(table: TableDefinition, segments: readonly Segment[], pathOf: PathOf): string {
  const columns = Object.entries(table.columns);
  if (segments.length === 0)
    return `SELECT ${columns.map(([name, [type]]) => `NULL::${type} AS "${name}"`).join(", ")} WHERE false`;
  const names = columns.map(([name]) => `"${name}"`).join(", ");
  return `SELECT ${names} FROM (${currentRows(table, segments, pathOf)})${table.owner === undefined ? "" : " WHERE NOT _gone"}`;
}

export function filesOfTable(manifest: Manifest, table: TableDefinition): Segment[] {
  if (table === EPSS) return epssDays(manifest);
  const datasets = table === AUDIT ? Object.keys(manifest.datasets).filter(isAuditBucket) : [table.name];
  return datasets.flatMap((name) => segmentsOf(manifest, name));
}

const QUARANTINE = `SELECT source, part, id, observed_at, note AS reason, hash FROM ${OBSERVATIONS.name}
  WHERE kind = 'quarantined' QUALIFY generation = max(generation) OVER (PARTITION BY source, id) AND hash IS NOT NULL`;

/** The statements that give a generation its views. */
export function viewStatements(manifest: Manifest, pathOf: PathOf): string[] {
  const view = (name: string, query: string): string => `CREATE VIEW ${name} AS ${query}`;
  const months = Object.keys(manifest.datasets).filter(isAuditBucket);
  return [
    ...TABLES.map((table) => view(table.name, tableQuery(table, filesOfTable(manifest, table), pathOf))),
    ...months.map((name) => view(name, tableQuery(AUDIT, segmentsOf(manifest, name), pathOf))),
    view("epss_latest", tableQuery(EPSS, epssDays(manifest).slice(-1), pathOf)),
    view("quarantine", QUARANTINE),
  ];
}
