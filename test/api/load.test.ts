// Inputs that are small, and ask for much work or memory. Each must get a right answer or a named refusal, from a server
// or a command whose heap is limited to 1 GiB.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { spawn } from "node:child_process";
import { createGunzip } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { clientOf, startApi } from "../support/api.js";
import { advisory, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom, entry, openVex } from "../support/packages.js";
import { scratchFolder, serve, until, vulnlake } from "../support/processes.js";

const FLAWS = 400;
const HEAP = { NODE_OPTIONS: "--max-old-space-size=1024" };
const COMMAND = join(import.meta.dirname, "../../dist/cli/main.js");

const range = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const heavy = (version) => `pkg:pypi/heavy@${version}`;
const copies = (count) =>
  bom(...range(count, (at) => ({ type: "library", purl: heavy("1.0.0"), "bom-ref": `copy ${at}` })));
const versions = (count) => bom(...range(count, (at) => heavy(`1.0.${at}`)));

let lake, server, api;
beforeAll(async () => {
  const flaws = range(FLAWS, (at) =>
    advisory(`GHSA-${at}`, {
      aliases: [`CVE-2024-${1000 + at}`],
      affected: [entry("PyPI", "heavy", "0", `2.${at % 80}.1`)],
    }),
  );
  flaws.push(
    advisory("GHSA-fixed", { affected: [entry("PyPI", "pair", "0", "1.5")] }),
    advisory("GHSA-unfixed", { affected: [entry("PyPI", "pair", "0")] }),
  );
  lake = await Lake.open();
  await lake.ingest({
    ...osvFiles(flaws, "PyPI"),
    ...osvFiles([advisory("GHSA-one", { aliases: ["CVE-2023-1000"] })]),
  });
  server = await serve(["--data", lake.data], { env: HEAP, quiet: true });
  api = clientOf(server.url);
});
afterAll(() => server.stop());

/** Counts a word in a stream that is too long to hold, and keeps its start and its end. */
async function skim(stream, word) {
  const result = { count: 0, start: "", end: "" };
  for await (const chunk of stream) {
    const text = result.end.slice(1 - word.length) + chunk.toString("latin1");
    for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) result.count++;
    if (result.start.length < 4000) result.start += chunk.toString("latin1", 0, 4000);
    result.end = (result.end + chunk.toString("latin1", Math.max(0, chunk.length - 1000))).slice(-1000);
  }
  return result;
}

async function post(path, document, headers = {}) {
  const sent = request(`${server.url}${path}`, { method: "POST", headers });
  sent.end(JSON.stringify(document));
  return (await once(sent, "response"))[0];
}

function fileOf(document) {
  const path = join(scratchFolder(), "sbom.json");
  writeFileSync(path, JSON.stringify(document));
  return path;
}

describe("many copies of a package with hundreds of findings", () => {
  test.each([400, 1600])("the site shows %i of them on a small page, each flaw once", async (count) => {
    const body = new FormData();
    body.set("sbom", new Blob([JSON.stringify(copies(count))]), "sbom.json");
    const response = await fetch(`${server.url}/scan`, { method: "POST", body });
    const page = await response.text();
    expect([response.status, page.split("heavy@1.0.0").length - 1]).toEqual([200, FLAWS + 3]);
    expect(page).toContain(`${count.toLocaleString("en-US")} affected`);
    expect(page.length).toBeLessThan(1 << 20);
  });

  test("the API streams every finding of 4,000", async () => {
    const response = await post("/api/v1/sbom/scan", copies(4000));
    const { count, start, end } = await skim(response, '"fails":true');
    expect([response.statusCode, count]).toEqual([200, 4000 * FLAWS]);
    expect(start).toContain(`"findings":${4000 * FLAWS},"distinctFindings":${FLAWS}`);
    expect(end).toMatch(/"failing":1600000\}\},"timestamp":"[^"]+"\}$/);
  });

  test("a streamed answer is compressed for a client that accepts that", async () => {
    const response = await post("/api/v1/sbom/scan", copies(50), { "accept-encoding": "gzip" });
    expect(response.headers["content-encoding"]).toBe("gzip");
    expect((await skim(response.pipe(createGunzip()), '"fails":true')).count).toBe(50 * FLAWS);
  });

  test.each([
    ["json", '"fails": true', 4000 * FLAWS],
    ["cyclonedx", '"ref": ', 4000 * FLAWS],
    ["sarif", '"ruleId": ', FLAWS],
    ["table", "GHSA-", FLAWS],
  ])("the command writes 4,000 as %s", async (format, word, expected) => {
    const args = [COMMAND, "scan", fileOf(copies(4000)), "--data", lake.data, "--format", format, "--details"];
    const command = spawn(process.execPath, args, {
      env: { ...HEAP, VULNLAKE_OFFLINE: "1" },
      stdio: ["ignore", "pipe", "ignore"],
    });
    const [{ count }, [code]] = await Promise.all([skim(command.stdout, word), once(command, "close")]);
    expect([code, count]).toEqual([1, expected]);
  });

  test("more than the limit are refused by name", async () => {
    const { status, body } = await api.post("/sbom/scan", copies(6000));
    expect([status, body.error]).toEqual([
      413,
      expect.stringMatching(/more than 2,000,000 findings.*--limits private/),
    ]);
    const { code, stderr } = await vulnlake(["scan", fileOf(copies(6000)), "--data", lake.data], { env: HEAP });
    expect([code, stderr]).toEqual([2, expect.stringContaining("more than 2,000,000 findings")]);
  });

  test("over MCP, an answer that is too large is refused, and names the route to use", async () => {
    const call = {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "scan_sbom", arguments: { sbom: copies(400) } },
    };
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const { result } = (await api.post("/mcp", call, { root: true, headers })).body;
    expect([result.isError, result.content[0].text]).toEqual([true, expect.stringContaining("/api/v1/sbom/scan")]);
  });
});

describe("many versions of it", () => {
  test("each of 40 gets its plan", async () => {
    const { plan } = (await api.post("/sbom/scan?plan=true", versions(40))).body.data;
    expect(plan.map(({ target, clears }) => [target, clears.length])).toEqual(range(40, () => ["2.79.1", FLAWS]));
  });

  test("as many as the limit allows fit the heap, and more are refused by name", async () => {
    const response = await post("/api/v1/sbom/scan", versions(500));
    expect((await skim(response, '"fails":true')).count).toBe(500 * FLAWS);
    const { status, body } = await api.post("/sbom/scan", versions(501));
    expect([status, body.error]).toEqual([413, expect.stringContaining("more than 200,000 distinct findings")]);
  });

  test("a small scan is answered while large ones run, and those stop when their clients leave", async () => {
    const own = await startApi(lake);
    const leaving = new AbortController();
    const large = range(3, () =>
      fetch(`${own.url}/api/v1/sbom/scan?plan=true`, {
        method: "POST",
        body: JSON.stringify(versions(500)),
        signal: leaving.signal,
      }).then(
        () => "answered",
        () => "left",
      ),
    );
    const small = await own.post("/sbom/scan", bom("pkg:npm/widget@1.0.0"));
    leaving.abort();
    expect([small.body.data.summary.findings, await Promise.all(large)]).toEqual([1, ["left", "left", "left"]]);
    const ended = () => own.logs.filter(({ msg, status }) => msg === "request" && status !== 200);
    await until("the large scans to end", () => ended().length === 3);
    expect(ended().map(({ status }) => status)).toEqual([499, 499, 499]);
  });
});

test("1,000 equal queries of OSV's API each get every id", async () => {
  const queries = range(1000, () => ({ package: { purl: heavy("1.0.0") } }));
  const { results } = (await api.post("/v1/querybatch", { queries })).body;
  expect(new Set(results.map(({ vulns }) => vulns.length))).toEqual(new Set([FLAWS]));
  expect(results).toHaveLength(1000);
});

test("of 20 stalled uploads three are held, small scans go on, and the memory comes back", async () => {
  const refusals = [];
  const uploads = range(20, () => {
    const upload = request(`${server.url}/api/v1/sbom/scan`, {
      method: "POST",
      headers: { "content-length": 60 << 20 },
    });
    upload.on("response", (response) => refusals.push([response.statusCode, response.headers["retry-after"]]));
    upload.on("error", () => undefined).write(Buffer.alloc(1 << 20, " "));
    return upload;
  });
  await until("the refusals", () => refusals.length >= 17);
  const padded = (bytes) => JSON.stringify(bom("pkg:npm/widget@1.0.0")) + " ".repeat(bytes);
  expect((await api.post("/sbom/scan", padded(2 << 20))).status).toBe(200);
  expect(refusals).toEqual(range(17, () => [503, "5"]));

  for (const upload of uploads) upload.destroy();
  await until(
    "a large upload to be taken",
    async () => (await api.post("/sbom/scan", padded(30 << 20))).status === 200,
  );
});

test("20,000 VEX statements about one CVE each reach their own component, within the limit of comparisons", async () => {
  const purls = range(20_000, (at) => `pkg:npm/widget@1.${at}.0`);
  const vex = openVex(...purls.map((purl, at) => ["CVE-2023-1000", purl, at % 2 === 0 ? "not_affected" : "affected"]));
  const response = await fetch(`${server.url}/api/v1/sbom/scan`, {
    method: "POST",
    body: JSON.stringify({ sbom: bom(...purls), vex }),
  });
  const { components, unappliedVex } = (await response.json()).data;
  const isRight = ({ version, findings }) => findings[0].fails === (version.split(".")[1] % 2 === 1);
  expect([components.filter(isRight).length, unappliedVex]).toEqual([20_000, []]);
});

test("where VEX clears a different flaw in each copy of a package, the plan deals with both", async () => {
  const statement = (id, ref) => ({ id, analysis: { state: "not_affected" }, affects: [{ ref }] });
  const copy = (ref) => ({ type: "library", purl: "pkg:pypi/pair@1.0", "bom-ref": ref });
  const vulnerabilities = [statement("GHSA-fixed", "first"), statement("GHSA-unfixed", "second")];
  const sbom = { ...bom(copy("first"), copy("second")), vulnerabilities };
  const { packages } = (await api.post("/remediation/plan", { sbom })).body.data;
  expect(packages).toMatchObject([{ target: "1.5", clears: ["GHSA-fixed"], unfixable: [{ id: "GHSA-unfixed" }] }]);
});

describe("a request from another site's page", () => {
  const from = (origin, path) =>
    fetch(server.url + path, { method: "POST", body: "{}", headers: { origin, "content-type": "text/plain" } });

  test.each([
    "/mcp",
    "/digest",
    "/api/v1/notify/subscribe",
    "/api/v1/notify/delete/token",
    "/api/v1/cve/CVE-2024-1000/ingest",
  ])("is refused at %s", async (path) => {
    for (const origin of ["https://other.example", "null"])
      expect(await (await from(origin, path)).json()).toMatchObject({ code: "FOREIGN_ORIGIN" });
    expect((await from(server.url, path)).status).not.toBe(403);
  });

  test("is answered where nothing changes", async () => {
    const { status, headers } = await api.post("/sbom/scan", bom(heavy("3.0")), {
      headers: { origin: "https://other.example" },
    });
    expect([status, headers["access-control-allow-origin"]]).toEqual([200, "*"]);
  });

  test("is refused when that site's name was pointed at this server", async () => {
    const response = await post("/mcp", {}, { host: "other.example", origin: "http://other.example" });
    expect(response.resume().statusCode).toBe(403);
  });
});

test.each(["/api/v1/remediation/plan", "/scan"])("a public server holds %s to the rule for SBOMs", async (path) => {
  const { url } = await startApi(lake, { limits: "public" });
  const statuses = [];
  for (let sent = 0; sent < 3; sent++) statuses.push((await fetch(url + path, { method: "POST", body: "{" })).status);
  expect(statuses).toEqual([400, 400, 429]);
});

test("CSV holds no terminal escape sequence", async () => {
  const { stdout } = await vulnlake([
    "sql",
    "SELECT chr(27) || '[2J' || chr(155) AS text",
    "--format",
    "csv",
    "--data",
    lake.data,
  ]);
  expect(stdout).toBe('"text"\r\n"\ufffd[2J\ufffd"\r\n');
});

test("a damaged temporal.db is named, with the cure", async () => {
  const data = scratchFolder();
  writeFileSync(join(data, "temporal.db"), "not a database ".repeat(1000));
  const { code, stderr } = await vulnlake([
    "up",
    "--data",
    data,
    "--port",
    "0",
    "--temporal-port",
    "0",
    "--temporal-ui-port",
    "0",
  ]);
  expect([code > 0, stderr]).toEqual([
    true,
    expect.stringContaining(`${join(data, "temporal.db")} seems damaged. Delete it`),
  ]);
});
