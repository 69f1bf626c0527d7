import { Validator } from "@seriousme/openapi-schema-validator";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { clientAddresses } from "../../api/http/client-address.js";
import { ROUTES } from "../../api/routes/index.js";
import { writeSample } from "../../sources/sample/index.js";
import { startApi } from "../support/api.js";
import { cve, cveFiles, kev, kevFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { scratchFolder } from "../support/processes.js";

const LOG4SHELL = "/cve/CVE-2021-44228";
const sampleFolder = scratchFolder();
await writeSample(sampleFolder);
const sample = await Lake.open();
await sample.ingest(sampleFolder, { asOf: "2024-07-02T00:00:00.000Z" });
await sample.followUp();

/** These need a live upstream, a workflow, or data that only time brings. */
const NOT_FROM_THE_SAMPLE = [
  "verifyCve",
  "queryGraph",
  "queueCveIngest",
  "listForgeAdvisories",
  "getFreshness",
  "getChannelFixStatus",
  "getBackports",
  "getContainment",
  "getBuildStatus",
  "listPackagePulls",
  "verifyFix",
  "prefetch",
];
const DESCRIBE_THE_SERVICE = /^\/(sources|sbom\/formats|version|openapi.json|agent-manifest|.well-known)/;

/** Asks a route with the examples of its own declaration. */
function askExample(api, route) {
  const path = route.path.replace(/[:*](\w+)/g, (_, name) =>
    encodeURIComponent(route.params.properties[name].examples[0]),
  );
  const query = new URLSearchParams(
    Object.entries(route.query?.properties ?? {}).flatMap(([name, { examples }]) =>
      examples ? [[name, examples[0]]] : [],
    ),
  );
  return route.method === "POST"
    ? api.post(path, route.body?.examples[0])
    : api.get(query.size > 0 ? `${path}?${query}` : path);
}

const LISTED = ROUTES.filter(({ unlisted }) => !unlisted);
/** The routes that need a role are tried in access.test.ts. */
const PUBLIC = LISTED.filter(({ role }) => !role);

describe.each(PUBLIC.map((route) => [`${route.method} ${route.path}`, route]))("%s", (_, route) => {
  test("answers its own example from the sample, within its schema", async () => {
    const { status, headers } = await askExample(await startApi(sample), route);
    expect(status).toBe(
      NOT_FROM_THE_SAMPLE.includes(route.operationId) || route.path.startsWith("/notify") ? 503 : 200,
    );
    expect(headers).toMatchObject({
      "access-control-allow-origin": "*",
      "x-ratelimit-limit": expect.any(String),
      "cache-control": expect.any(String),
    });
  });

  test("answers 503 from an empty store, unless it only describes the service", async () => {
    const { status } = await askExample(await startApi(await Lake.open()), route);
    expect(status).toBe(DESCRIBE_THE_SERVICE.test(route.path) ? 200 : 503);
  });
});

describe("when only KEV has been loaded", () => {
  async function start() {
    const lake = await Lake.open();
    await lake.ingest(kevFiles([kev("CVE-2024-1000")]));
    return startApi(lake);
  }

  test("a CVE that KEV names is served as partial", async () => {
    const api = await start();
    expect((await api.get("/cve/CVE-2024-1000")).body).toMatchObject({
      availability: "partial",
      coverage: { cve_list_v5: { state: "not_loaded" } },
    });
  });

  test.each(["/cve/CVE-2024-2000", "/cve/CVE-2024-2000/history", "/mitre/recent"])(
    "GET %s, which needs the CVE List, answers 503",
    async (path) => {
      const api = await start();
      expect((await api.get(path)).status).toBe(503);
    },
  );

  test("a batch with another CVE answers 503", async () => {
    const api = await start();
    expect((await api.post("/cve/batch", { cves: ["CVE-2024-2000"] })).status).toBe(503);
  });

  test("/sources counts KEV's records, and gives null for the other sources", async () => {
    const api = await start();
    expect((await api.data("/sources")).sources.map(({ name, records }) => [name, records]).slice(0, 4)).toEqual([
      ["cvelist", null],
      ["nvd", null],
      ["osv", null],
      ["kev", 1],
    ]);
  });
});

test("a damaged pack answers 503, never 404", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-1000")]));
  const path = join(lake.store.bucket.location, (await lake.manifest()).datasets.documents.segments[0].key);
  writeFileSync(path, readFileSync(path).fill(0, 10, 20));
  expect(await (await startApi(lake)).get("/cve/CVE-2024-1000")).toMatchObject({
    status: 503,
    body: { code: "INDEX_UNAVAILABLE" },
  });
});

test("openapi.json is valid 3.1, lists every route, and links by the base URL", async () => {
  const { body } = await (await startApi(sample)).get("/openapi.json", { root: true });
  expect(await new Validator().validate(body)).toEqual({ valid: true });
  expect([body.openapi, body.servers[0].url, Object.values(body.paths).flatMap(Object.keys).length]).toEqual([
    "3.1.0",
    "https://vulnlake.example/api/v1",
    LISTED.length,
  ]);
});

test("an unknown path names the specification, and a wrong method names the right ones", async () => {
  const api = await startApi(sample);
  expect(await api.get("/nothing")).toMatchObject({
    status: 404,
    body: { spec: "https://vulnlake.example/api/v1/openapi.json" },
  });
  expect(await api.ask("DELETE", LOG4SHELL)).toMatchObject({ status: 405, headers: { allow: "GET, HEAD, OPTIONS" } });
  expect(await api.get("/cve/batch")).toMatchObject({ status: 405, headers: { allow: "POST, OPTIONS" } });
  expect(await api.ask("HEAD", LOG4SHELL)).toMatchObject({ status: 200, text: "" });
});

test("a browser on any origin may ask, and read the headers", async () => {
  const api = await startApi(sample);
  const headers = { origin: "https://app.example", "access-control-request-headers": "content-type" };
  expect(await api.ask("OPTIONS", "/cve/batch", { headers })).toMatchObject({
    status: 204,
    headers: { "access-control-allow-methods": "POST, OPTIONS", "access-control-allow-headers": "content-type" },
  });
  expect((await api.get(LOG4SHELL, { headers })).headers["access-control-expose-headers"]).toContain("X-Cache");
});

test("the cache never outlives a generation, and an ETag lasts as long as the answer", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-1000", { score: 3.7 })]));
  let now = Date.parse("2024-06-01T12:00:00Z");
  const api = await startApi(lake, { now: () => (now += 1000) });
  const first = await api.get("/cve/CVE-2024-1000");
  const second = await api.get("/cve/CVE-2024-1000");
  expect([first.headers["x-cache"], second.headers["x-cache"], second.headers["cache-control"]]).toEqual([
    "MISS",
    "HIT",
    "public, max-age=7200",
  ]);
  expect([second.body.data, second.body.timestamp > first.body.timestamp]).toEqual([first.body.data, true]);
  const conditional = () => api.get("/cve/CVE-2024-1000", { headers: { "if-none-match": first.headers.etag } });
  expect(await conditional()).toMatchObject({ status: 304, text: "" });
  await lake.ingest(cveFiles([cve("CVE-2024-1000", { score: 9.8 })]));
  await api.watcher.refresh();
  expect(await conditional()).toMatchObject({
    status: 200,
    headers: { "x-cache": "MISS" },
    body: { data: { primary: { cvssScore: 9.8 } } },
  });
});

test("with the cache off nothing is a hit", async () => {
  const api = await startApi(sample, { responseCache: false });
  await api.get(LOG4SHELL);
  expect((await api.get(LOG4SHELL)).headers["x-cache"]).toBe("MISS");
});

test.each([
  ["gzip", "gzip"],
  ["br", "br"],
  ["identity", undefined],
  ["gzip;q=0", undefined],
])("Accept-Encoding: %s", async (accepted, encoding) => {
  const { headers, body } = await (await startApi(sample)).get(LOG4SHELL, { headers: { "accept-encoding": accepted } });
  expect([headers["content-encoding"], body.data.cve_id]).toEqual([encoding, "CVE-2021-44228"]);
});

describe("limits", () => {
  async function statuses(times, ask) {
    const seen = [];
    for (let attempt = 0; attempt < times; attempt++) seen.push((await ask(attempt)).status);
    return seen;
  }
  const all = (count, status) => Array(count).fill(status);

  test("public: 30 a minute, which a forged address does not escape and a cached answer does not use", async () => {
    const api = await startApi(sample, { limits: "public" });
    expect(await statuses(5, () => api.get(LOG4SHELL))).toEqual(all(5, 200));
    expect(await statuses(30, (n) => api.get("/version", { headers: { "x-forwarded-for": `192.0.2.${n}` } }))).toEqual([
      ...all(29, 200),
      429,
    ]);
    const { headers, body } = await api.get("/sources");
    expect(headers).toMatchObject({
      "retry-after": String(body.retryAfter),
      "cache-control": "no-store",
      "x-ratelimit-remaining": "0",
    });
    expect([body.error, body.hint]).toEqual(["Too many requests", expect.stringContaining("--limits public")]);
    expect([(await api.get(LOG4SHELL)).status, (await api.get("/health", { root: true })).status]).toEqual([200, 200]);
    expect(await statuses(11, () => api.post("/cve/status", { cves: ["CVE-2021-44228"] }))).toEqual([
      ...all(10, 200),
      429,
    ]);
  });

  test("public: the eleventh unknown path is refused with no body", async () => {
    const api = await startApi(sample, { limits: "public" });
    expect(await statuses(10, (n) => api.get(`/nothing/${n}`))).toEqual(all(10, 404));
    expect(await api.get("/nothing")).toMatchObject({ status: 403, text: "" });
  });

  test("public: the expensive paths share two requests in ten seconds", async () => {
    const api = await startApi(sample, { limits: "public" });
    expect(await statuses(2, () => api.get("/sbom/formats"))).not.toContain(429);
    expect(await api.get(`${LOG4SHELL}/ai-assessment`)).toMatchObject({ status: 429, body: undefined });
  });

  test("private: nothing is refused", async () => {
    const api = await startApi(sample);
    expect([await statuses(35, () => api.get("/version")), await statuses(12, () => api.get("/sbom/nothing"))]).toEqual(
      [all(35, 200), all(12, 404)],
    );
  });

  test.each([
    ["10.0.0.1", "198.51.100.7, 192.0.2.1, 10.0.0.2", "192.0.2.1"],
    ["::ffff:10.0.0.1", "192.0.2.1:4711", "192.0.2.1"],
    ["192.0.2.9", "198.51.100.7", "192.0.2.9"],
    ["10.0.0.1", "nonsense", "10.0.0.1"],
    ["10.0.0.1", "2001:DB8::1:2", "2001:db8:0:0::/64"],
  ])("from %s, forwarded for %s, the client is %s", (remoteAddress, forwarded, client) => {
    expect(
      clientAddresses(["10.0.0.0/8"])({ socket: { remoteAddress }, headers: { "x-forwarded-for": forwarded } }),
    ).toBe(client);
  });
});

test("requests are logged and counted by route, without their query", async () => {
  const api = await startApi(sample);
  await api.get(`${LOG4SHELL}?secret=1`);
  expect(api.logs).toMatchObject([{ msg: "request", method: "GET", path: `/api/v1${LOG4SHELL}`, status: 200 }]);
  const { text } = await api.get("/metrics", { root: true });
  expect(text).toContain(
    'vulnlake_http_request_duration_seconds_count{method="GET",route="/api/v1/cve/:id",status="200"} 1',
  );
  expect(text).toMatch(/^vulnlake_source_records\{source="kev"\} 1\d$/m);
});
