import { describe, expect, test } from "vitest";
import { canonicalJson, sha256 } from "../../domain/common/canonical-json.js";
import { epssDay } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import {
  advisory,
  cve,
  cveFiles,
  deltaRun,
  ids,
  kev,
  kevFiles,
  nvd,
  nvdFiles,
  osvFiles,
  osvZip,
  rejected,
  unrelatedAdvisories,
  utf16,
} from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { json, startUpstream } from "../support/upstream.js";

const [FULL, REJECTED, PARTIAL, WITHDRAWN, AWAITED, SCORED, BROKEN, PLAIN, RESERVED, FRESH, UNKNOWN] = ids(11);
const NOW = "2024-06-02T00:00:00.000Z";
const full = cve(FULL, { adp: { score: 7.5, cwe: "CWE-22" }, description: '<b>"Größe"</b>\n😀' });

const lake = await Lake.open();
await lake.ingest(cveFiles([cve(FULL, { score: 5.3 })]), { asOf: "2022-01-15T12:00:00.000Z" });
await lake.ingest(
  {
    ...cveFiles(
      [
        full,
        rejected(REJECTED),
        cve(PLAIN, { metadata: { datePublished: "2024-06-01T10:00:00" }, updated: "2024-06-01T11:00:00Z" }),
      ],
      { [`cves/${BROKEN}.json`]: "{" },
    ),
    "cvelist/deltaLog.json": JSON.stringify([deltaRun(NOW, [AWAITED, FULL])]),
    ...nvdFiles([nvd(FULL, { score: 9.8 }), nvd(PARTIAL, { score: 7.5 })]),
    ...osvFiles([
      advisory("GHSA-1", { aliases: [FULL] }),
      advisory("PYSEC-1", { aliases: [FULL] }),
      advisory("GHSA-2", { aliases: [WITHDRAWN], withdrawn: NOW }),
    ]),
    ...kevFiles([kev(FULL, { knownRansomwareCampaignUse: "Known" })]),
    ...epssDay("2024-06-01", [
      [FULL, 0.97, 0.99],
      [SCORED, 0.01, 0.3],
    ]),
  },
  { now: NOW },
);
const start = (settings = {}) => startApi(lake, { now: () => Date.parse(NOW), ...settings });

async function online(paths = {}) {
  const upstream = await startUpstream({
    [`services/cve-id/${RESERVED}`]: json(200, { state: "RESERVED" }),
    [`services/cve-id/${FRESH}`]: json(200, { state: "PUBLISHED" }),
    [`services/cve-id/${UNKNOWN}`]: json(404, { error: "CVE_ID_NOT_FOUND" }),
    ...Object.fromEntries(
      [RESERVED, UNKNOWN].map((id) => [`services/cve/${id}`, json(404, { error: "CVE_RECORD_DNE" })]),
    ),
    ...paths,
  });
  return { upstream, api: await start({ offline: false, urls: upstream.urls }) };
}

describe("GET /cve/:id", () => {
  test("joins every source, with hashes that a client can recompute", async () => {
    const { body } = await (await start()).get(`/cve/${encodeURIComponent(" cve\u20132024\u20131000 ")}`);
    expect(body).toMatchObject({
      data: {
        primary: {
          id: FULL,
          description: '<b>"Größe"</b>\n😀',
          severity: "high",
          severitySource: "adp",
          adp: { cwes: ["CWE-22"] },
        },
        canonical: { severity: "critical", cvssSource: "nvd" },
        ...{ forge: { id: "GHSA-1" }, osv: { id: "PYSEC-1" }, nvd: { vulnStatus: "Analyzed" } },
        ...{ kev: { knownRansomwareCampaignUse: "Known" }, epss: { epss: 0.97, percentile: 0.99 } },
      },
      sourceUrl: `https://www.cve.org/CVERecord?id=${FULL}`,
      gaps: [],
    });
    const recomputed = Object.fromEntries(
      Object.entries(body.data.sources).map(([name, record]) => [name, sha256(canonicalJson(record))]),
    );
    expect([body.data.sources.cve_list_v5, Object.keys(recomputed)]).toEqual([
      full,
      ["cve_list_v5", "forge", "osv", "nvd"],
    ]);
    expect(body.integrity).toMatchObject({
      sources: recomputed,
      primaryHash: recomputed.cve_list_v5,
      fetchedAt: NOW,
      indexed: { sources: recomputed },
    });
  });

  test.each([
    [REJECTED, "rejected", "REJECTED"],
    [PARTIAL, "partial", "PARTIAL"],
    [SCORED, "partial", "PARTIAL"],
    [WITHDRAWN, "withdrawn", "WITHDRAWN"],
    [AWAITED, "awaiting_ingest", "UNPUBLISHED"],
    [BROKEN, "awaiting_ingest", "UNPUBLISHED"],
    [RESERVED, "reserved", "UNPUBLISHED"],
    [FRESH, "awaiting_ingest", "UNPUBLISHED"],
  ])("%s answers 200 as %s", async (id, availability, type) => {
    const { status, headers, body } = await (await online()).api.get(`/cve/${id}`);
    expect([status, headers["x-dossier-availability"], body.status.type, body.data.primary === null]).toEqual([
      200,
      availability,
      type,
      id !== REJECTED,
    ]);
    if (type === "UNPUBLISHED")
      expect([body.quality.grade, body.data.sources, headers["cache-control"]]).toEqual(["F", {}, "no-store"]);
  });

  test("an unknown id is 404, and the hint says what could be checked", async () => {
    const hintOf = async (api) => {
      const { status, body } = await api.get(`/cve/${UNKNOWN}`);
      expect([status, body.error, body.code]).toEqual([404, "not_found", "CVE_UNKNOWN"]);
      return body.hint;
    };
    expect(await hintOf((await online()).api)).toContain("No authority has allocated");
    expect(await hintOf(await start())).toMatch(/could not be checked.*offline/);
    for (const failure of [json(429, { error: "TOO_MANY_REQUESTS" }), undefined]) {
      expect(await hintOf((await online({ [`services/cve-id/${UNKNOWN}`]: failure })).api)).toContain(
        "could not be checked",
      );
    }
  });

  test.each(["CVE-2024-1", "log4shell", "%ff", "CVE-2024-1000%00"])("%s is malformed", async (id) => {
    const { status, body } = await (await start()).get(`/cve/${id}`);
    expect([status, body.error]).toEqual([400, "Invalid CVE ID format. Expected: CVE-YYYY-NNNNN"]);
  });

  test("silence from a source that is behind or unreadable is named as a gap", async () => {
    const later = await start({ now: () => Date.parse("2024-07-06T00:00:00Z") });
    expect((await later.get(`/cve/${PLAIN}`)).body).toMatchObject({
      gaps: ["nvd", "forge", "osv", "kev", "epss"],
      coverage: { nvd: { state: "stale", ageHours: 840 } },
    });
    expect((await (await start()).get(`/cve/${BROKEN}`)).body.gaps).toEqual(["cve_list_v5"]);
  });
});

test("a quarantined advisory, score or KEV entry is a gap for the CVEs that it may be about", async () => {
  const corrupt = await Lake.open();
  const cut = JSON.stringify(advisory("GHSA-9", { aliases: [FULL] })).slice(0, -1);
  const files = {
    ...cveFiles([cve(FULL), cve(PLAIN)]),
    ...nvdFiles([nvd(PLAIN)]),
    ...kevFiles([kev(PLAIN), kev("?")]),
    ...epssDay("2024-06-01", [
      [FULL, "NA", 0.1],
      [PLAIN, 0.1, 0.1],
    ]),
  };
  await corrupt.ingest(
    { ...files, "osv/npm/all.zip": osvZip([advisory("GHSA-1"), ...unrelatedAdvisories()], { "GHSA-9.json": cut }) },
    { now: NOW },
  );
  const api = await startApi(corrupt, { now: () => Date.parse(NOW) });
  expect([(await api.get(`/cve/${FULL}`)).body.gaps, (await api.get(`/cve/${PLAIN}`)).body.gaps]).toEqual([
    ["forge", "kev", "epss"],
    [],
  ]);
  expect((await api.data(`/cve/${FULL}/provenance`)).sources).toHaveLength(1);
  expect(await api.data("/purl/pkg:npm/widget@3.0.0")).toMatchObject({
    status: "not_checked",
    reason: expect.stringContaining("GHSA-9"),
  });
});

describe("POST /cve/batch", () => {
  test("answers by normalised id, and finds a partial CVE", async () => {
    const { body } = await (
      await start()
    ).post("/cve/batch", { ids: [FULL.toLowerCase(), FULL, PARTIAL, AWAITED, UNKNOWN, "junk", 7] });
    expect(body.summary).toEqual({ requested: 4, found: 2, notFound: 2, invalidIds: ["junk", "7"] });
    expect(body.data).toMatchObject({
      [FULL]: { found: true, data: { severity: "critical", cvss: { score: 9.8 } } },
      [PARTIAL]: {
        found: true,
        data: { description: `NVD on ${PARTIAL}`, references: [{ url: "https://example.com/nvd" }] },
      },
      [AWAITED]: { found: false, availability: "awaiting_ingest" },
      [UNKNOWN]: { found: false, error: "CVE not found" },
    });
  });

  test.each([
    ["", 400, { example: { cves: expect.any(Array) } }],
    [{ cves: [] }, 400, { error: expect.stringContaining('"cves" array') }],
    [{ cves: ids(51) }, 400, { error: "Maximum 50 CVEs per batch request", requested: 51 }],
    [{ cves: ["x"] }, 400, { error: "No valid CVE IDs provided", invalidIds: ["x"] }],
    [`{"cves":[${"[".repeat(20_000)}${"]".repeat(20_000)}]}`, 400, { invalidIds: ["(array)"] }],
    ['{"cves": [', 400, { error: expect.stringContaining("not valid JSON") }],
    [" ".repeat(100_000), 413, { code: "TOO_LARGE" }],
  ])("refuses bad body %#", async (body, status, expected) => {
    expect(await (await start()).post("/cve/batch", body)).toMatchObject({ status, body: expected });
  });

  test("takes UTF-16 sent as a form", async () => {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    expect(
      (await (await start()).post("/cve/batch", utf16(JSON.stringify({ cves: [FULL] })), { headers })).body.summary
        .found,
    ).toBe(1);
  });
});

describe("POST /cve/status", () => {
  test("flags what is not ordinary, and remembers what CVE Services said", async () => {
    const { api, upstream } = await online();
    const request = { cves: [FULL, REJECTED, PARTIAL, RESERVED, UNKNOWN, "x"] };
    expect((await api.post("/cve/status", request)).body).toMatchObject({
      data: {
        [FULL]: null,
        [REJECTED]: { type: "REJECTED" },
        [PARTIAL]: { nvdPresent: true },
        [RESERVED]: { type: "RESERVED" },
        [UNKNOWN]: { type: "UNKNOWN" },
      },
      publishedAt: { [FULL]: "2024-01-01T00:00:00.000Z" },
      invalidIds: ["x"],
      summary: { requested: 5, cached: 3, attempted: 2, pending: 0 },
    });
    expect([(await api.post("/cve/status", request)).body.summary.cached, upstream.requests.length]).toEqual([5, 2]);
  });

  test("what could not be asked is pending", async () => {
    const many = ids(12, 2030);
    const { api, upstream } = await online(
      Object.fromEntries(many.map((id) => [`services/cve-id/${id}`, json(200, { state: "RESERVED" })])),
    );
    expect([(await api.post("/cve/status", { cves: many })).body.pendingIds, upstream.requests.length]).toEqual([
      many.slice(10),
      10,
    ]);
    expect((await (await start()).post("/cve/status", { cves: [RESERVED] })).body.pendingIds).toEqual([RESERVED]);
  });
});

describe("history", () => {
  test("shows 24 months unless asked for all", async () => {
    const api = await start();
    expect(await api.data(`/cve/${FULL}/history`)).toMatchObject({
      totalChanges: 1,
      olderSnapshots: 1,
      currentState: { severity: "critical" },
    });
    const { history } = await api.data(`/cve/${FULL}/history?all=true`);
    expect(history).toMatchObject([
      { changeType: "created", backfilled: true, sources: ["cve_list_v5"] },
      { changeType: "severity_changed", backfilled: false },
    ]);
    expect(history[1].changes).toEqual(
      expect.arrayContaining([
        { field: "severity", from: "medium", to: "critical" },
        { field: "cvssSource", from: "cve_list_v5", to: "nvd" },
        { field: "description", from: `About ${FULL}`, to: '<b>"Größe"</b>\n😀' },
      ]),
    );
  });

  test.each([UNKNOWN, AWAITED])("%s has none", async (id) => {
    expect(await (await start()).data(`/cve/${id}/history`)).toMatchObject({
      history: [],
      totalChanges: 0,
      currentState: null,
    });
  });

  test("a date is the end of its day, and gives the record as it was", async () => {
    const api = await start();
    const then = await api.data(`/cve/${FULL}/at/2022-01-15`);
    expect(then).toMatchObject({
      found: true,
      snapshotDate: "2022-01-15T12:00:00.000Z",
      state: { severity: "medium" },
      totalSnapshots: 2,
    });
    expect(then.gaps).toEqual(["nvd", "forge", "osv", "kev"]);
    expect([then.record.primary.description, then.record.kev]).toEqual([`About ${FULL}`, undefined]);
    expect(await api.data(`/cve/${FULL}/at/2022-01-15T12:59:00+01:00`)).toMatchObject({
      found: false,
      earliestKnown: "2022-01-15T12:00:00.000Z",
    });
    expect(await api.data(`/cve/${UNKNOWN}/at/2022-01-15`)).not.toHaveProperty("earliestKnown");
    expect((await api.get(`/cve/${FULL}/at/2022-02-30`)).status).toBe(400);
  });
});

test("provenance says who said what, and what each version changed", async () => {
  const { fields, sources } = await (await start()).data(`/cve/${FULL}/provenance`);
  expect(fields.cvssScore).toMatchObject({
    value: 9.8,
    source: "nvd",
    claims: [
      { source: "nvd", value: 9.8 },
      { source: "adp", value: 7.5 },
    ],
  });
  expect(sources.map(({ source, recordId }) => `${source} ${recordId}`)).toEqual([
    `cve_list_v5 ${FULL}`,
    `nvd ${FULL}`,
    `kev ${FULL}`,
    "forge GHSA-1",
    "osv PYSEC-1",
  ]);
  expect(sources[0].versions).toMatchObject([
    { change: "created", changes: [] },
    { change: "updated", hash: sha256(canonicalJson(full)) },
  ]);
  expect(sources[0].versions[1].changes.map(({ field }) => field)).toEqual([
    "containers.adp",
    "containers.cna.descriptions[0].value",
    "containers.cna.metrics",
  ]);
});

test("verify reads upstream every time, and never passes a failure off as an answer", async () => {
  const { api, upstream } = await online({
    [`services/cve/${FULL}`]: json(200, full),
    [`services/cve/${FRESH}`]: json(200, cve(FRESH)),
  });
  const results = await Promise.all(
    [FULL, FRESH, RESERVED].map(async (id) => (await api.data(`/cve/${id}/verify`)).result),
  );
  expect([...results, (await api.get(`/cve/${UNKNOWN}/verify`)).status]).toEqual([
    "match",
    "not_stored",
    "reserved",
    404,
  ]);
  upstream.paths[`services/cve/${FULL}`] = json(200, rejected(FULL));
  expect(await api.data(`/cve/${FULL}/verify`)).toMatchObject({
    matches: false,
    changes: expect.arrayContaining([{ field: "state", from: "PUBLISHED", to: "REJECTED" }]),
  });
  upstream.paths[`services/cve/${FULL}`] = (response) => response.end("<html>Maintenance</html>");
  expect(await api.get(`/cve/${FULL}/verify`)).toMatchObject({
    status: 502,
    body: { error: expect.stringContaining("HTML page") },
  });
  expect(await (await start()).get(`/cve/${FULL}/verify`)).toMatchObject({
    status: 503,
    body: { error: expect.stringContaining("CVE Services") },
  });
});

test("/mitre/recent lists the newest records at the top level", async () => {
  const api = await start();
  const { body } = await api.get("/mitre/recent?limit=2");
  expect(body).toMatchObject({
    summary: { total: 2, new: 1, updated: 1 },
    cves: [{ id: REJECTED }, { id: PLAIN }],
    fetchTime: NOW,
  });
  for (const limit of ["0", "101", "ten", "1.5", "", "1&limit=2"]) {
    expect(await api.get(`/mitre/recent?limit=${limit}`)).toMatchObject({
      status: 400,
      body: { error: expect.stringContaining('"limit"') },
    });
  }
});
