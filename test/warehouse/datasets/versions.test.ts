// Fails when a dataset's content changes and no version is raised, because stores would then keep the old content.
// `versions.json` has the versions and a hash of each dataset, as derived from a fixed store. After raising a version,
// record it again with `npm run test:quick -- versions --update`.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { canonicalJson, sha256 } from "../../../domain/common/canonical-json.js";
import { BUILDERS } from "../../../features/builders.js";
import { SCHEMA } from "../../../features/schema.js";
import { COMPUTED } from "../../../features/statistics/datasets.js";
import { SOURCES } from "../../../sources/registry.js";
import { datasetsToUpgrade } from "../../../warehouse/publish/plan-rebuild.js";
import { parquet } from "../../../warehouse/sql/database.js";
import { contentsOf } from "../../support/contents.js";
import { Lake } from "../../support/lake.js";
import {
  acmeAdvisory,
  amazonFiles,
  endOfLifeFiles,
  providerFiles,
  redHatFiles,
  redHatVex,
} from "../../support/vendors.js";
import { MORE_RECORDS } from "./more-records.js";
import { advisory, cve } from "../../support/fixtures.js";
import { Repo } from "../../support/git.js";

const NOW = "2025-01-27T00:00:00.000Z";
const VENDORS = {
  ...(await redHatFiles([redHatVex("CVE-2024-1000")])),
  ...providerFiles([acmeAdvisory("ACME-1", "CVE-2024-1000")]),
  ...amazonFiles([["ALAS-1", "CVE-2024-1000"]]),
  ...endOfLifeFiles({ debian: [["10", "2022-09-10", "2024-06-30"]] }),
};
const recorded = JSON.parse(readFileSync(join(import.meta.dirname, "versions.json"), "utf8"));

/** Reads the datasets that `contentsOf` leaves out: the statistics, and the tables that have no view. */
async function otherContents(generation) {
  const contents = { [COMPUTED.name]: [...generation.pack(COMPUTED).entries()].map(String).sort() };
  for (const table of SCHEMA.derived.filter(({ internal }) => internal)) {
    const paths = generation.files(table).flat().map(generation.pathOf);
    const rows = await generation.query(`SELECT to_json(t)::VARCHAR AS json FROM ${parquet(paths)} t ORDER BY 1`);
    contents[table.name] = rows.map(({ json }) => json);
  }
  return contents;
}

let manifest;
let hashes;
beforeAll(async () => {
  const lake = await Lake.open();
  cpSync(join(import.meta.dirname, "../../releases/0.1.0/store"), lake.data, { recursive: true });
  await lake.rebuild();
  expect((await lake.ingest({ ...MORE_RECORDS, ...VENDORS }, { now: NOW, allowShrink: true })).errors).toEqual([]);
  await lake.followUp({ time: NOW });
  const archive = new Repo();
  for (const [day, score] of [
    ["2020-01-01", 5.3],
    ["2020-02-01", 9.8],
  ])
    archive.commit(day, {
      "CVE-2024-1000.json": cve("CVE-2024-1000", { score }),
      "a.json": advisory("GHSA-a", { score, aliases: ["CVE-2024-1000"] }),
    });
  for (const source of ["cvelist", "osv"]) await lake.backfill(source, archive.folder);
  manifest = await lake.manifest();
  const { tables, packs } = await contentsOf(lake);
  const contents = { ...tables, ...packs, ...(await lake.read(otherContents)) };
  for (const { name } of SCHEMA.derived) expect(Object.keys(contents[name]), `${name} needs a record`).not.toEqual([]);
  hashes = Object.fromEntries(SCHEMA.derived.map(({ name }) => [name, sha256(canonicalJson(contents[name]))]));
});

/** Names the datasets whose content differs from the recorded one, and which an upgrade would not rebuild. */
function changedWithoutUpgrade(current) {
  const datasets = Object.entries(recorded.datasets).map(([name, { version }]) => [name, { version, segments: [] }]);
  const ofLastRelease = { ...manifest, datasets: Object.fromEntries(datasets), parsers: recorded.parsers };
  const rebuilt = datasetsToUpgrade(SCHEMA, BUILDERS, ofLastRelease).map(({ name }) => name);
  return Object.keys(current).filter(
    (name) => current[name] !== recorded.datasets[name]?.hash && !rebuilt.includes(name),
  );
}

test("a dataset's content changes only together with its version, an input's or a parser's", async () => {
  // The recording is refused first, so that --update cannot be used to hide a change.
  expect(changedWithoutUpgrade(hashes), "Raise the version of these datasets").toEqual([]);
  const current = {
    parsers: Object.fromEntries(SOURCES.map(({ name, parserVersion }) => [name, parserVersion])),
    datasets: Object.fromEntries(SCHEMA.derived.map(({ name, version }) => [name, { version, hash: hashes[name] }])),
  };
  await expect(`${JSON.stringify(current, null, 2)}\n`).toMatchFileSnapshot("versions.json");
});

test("the check notices other content under the same version", () => {
  const { kev } = recorded.datasets;
  expect(changedWithoutUpgrade({ kev: sha256(kev.hash) })).toEqual(["kev"]);
});
