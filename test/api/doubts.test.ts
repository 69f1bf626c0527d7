// Crosses every kind of doubt with every answer that could hide it.
import { Client as McpClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { DAY } from "../../domain/common/time.js";
import { DOUBT_KINDS } from "../../domain/coverage/doubt.js";
import { compareReadings } from "../../domain/digest/readings.js";
import { takeReading } from "../../features/notifications/digest/readings.js";
import { startApi } from "../support/api.js";
import { advisory, kev, kevFiles, osvFiles, osvZip, unrelatedAdvisories } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry } from "../support/packages.js";
import { vulnlake } from "../support/processes.js";

const FLAW = "CVE-2024-5001";
const NOW = "2024-06-01T06:00:00.000Z";
const CLEAN = "pkg:npm/widget@3.0.0";
const about = (id, ...affected) => advisory(id, { aliases: [FLAW], affected });
const cutOff = (record) => JSON.stringify(record).slice(0, -1);

async function lakeOf(files) {
  const lake = await Lake.open();
  await lake.ingest({ ...osvFiles([advisory("GHSA-widget", { aliases: [FLAW] })]), ...files }, { now: NOW });
  return lake;
}

const lake = await lakeOf({
  "osv/npm/all.zip": osvZip(
    [
      advisory("GHSA-widget", { aliases: [FLAW] }),
      about("GHSA-vague", entry("npm", "vague", "0", "soon")),
      about("GHSA-malformed", {
        package: { ecosystem: "npm", name: "garbled" },
        ranges: [{ type: "SEMVER", events: ["0"] }],
      }),
      ...unrelatedAdvisories(),
    ],
    { "GHSA-cut.json": cutOff(advisory("GHSA-cut", { name: "hidden" })) },
  ),
  "osv/PyPI/all.zip": osvZip([advisory("PY-1", { ecosystem: "PyPI" })], { "PY-2.json": "{", "PY-3.json": "{" }),
  ...osvFiles([about("DEB-1", entry("Debian:12", "cryptlib", "0", "3.0-2"))], "Debian"),
  ...osvFiles([about("RHSA-1", entry("Red Hat:enterprise_linux:9::baseos", "login", "0", "0:2-1.el9"))], "Red Hat"),
});

/** For each kind: a purl that has it, and the same package by ecosystem, name and version where it can be asked so. */
const DOUBTS = [
  ["not_loaded", "pkg:cargo/clock@1.0.0", ["crates.io", "clock", "1.0.0"]],
  ["unusable", "pkg:pypi/anything@1.0", ["PyPI", "anything", "1.0"]],
  ["unknown_release", "pkg:deb/debian/cryptlib@3.0-1?distro=debian-99", ["Debian:99", "cryptlib", "3.0-1"]],
  ["quarantined", "pkg:npm/hidden@1.0.0", ["npm", "hidden", "1.0.0"]],
  ["unsupported", "pkg:generic/xz@5.6.1"],
  ["unidentified", "pkg:deb/cryptlib@3.0-1"],
  ["invalid_name", "pkg:npm/two%20words@1.0.0", ["npm", "two words", "1.0.0"]],
  ["assumed_name", "pkg:deb/debian/libcrypt3@3.0-1?distro=debian-12"],
  ["no_release", "pkg:rpm/redhat/login@1-1.el9", ["Red Hat", "login", "1-1.el9"]],
  ["no_version", "pkg:npm/widget"],
  ["invalid_version", "pkg:npm/widget@latest", ["npm", "widget", "latest"]],
  ["undecided", "pkg:npm/vague@1.0.0", ["npm", "vague", "1.0.0"]],
  ["undecided", "pkg:npm/garbled@1.0.0", ["npm", "garbled", "1.0.0"]],
];
const WITHOUT_DATA = ["not_loaded", "unusable", "unknown_release"];
/** A follow has no version, so only these can leave its news incomplete. */
const ABOUT_A_NAME = [...WITHOUT_DATA, "quarantined", "invalid_name"];

const start = (store = lake, now = Date.parse(NOW)) => startApi(store, { now: () => now });
const command = (store, args, input = undefined) => vulnlake([...args, "--data", store.data, "--now", NOW], { input });
const scanExit = async (store, sbom, ...flags) =>
  (await command(store, ["scan", "-", ...flags], JSON.stringify(sbom))).code;
const osvQuery = ([ecosystem, name, version]) => ({ package: { ecosystem, name }, version });

async function exposureOf(store, sbom) {
  const file = join(store.data, "watched.json");
  writeFileSync(file, JSON.stringify(sbom));
  await command(store, ["watch", "add", file]);
  const { code, stdout } = await command(store, ["watch", "exposure", FLAW, "--format", "json"]);
  await command(store, ["watch", "remove", file]);
  return { code, ...JSON.parse(stdout) };
}

async function scanPage(api, sbom) {
  const body = new FormData();
  body.set("sbom", new File([JSON.stringify(sbom)], "sbom.json"));
  return (await api.ask("POST", "/scan", { body, root: true })).text;
}

async function mcpTool(api, name, given) {
  const client = new McpClient({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${api.url}/mcp`)));
  onTestFinished(() => client.close());
  return JSON.parse((await client.callTool({ name, arguments: given })).content[0].text);
}

/** No purl has these. They come from files and CPEs, and the tests of those inputs have them. */
const OF_OTHER_INPUTS = ["not_from_registry", "unknown_product", "no_lock_file", "incomplete_file", "unreadable_file"];
/** The tests of history and of the vendors have these. */
const OF_HISTORY_AND_VENDORS = ["no_history", "end_of_life", "partial_coverage", "unknown_support"];

test("every kind of doubt has a row, but for stale data, which has a test of its own", () => {
  expect(new Set([...DOUBTS.map(([kind]) => kind), ...OF_OTHER_INPUTS, ...OF_HISTORY_AND_VENDORS, "stale"])).toEqual(
    new Set(DOUBT_KINDS),
  );
});

test("without a doubt, every answer is a plain no", async () => {
  const api = await start();
  expect(await api.data(`/purl/${CLEAN}`)).toMatchObject({ status: "no_match" });
  expect((await api.post("/osv/v1/query", { package: { purl: CLEAN } })).text).toBe("{}");
  expect(await scanExit(lake, bom(CLEAN), "--fail-on", "not-checked")).toBe(0);
  expect(await exposureOf(lake, bom(CLEAN))).toMatchObject({ code: 0, watches: [{ status: "not_affected" }] });
  expect(await scanPage(api, bom(CLEAN))).toContain("Every package was checked");
});

describe.each(DOUBTS.map(([kind, purl, byName]) => ({ kind, purl, byName })))(
  "$kind, as in $purl",
  ({ kind, purl, byName }) => {
    const notChecked = { status: "not_checked", reasonKind: kind, reason: expect.any(String) };
    const sbom = bom(purl, CLEAN);

    test("the gate", async () => {
      expect([
        await scanExit(lake, bom(purl)),
        await scanExit(lake, sbom),
        await scanExit(lake, sbom, "--allow-unloaded"),
        await scanExit(lake, sbom, "--fail-on", "not-checked"),
      ]).toEqual([2, WITHOUT_DATA.includes(kind) ? 2 : 0, 0, 1]);
    });

    test("watch exposure", async () => {
      expect(await exposureOf(lake, sbom)).toMatchObject({
        code: 2,
        watches: [{ status: "could_not_tell", doubts: expect.arrayContaining([expect.objectContaining({ kind })]) }],
      });
    });

    test("the package routes, MCP and the site", async () => {
      const api = await start();
      const { reason, ...answer } = await api.data(`/purl/${encodeURIComponent(purl)}`);
      expect({ reason, ...answer }).toMatchObject(notChecked);
      expect((await api.post("/sbom/scan", sbom)).body.data.components[0]).toMatchObject(notChecked);
      expect((await api.post("/remediation/plan", { sbom })).body.data.packages).toContainEqual(
        expect.objectContaining(notChecked),
      );
      expect((await mcpTool(api, "check_package", { purl })).data).toMatchObject(notChecked);
      expect((await mcpTool(api, "scan_sbom", { sbom })).data.components[0]).toMatchObject(notChecked);
      expect(await scanPage(api, sbom)).not.toContain("Every package was checked");
    });

    // To OSV, a query without a version asks for every record of the package.
    test.skipIf(kind === "no_version")("the OSV API", async () => {
      const api = await start();
      const query = byName ? osvQuery(byName) : { package: { purl } };
      for (const prefix of ["/v1", "/osv/v1"]) expect((await api.post(`${prefix}/query`, query)).status).toBe(400);
      const queries = [{ package: { purl: CLEAN } }, query];
      expect((await api.post("/v1/querybatch", { queries })).body.results).toEqual([
        {},
        { not_checked: expect.any(String) },
      ]);
      const strict = await api.post("/osv/v1/querybatch", { queries });
      expect(strict).toMatchObject(
        ["not_loaded", "unusable"].includes(kind)
          ? { status: 400 }
          : { text: '{"results":[{},{}]}', headers: { "x-vulnlake-not-checked": "1" } },
      );
    });

    test.runIf(byName)("the look-ups by name", async () => {
      const api = await start();
      const [ecosystem, name, version] = byName.map(encodeURIComponent);
      const asked = `${name}?ecosystem=${ecosystem}&version=${version}`;
      for (const route of ["/osv", "/vulns"]) {
        const { status, body } = await api.get(`${route}/${asked}`);
        expect(status === 200 ? body.data.status : status, route).toBeOneOf(["not_checked", 422, 503]);
      }
      expect((await api.get(`/package/${asked}`, { root: true })).text).not.toContain("No stored advisory matches");
    });

    test.runIf(ABOUT_A_NAME.includes(kind))("the digest", async () => {
      const follow = { kind: "package", ecosystem: byName[0], key: byName[1] };
      const taken = await lake.read((generation) => takeReading({ generation, now: Date.parse(NOW) }, follow));
      expect(compareReadings({ generation: 0 }, taken).unchecked).toEqual(expect.any(String));
    });
  },
);

test("a look-up in every ecosystem finds the doubt on a package whose only record is unreadable", async () => {
  const api = await start(
    await lakeOf({
      "osv/npm/all.zip": osvZip(unrelatedAdvisories(), {
        "GHSA-cut.json": cutOff(advisory("GHSA-cut", { name: "hidden" })),
      }),
    }),
  );
  for (const route of ["/osv", "/vulns"])
    expect((await api.data(`${route}/hidden?version=1.0.0`)).status).toBe("not_checked");
  expect((await api.post("/v1/query", { package: { name: "hidden" }, version: "1.0.0" })).status).toBe(400);
});

describe("a doubt on the whole answer", () => {
  const kindsIn = ({ doubts }) => doubts.map(({ kind }) => kind);

  test("an unreadable record that may name any package", async () => {
    const records = [advisory("GHSA-widget", { aliases: [FLAW] }), ...unrelatedAdvisories()];
    const corrupt = await lakeOf({ "osv/npm/all.zip": osvZip(records, { "GHSA-cut.json": '{"id":"GHSA-cut","summ' }) });
    const api = await start(corrupt);
    expect(kindsIn((await api.post("/sbom/scan", bom(CLEAN))).body.data)).toEqual(["quarantined"]);
    expect([
      await scanExit(corrupt, bom(CLEAN)),
      await scanExit(corrupt, bom(CLEAN), "--fail-on", "not-checked"),
    ]).toEqual([0, 1]);
    expect((await exposureOf(corrupt, bom(CLEAN))).code).toBe(2);
    expect((await api.post("/osv/v1/query", { package: { purl: CLEAN } })).headers["x-vulnlake-doubts"]).toBe(
      "quarantined",
    );
    expect(await scanPage(api, bom(CLEAN))).toContain("GHSA-cut could not be read");
  });

  test("stale data still answers, says so, and fails --max-age", async () => {
    const api = await start(lake, Date.parse(NOW) + 30 * DAY);
    expect(kindsIn((await api.post("/sbom/scan", bom(CLEAN))).body.data)).toEqual(["stale"]);
    expect(kindsIn(await api.data("/osv/widget?ecosystem=npm&version=3.0.0"))).toEqual(["stale"]);
    expect(kindsIn(await mcpTool(api, "check_package", { purl: CLEAN }))).toEqual(["stale"]);
    expect((await api.post("/v1/query", { package: { purl: CLEAN } })).headers["x-vulnlake-doubts"]).toBe("stale");
    expect(await scanPage(api, bom(CLEAN))).toMatch(/Missing or out of date: [^.]*OSV/);
    const { gate } = (await api.post("/sbom/scan", { sbom: bom(CLEAN), policy: { maxAge: "7d" } })).body.data;
    expect(gate).toMatchObject({ exitCode: 2, reasonKind: "stale" });
  });

  test("an ecosystem keeps its source's age only while its silence is ordinary for it", async () => {
    const dated = (ecosystem, count, modified) =>
      osvFiles(
        Array.from({ length: count }, (_, index) =>
          advisory(`${ecosystem}-${index}`, { ecosystem, modified, published: modified }),
        ),
        ecosystem,
      );
    const mixed = await lakeOf({
      ...dated("Hex", 200, "2023-01-01T00:00:00Z"),
      ...dated("Pub", 3, "2024-05-01T00:00:00Z"),
    });
    const exitFor = (purl) => scanExit(mixed, bom(purl), "--max-age", "2d");
    expect([await exitFor("pkg:hex/other@1.0.0"), await exitFor("pkg:pub/other@1.0.0")]).toEqual([2, 0]);
  });

  test("an unreadable KEV entry keeps the CVE that it may name from passing a KEV gate", async () => {
    const others = Array.from({ length: 12 }, (_, index) => kev(`CVE-2020-${1000 + index}`));
    const corrupt = await lakeOf(kevFiles([...others, kev(`${FLAW}?`)]));
    expect(await scanExit(corrupt, bom("pkg:npm/widget@1.0.0"), "--fail-on", "kev")).toBe(2);
  });
});
