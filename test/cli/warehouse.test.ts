import { DuckDBInstance } from "@duckdb/node-api";
import { parse } from "csv-parse/sync";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";

const FORMULA = '=HYPERLINK("x"),\n2';
let lake;
beforeAll(async () => {
  lake = await Lake.open();
  for (const [asOf, score] of [
    ["2024-07-01T00:00:00.000Z", 3.7],
    ["2024-08-01T23:00:00.000Z", 9.8],
  ])
    await lake.ingest(
      { ...cveFiles([cve("CVE-2024-1000", { score, description: FORMULA })]), ...osvFiles([advisory("GHSA-one")]) },
      { asOf },
    );
});
const sql = (...args) => vulnlake(["sql", ...args, "--data", lake.data]);

async function rowsIn(file, query) {
  const database = await DuckDBInstance.create(file, { access_mode: "READ_ONLY", enable_external_access: "false" });
  const rows = (await (await database.connect()).runAndReadAll(query)).getRowsJson();
  database.closeSync();
  return rows;
}

test("text in a CSV cannot become a formula, and numbers stay numbers", async () => {
  const { stdout } = await sql("SELECT description, -1 AS n, NULL AS nothing FROM cves", "--format", "csv");
  expect(parse(stdout)).toEqual([
    ["description", "n", "nothing"],
    [`'${FORMULA}`, "-1", ""],
  ]);
});

test("a query can be written as Parquet", async () => {
  const file = join(scratchFolder(), "it's.parquet");
  await sql("FROM affected_ranges;", "--format", "parquet", "--output", file);
  expect(
    await vulnlakeJson(["sql", `SELECT package, fixed FROM '${file.replace("'", "''")}'`, "--data", lake.data]),
  ).toEqual([{ package: "widget", fixed: "2.0.0" }]);
});

test("the warehouse file stands alone, is stamped and commented, and answers as of a date", async () => {
  const file = join(scratchFolder(), "lake.duckdb");
  await vulnlake(["warehouse", file, "--data", lake.data]);
  const severityOn = (day) => `(SELECT severity FROM cves_as_of('${day}'))`;
  expect(
    await rowsIn(file, `SELECT generation, ${["2024-06-30", "2024-07-31", "2024-08-01"].map(severityOn)} FROM stamp`),
  ).toEqual([["2", null, "low", "critical"]]);
  expect(
    await rowsIn(file, "SELECT state, age_hours > 0 FROM sources WHERE name IN ('cvelist', 'kev') ORDER BY name"),
  ).toEqual([
    ["stale", true],
    ["not_loaded", null],
  ]);
  expect(
    await rowsIn(file, "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal AND comment IS NULL"),
  ).toEqual([]);
});

test("the site offers that file in the private profile only", async () => {
  const download = async (limits) => fetch(`${(await startApi(lake, { limits })).url}/warehouse.duckdb`);
  const file = join(scratchFolder(), "lake.duckdb");
  writeFileSync(file, Buffer.from(await (await download("private")).arrayBuffer()));
  expect([await rowsIn(file, "SELECT id FROM cves"), (await download("public")).status]).toEqual([
    [["CVE-2024-1000"]],
    404,
  ]);
});
