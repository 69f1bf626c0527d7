// What agents get through MCP: the verdict first, and no more than they ask for.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { briefAnswer } from "../../api/mcp/shrink.js";
import { BLEED, siteLake } from "../site/world.js";
import { startApi } from "../support/api.js";
import { bom } from "../support/packages.js";
import { addToken, withToken } from "../support/projects.js";

const lake = await siteLake();
const WIDGETS = Array.from({ length: 200 }, (_, at) => `pkg:npm/widget@1.0.${at}`);
const SBOM = bom(...WIDGETS, "pkg:maven/org.example/logger-core@1.0", "pkg:npm/clean@1.0.0", {
  type: "library",
  name: "own",
});

async function connect(today = "2024-06-02") {
  const api = await startApi(lake, { now: () => Date.parse(today) });
  const token = await addToken(lake, "admin");
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${api.url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  const text = async (name, given) => (await client.callTool({ name, arguments: given })).content[0].text;
  return { api: withToken(api, token), text, call: async (name, given) => JSON.parse(await text(name, given)) };
}

test("a full answer leads with its verdict, and has all that its route has", async () => {
  const { api, text } = await connect();
  const answer = await text("check_package", { purl: WIDGETS[0] });
  expect(answer).toMatch(/^\{"verdict":"Affected: upgrade to 2.0.0/);
  expect(JSON.parse(answer).data).toEqual(await api.data(`/purl/${WIDGETS[0]}`));
});

test("a brief scan is under 4 KB, and counts what it leaves out", async () => {
  const answer = await (await connect()).text("scan_sbom", { sbom: SBOM, detail: "brief" });
  const { verdict, data, leftOut } = JSON.parse(answer);
  expect(answer.length).toBeLessThan(4096);
  expect(verdict).toMatch(/^201 packages affected. Start with widget.*1 component could not be checked/);
  expect([data.packages.length + leftOut.packages, data.notChecked]).toEqual([201, ["it has no purl: own"]]);
});

test("a brief answer keeps the doubts of the full one", async () => {
  const { call } = await connect("2030-01-01");
  const question = { purl: "pkg:npm/clean@1.0.0" };
  const { doubts } = await call("check_package", question);
  expect(doubts).not.toHaveLength(0);
  expect(await call("check_package", { ...question, detail: "brief" })).toMatchObject({ doubts });
});

test("filters narrow the findings, and neither the verdict nor what was not checked", async () => {
  const { verdict, data, leftOut } = await (await connect()).call("scan_sbom", { sbom: SBOM, kevOnly: true, limit: 2 });
  expect(verdict).toMatch(/^201 packages affected/);
  expect(data.components.map(({ name }) => name)).toEqual(["widget", "widget", "own"]);
  expect(leftOut).toEqual({ findings: 199, components: 200 });
});

test("one call says whether we are affected, and what to do", async () => {
  const { api, call } = await connect();
  expect((await call("get_exposure", { id: BLEED })).verdict).toMatch(/^Could not tell/);
  await api.post("/projects/shop/uploads", bom(WIDGETS[0]));
  expect(await call("get_exposure", { id: BLEED, detail: "brief" })).toMatchObject({
    verdict: expect.stringMatching(/^Affected: .* 1 project.*upgrade widget@1.0.0 to 2.0.0/),
    data: { projects: [{ name: "shop" }] },
  });
});

test.each([
  ["lookup_cve_dossier", { cve_id: BLEED }, /critical 9.8.*being exploited/],
  ["lookup_cve_at_date", { cve_id: BLEED, date: "2024-04-01" }, /was medium, and KEV listed it/],
  ["diff_cve", { cve_id: BLEED, from: "2024-04-01", to: "2024-06-02" }, /from medium to critical/],
  ["search_vulnerabilities", { q: "widget" }, new RegExp(`The first is ${BLEED}`)],
  ["diff_cve", { cve_id: BLEED, from: "2020-01-01", to: "2021-01-01" }, /^Could not tell/],
  ["get_relations", { id: BLEED, depth: 2 }, /nodes: \d+/],
  ["check_cpe", { cpe: "cpe:2.3:a:example:widget:1.0" }, /^Affected/],
  ["check_package", { purl: "pkg:cargo/widget@1.0.0" }, /^Could not tell/],
  ["find_package_vulnerabilities", { name: "logger-core" }, /logger-core .Maven. has 1 high/],
  ["plan_upgrades", { sbom: SBOM }, /^201 upgrades/],
  ["scan_files", { sbom: bom() }, /^Could not tell/],
])("a brief %s is under 4 KB", async (name, given, verdict) => {
  const answer = await (await connect()).text(name, { ...given, detail: "brief" });
  expect(JSON.parse(answer)).toMatchObject({ verdict: expect.stringMatching(verdict), data: expect.anything() });
  expect(Buffer.byteLength(answer)).toBeLessThan(4096);
});

test("the limit counts bytes, and holds for data that has no list to cut", () => {
  const wide = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`key${at}`, "値".repeat(50)]));
  expect(Buffer.byteLength(briefAnswer("値".repeat(5000), wide, {}))).toBeLessThan(4096);
});

test("the API narrows a search by date, severity and KEV", async () => {
  const { api } = await connect();
  const found = async (query) => (await api.data(`/search?q=widget&${query}`)).results.map(({ id }) => id);
  expect(await found("severity=critical&sort=relevance")).toEqual([BLEED, "GHSA-aaaa-bbbb-cccc"]);
  expect(await found("kev=1&ecosystem=npm")).toEqual([BLEED]);
  expect((await api.data("/search?q=flaw&kev=1&ecosystem=npm")).knownCount, "only KEV has that word").toBe(1);
  expect(await found("kev=0&group=cve&after=2024-01-01")).toEqual(["CVE-2024-1000"]);
  expect(await found("before=2023-05-01&sources=cve-list-v5")).toHaveLength(30);
});
