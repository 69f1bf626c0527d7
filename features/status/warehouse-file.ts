import type { Manifest } from "../../buckets/generations/manifest.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { iso } from "../../domain/common/time.js";
import { withoutConfidential } from "../../warehouse/datasets/confidential.js";
import type { Described } from "../../warehouse/datasets/dataset.js";
import { Database, literal } from "../../warehouse/sql/database.js";
import { commentStatements, viewStatements } from "../../warehouse/sql/views.js";
import type { ReadContext } from "./coverage.js";
import { describeSources } from "./sources.js";

const SOURCES_TABLE: Described = {
  name: "sources",
  about:
    "Each source's state when this file was written. A table of one that is not loaded is empty, which proves nothing",
  columns: {
    name: ["VARCHAR", "The source"],
    state: ["VARCHAR", "ok, stale, failing or not_loaded"],
    data_as_of: ["TIMESTAMP", "Its newest record"],
    age_hours: ["BIGINT", "That record's age"],
    records: ["BIGINT", "Current records"],
    licence: ["VARCHAR", "Its terms, which hold for whoever passes this file on"],
    credit: ["VARCHAR", "Whom to credit"],
  },
};

const STAMP_TABLE: Described = {
  name: "stamp",
  about: "Where this file comes from",
  columns: {
    generation: ["BIGINT", "The store's generation"],
    written_at: ["TIMESTAMP", "When it was written"],
    sample: ["BOOLEAN", "It holds only the bundled sample"],
  },
};

function createSourcesTable(manifest: Manifest, now: number): string {
  const rows = describeSources(manifest, now).map(({ name, state, dataAsOf, ageHours, records, licence, credit }) => ({
    name,
    state,
    data_as_of: dataAsOf,
    age_hours: ageHours,
    records,
    licence,
    credit,
  }));
  const columnTypes = Object.fromEntries(Object.entries(SOURCES_TABLE.columns).map(([name, [type]]) => [name, type]));
  const parsed = `from_json(${literal(JSON.stringify(rows))}, ${literal(JSON.stringify([columnTypes]))})`;
  return `CREATE TABLE sources AS SELECT unnest(${parsed}, recursive := true)`;
}

function createStampTable({ generation, sample }: Manifest, now: number): string {
  return `CREATE TABLE stamp AS
    SELECT ${generation}::BIGINT AS generation, TIMESTAMP ${literal(iso(now))} AS written_at,
      ${String(sample)} AS sample`;
}

/** Writes a generation as one DuckDB file that needs nothing else. */
export async function writeWarehouse(context: ReadContext, path: string): Promise<void> {
  const { schema, pathOf } = context.generation;
  // The file is made to be passed on, so it must hold no confidential data.
  const manifest = withoutConfidential(context.generation.manifest);
  if (manifest.generation === 0) throw new NotLoaded("The store is empty, so there is no warehouse yet.");
  const database = await Database.open({ temp_directory: `${path}.spill`, preserve_insertion_order: "false" }, path);
  try {
    const statements = [
      ...viewStatements(schema, manifest, pathOf, "TABLE"),
      createSourcesTable(manifest, context.now),
      createStampTable(manifest, context.now),
      ...[SOURCES_TABLE, STAMP_TABLE].flatMap((table) => commentStatements(table, "TABLE")),
      "CHECKPOINT",
    ];
    await database.run(statements.join(";\n"));
  } finally {
    database.close();
  }
}
