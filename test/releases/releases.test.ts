// Every later version must open each pinned release's store, honour its interface and replay its histories.
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { storeName } from "../../buckets/generations/generations.js";
import { allPrivateDocuments } from "../../buckets/private/document.js";
import { VERSION } from "../../cli/process/package.js";
import { SETTINGS } from "../../cli/settings/settings.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { SAMPLE_EARLIER, writeSample } from "../../sources/sample/index.js";
import { verifyStore } from "../../warehouse/transfer/verify.js";
import * as workflows from "../../workflows/index.js";
import { startApi } from "../support/api.js";
import { cve, cveFiles } from "../support/fixtures.js";
import { Repo } from "../support/git.js";
import { Lake } from "../support/lake.js";
import { scratchFolder, vulnlake, vulnlakeJson } from "../support/processes.js";
import { SAMPLE_SBOM, sampleAnswers } from "../support/sample.js";
import { seedSubscribers } from "../support/subscribers.js";
import { acmeAdvisory, providerFiles, redHatFiles, redHatVex } from "../support/vendors.js";

const RELEASES = readdirSync(import.meta.dirname).filter((name) => /^\d/.test(name));
const NOW = "2025-01-26T00:00:00.000Z";
const PERMANENT = ["observations", "changes", "cve_audit", "epss"];
const workflowBundle = { codePath: join(import.meta.dirname, "../../dist/workflows.bundle.js") };
const pinned = (release, name) => JSON.parse(readFileSync(join(import.meta.dirname, release, name), "utf8"));

beforeAll(() => void Runtime.install({ logger: new DefaultLogger("ERROR") }));

async function storedIn(lake) {
  const rows = await mapConcurrently(PERMANENT, 1, async (table) => [
    table,
    await lake.sql(`FROM ${table} ORDER BY ALL`),
  ]);
  const documents = await mapConcurrently(await allPrivateDocuments(lake.store.bucket), 1, async (document) => [
    document.name,
    await document.read(),
  ]);
  return Object.fromEntries([...rows, ...documents]);
}

/** One line for each thing that a program may rely on. */
async function interfaceOf(lake) {
  const columns = await lake.column(
    "SELECT concat('column ', table_name, '.', column_name, ' ', data_type) FROM duckdb_columns() WHERE NOT internal AND NOT regexp_matches(table_name, '_\\d{4}_')",
  );
  const commands = (await vulnlake(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})[a-z]+/gm);
  return [
    ...Object.keys(SETTINGS).map((name) => `--${name}`),
    ...commands.map((name) => `command ${name}`),
    ...columns,
  ];
}

function* membersOf(schema, path) {
  for (const type of [schema?.type ?? []].flat()) yield `${path}: ${type}`;
  for (const name of schema?.required ?? []) yield `${path}.${name} is always there`;
  for (const [name, member] of Object.entries(schema?.properties ?? {})) yield* membersOf(member, `${path}.${name}`);
  for (const inner of [schema?.items, ...(schema?.anyOf ?? [])].filter(Boolean)) yield* membersOf(inner, `${path}[]`);
}

/** What a client written against `old` would lack in `current`, or would have to send besides. */
function breaches(old, current) {
  return Object.entries(old.paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, before]) => {
      const [name, after] = [`${method} ${path}`, current.paths[path]?.[method]];
      if (!after) return [`${name} is gone`];
      const offers = ({ parameters, responses }) => [
        ...parameters.map((parameter) => `${name} takes ${parameter.name}`),
        ...Object.entries(responses[200].content ?? {}).flatMap(([type, { schema }]) => [
          ...membersOf(schema, `${name} ${type}`),
        ]),
      ];
      const demands = ({ parameters, requestBody }) =>
        [
          ...parameters.filter(({ required }) => required).map((parameter) => parameter.name),
          ...(requestBody?.content["application/json"].schema.required ?? []),
        ].map((needed) => `${name} needs ${needed}`);
      const [offered, demanded] = [new Set(offers(after)), demands(before)];
      return [
        ...offers(before).filter((line) => !offered.has(line)),
        ...demands(after).filter((line) => !demanded.includes(line)),
      ];
    }),
  );
}

test.runIf(process.env.PIN_INTO)("this version can be pinned", async () => {
  const [lake, past, present] = [await Lake.open(), scratchFolder(), scratchFolder()];
  await Promise.all([writeSample(past, SAMPLE_EARLIER), writeSample(present)]);
  await lake.ingest(past, { asOf: SAMPLE_EARLIER });
  await lake.ingest(present, { now: NOW });
  await lake.ingest(
    {
      ...(await redHatFiles([redHatVex("CVE-2024-1000")])),
      ...providerFiles([acmeAdvisory("ACME-1", "CVE-2024-1000")]),
    },
    { now: NOW },
  );
  const archive = new Repo();
  archive.commit("2020-01-01", { "CVE-2019-1000.json": cve("CVE-2019-1000", { score: 5.3 }) });
  await lake.backfill("cvelist", archive.folder);
  await lake.followUp({ time: NOW });
  await storeName(lake.store.bucket);
  await seedSubscribers(lake.store.bucket, lake.context.outbound.secretFile, 1, () => ["CVE-2021-44228"]);
  writeFileSync(join(present, "sbom.json"), SAMPLE_SBOM);
  await vulnlakeJson(["watch", "add", join(present, "sbom.json"), "--name", "app", "--data", lake.data]);
  await vulnlakeJson(["webhook", "add", "http://127.0.0.1:9/hook", "--allow-private", "--data", lake.data]);
  await vulnlake(["scan", join(present, "sbom.json"), "--project", "shop", "--data", lake.data]);
  await vulnlakeJson([
    "triage",
    "shop",
    "CVE-2021-23337",
    "--state",
    "affected",
    "--comment",
    "Pinned",
    "--data",
    lake.data,
  ]);
  await vulnlakeJson(["token", "add", "ci", "--role", "uploader", "--data", lake.data]);
  // The first run judges the projects, and the second confirms that.
  for (let run = 0; run < 2; run++) await lake.followUp({ time: NOW });
  const into = process.env.PIN_INTO;
  expect(await vulnlakeJson(["backup", join(into, "store"), "--data", lake.data])).toMatchObject({ secret: true });
  for (const leftover of ["cache", "bucket/staging"]) rmSync(join(into, "store", leftover), { recursive: true });
  const openapi = (await (await startApi(lake, { version: VERSION })).get("/openapi.json")).body;
  for (const [name, value] of Object.entries({
    openapi,
    stored: await storedIn(lake),
    interface: await interfaceOf(lake),
  }))
    writeFileSync(join(into, `${name}.json`), `${JSON.stringify(value)}\n`);
});

test("this version is pinned, with a history of every workflow", () => {
  expect(readdirSync(join(import.meta.dirname, VERSION, "histories")).sort()).toEqual(
    Object.keys(workflows)
      .map((type) => `${type}.json`)
      .sort(),
  );
});

describe.each(RELEASES)("release %s", (release) => {
  async function openPinnedStore() {
    const lake = await Lake.open();
    cpSync(join(import.meta.dirname, release, "store"), lake.data, { recursive: true });
    await lake.upgrade();
    await lake.followUp({ time: NOW });
    return lake;
  }

  test("its store opens whole, answers, and takes more data", async () => {
    const lake = await openPinnedStore();
    expect((await verifyStore(lake.store, () => undefined)).problems).toEqual([]);
    // A worker judges the projects again, so their documents change. The next test checks what people put in them.
    const unchanging = Object.entries(pinned(release, "stored.json")).filter(([name]) => !name.startsWith("project"));
    expect(await storedIn(lake)).toMatchObject(Object.fromEntries(unchanging));
    const api = await startApi(lake, { now: () => Date.parse(NOW) });
    expect(JSON.stringify((await sampleAnswers(api)).scan)).toContain("CVE-2021-44228");
    const severityAt = async (date) =>
      (await api.get(`/cve/CVE-2021-45046/at/${date}`)).text.match(/"severity":"(\w+)"/)[1];
    expect([await severityAt("2021-12-16"), await severityAt("2025-02-01")]).toEqual(["low", "critical"]);
    lake.context.outbound.outbox = scratchFolder();
    const run = await JOBS.prepareDigest(lake.context, NOW, "https://vulnlake.example");
    expect(await JOBS.sendDigests(lake.context, run, run.shards)).toMatchObject({ sent: 1 });
    expect(await lake.ingest(cveFiles([cve("CVE-2025-1000")]), { allowShrink: true })).toMatchObject({ snapshots: 1 });
  });

  test.skipIf(release === "0.1.0")(
    "its projects, decisions, tokens and backfilled history are still there",
    async () => {
      const lake = await openPinnedStore();
      const ask = async (...args) => JSON.stringify(await vulnlakeJson([...args, "--data", lake.data]));
      expect(await ask("projects", "findings", "shop", "--state", "affected")).toMatch(/CVE-2021-23337.*Pinned/);
      expect(await ask("token", "list")).toContain("uploader");
      expect(
        await lake.column("SELECT cvss_score FROM cves_as_of('2020-06-01') WHERE cve_id = 'CVE-2019-1000'"),
      ).toEqual([5.3]);
    },
  );

  test("its routes, flags, commands and columns are all still there", async () => {
    const lake = await openPinnedStore();
    const [openapi, now] = [(await (await startApi(lake)).get("/openapi.json")).body, await interfaceOf(lake)];
    expect(breaches(pinned(release, "openapi.json"), openapi)).toEqual([]);
    expect(pinned(release, "interface.json").filter((line) => !now.includes(line))).toEqual([]);
    const broken = JSON.parse(JSON.stringify(openapi).replaceAll('"cvssScore"', '"score"'));
    expect(breaches(pinned(release, "openapi.json"), broken)).not.toEqual([]);
  });

  test.each(readdirSync(join(import.meta.dirname, release, "histories")))("its history %s replays", async (name) => {
    const { workflowId, history } = pinned(release, `histories/${name}`);
    await Worker.runReplayHistory({ workflowBundle }, history, workflowId);
  });

  test("a replay notices a workflow that has changed", async () => {
    const changed = JSON.stringify(pinned(release, "histories/publish.json")).replace(
      '"name":"observe"',
      '"name":"somethingElse"',
    );
    const { workflowId, history } = JSON.parse(changed);
    await expect(Worker.runReplayHistory({ workflowBundle }, history, workflowId)).rejects.toThrow(/determinism/i);
  });
});
