import { expect, test } from "vitest";
import { EXPLOIT_INDEXES } from "../../domain/claims/exploits.js";
import { wireName } from "../../features/wire/names.js";
import { channelPackages, epssDay, exploitIndexes, trackerList, zipOf } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, nvd, nvdFiles, osvFiles, rejected } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

const [HOT, QUIET, SCANNED, SPLIT, GONE] = ids(5);
const NOW = "2024-06-02T00:00:00.000Z";
const now = () => Date.parse(NOW);

const FILES = {
  cvelist: cveFiles([
    cve(HOT, {
      score: 9.8,
      cwe: "CWE-79",
      cna: { impacts: [{ capecId: "CAPEC-63", descriptions: [{ lang: "en", value: "CAPEC-63 XSS" }] }] },
      metadata: { dateReserved: "2023-12-01T00:00:00" },
    }),
    cve(QUIET, { score: 7.5, cwe: "CWE-79", adp: { cwe: "CWE-22" } }),
    cve(SCANNED, { adp: { score: 5.3 } }),
    cve(SPLIT, { score: 9.8, adp: { score: 5.3 } }),
    rejected(GONE, `Duplicate of ${HOT}.`),
  ]),
  nvd: nvdFiles([
    nvd(HOT, { score: 9.8 }),
    nvd(QUIET, { score: 7.5, by: "cna@example.com", status: "Awaiting Analysis" }),
  ]),
  osv: osvFiles([
    advisory("GHSA-hot", { aliases: [HOT] }),
    advisory("PYSEC-hot", { aliases: [HOT] }),
    advisory("GHSA-quiet", { aliases: [QUIET] }),
    advisory("GHSA-split", { aliases: [SPLIT] }),
    advisory("OTHER-split", { aliases: [SPLIT], fixed: "3.0.0" }),
  ]),
  kev: kevFiles([kev(HOT)]),
  epss: {
    ...epssDay("2024-05-25", [
      [HOT, 0.2, 0.5],
      [QUIET, 0.6, 0.9],
    ]),
    ...epssDay("2024-06-01", [
      [HOT, 0.9, 0.99],
      [QUIET, 0.6, 0.9],
    ]),
  },
  exploitdb: exploitIndexes({ exploitdb: [[7, HOT, "Title", "2024-05-01"]] }),
  metasploit: exploitIndexes({ metasploit: [["auxiliary/scanner/widget", SCANNED, 300, "2024-05-01"]] }),
  nuclei: exploitIndexes({ nuclei: [[SPLIT, "Detects it"]] }),
  poc: exploitIndexes({ poc: Array.from({ length: 12 }, (_, stars) => [HOT, `example/poc-${stars}`, stars]) }),
  tracker: trackerList([[1, `widget: ${HOT}`, "open", "2024-05-20"]]),
  pkgset: channelPackages("nixos-unstable", "a".repeat(40), [["other", "1.0", "https://other.example"]]),
};

async function lakeWithout(lacking = undefined, more = {}) {
  const lake = await Lake.open();
  await lake.ingest(
    Object.assign({}, ...Object.entries(FILES).map(([name, files]) => (name === lacking ? {} : files)), more),
    { now: NOW },
  );
  await lake.followUp({ time: NOW });
  return lake;
}

const whole = await lakeWithout();
const dossier = async (id, lake = whole, settings = {}) =>
  (await startApi(lake, { now, ...settings })).data(`/cve/${id}/dossier`);

test("an exploited CVE says who says what, and what to do", async () => {
  const { canonical, provenance, quality, agentHints } = await dossier(HOT);
  expect(canonical).toMatchObject({
    capecs: [{ id: "CAPEC-63", name: "XSS", sources: ["cve_list_v5"] }],
    evidenceStatus: {
      severity: { status: "confirmed" },
      fixedVersion: { status: "confirmed" },
      kev: { status: "single_source" },
      pkgset: { status: "single_source" },
    },
    exploitMaturity: {
      level: "active",
      kev: true,
      exploitArchive: { total: 1, items: [{ edbId: 7 }] },
      templates: { total: 0 },
      repoPoc: { total: 12 },
    },
    pkgset: { trackerIssues: [{ number: 1 }], candidates: [] },
  });
  expect(canonical.exploitMaturity.repoPoc.items.map(({ stars }) => stars)).toEqual([11, 10, 9, 8, 7, 6, 5, 4, 3, 2]);
  expect(provenance).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ source: "nvd", analysis: "Analyzed" }),
      expect.objectContaining({ source: "exploitArchive", licence: "GPL-2.0" }),
    ]),
  );
  expect([
    quality.grade,
    agentHints.knownFixedVersions,
    agentHints.dataCompleteForAutomation,
    agentHints.missingEvidence,
  ]).toEqual(["A", ["2.0.0"], true, []]);
  expect(agentHints.nextAction).toMatchObject({ action: "provide_inventory", priority: "critical" });
  expect(agentHints.tasks.at(-1)).toEqual({
    task: "determine_exposure",
    status: "blocked",
    requires: ["installed_package_version"],
  });
});

test.each([
  [
    "a relayed score is one author, and a CWE conflict withholds nothing",
    QUIET,
    {
      canonical: {
        exploitMaturity: { level: "unreported", kev: false },
        evidenceStatus: { severity: { status: "single_source" }, kev: { status: "not_observed" } },
      },
      quality: { conflicts: [{ field: "cwe" }], coverageGaps: ["nvd_enrichment"] },
      agentHints: { dataCompleteForAutomation: true },
    },
  ],
  [
    "a scanner module is listed and is no exploit",
    SCANNED,
    {
      canonical: {
        exploitMaturity: {
          level: "unreported",
          exploitFramework: { items: [{ rankName: "normal", type: "auxiliary" }] },
        },
        evidenceStatus: { severity: { status: "single_source", basis: "adp" } },
      },
      agentHints: { nextAction: { action: "map_package" } },
    },
  ],
  [
    "disagreement withholds automation",
    SPLIT,
    {
      canonical: {
        exploitMaturity: { level: "poc" },
        evidenceStatus: { severity: { status: "contradicted" }, fixedVersion: { status: "contradicted" } },
      },
      agentHints: { dataCompleteForAutomation: false, needsTriage: true },
    },
  ],
  [
    "a rejected id needs nothing",
    GONE,
    {
      canonical: { availability: "rejected", affectedPackages: [] },
      agentHints: { nextAction: { action: "none", reason: expect.stringContaining(HOT) } },
    },
  ],
])("%s", async (_, id, facts) => expect(await dossier(id)).toMatchObject(facts));

const unknown = { status: "unknown" };
test.each([
  ["cvelist", { availability: "partial", exploitMaturity: { level: "unknown", sourcesUnreached: ["cve_list_v5"] } }],
  ["osv", { evidenceStatus: { fixedVersion: unknown } }],
  ["kev", { exploitMaturity: { level: "unknown", kev: null }, evidenceStatus: { kev: unknown } }],
  ["epss", { epss: null, evidenceStatus: { epss: unknown } }],
  ["tracker", { pkgset: { trackerIssues: null }, evidenceStatus: { pkgset: unknown } }],
  ["pkgset", { pkgset: { candidates: null, mapping: "not_loaded" }, evidenceStatus: { pkgset: unknown } }],
  ...EXPLOIT_INDEXES.map((index) => [
    index,
    { exploitMaturity: { level: "unknown", sourcesUnreached: [wireName(index)], [wireName(index)]: null } },
  ]),
])("without %s, its silence is not a no", async (lacking, canonical) =>
  expect(await dossier(QUIET, await lakeWithout(lacking))).toMatchObject({ canonical }),
);

test("a stale source answers for an old CVE, and not for a newer one", async () => {
  const newer = cve("CVE-2024-9000", { metadata: { datePublished: "2024-12-01T00:00:00" } });
  const lake = await lakeWithout("cvelist", cveFiles([cve(QUIET), newer]));
  const later = { now: () => Date.parse("2025-06-01") };
  expect(await dossier(QUIET, lake, later)).toMatchObject({
    canonical: { exploitMaturity: { level: "unreported", sourcesBehind: expect.arrayContaining(["kev"]) } },
    agentHints: { dataCompleteForAutomation: false },
  });
  expect((await dossier("CVE-2024-9000", lake, later)).canonical.exploitMaturity).toMatchObject({
    level: "unknown",
    kev: null,
  });
});

test("a quarantined entry or a failed download makes its index unreached", async () => {
  const lake = await lakeWithout("poc", {
    "exploits/PoC-in-GitHub.zip": zipOf({
      ...Object.fromEntries(ids(12, 2023).map((id) => [`2023/${id}.json`, "[]"])),
      [`2024/${QUIET}.json`]: "[{",
    }),
  });
  expect([
    (await dossier(QUIET, lake)).canonical.exploitMaturity.sourcesUnreached,
    (await dossier(SCANNED, lake)).canonical.exploitMaturity.level,
  ]).toEqual([["repoPoc"], "unreported"]);
  await lake.ingest({ "exploits/cves.json": "<html>" }, { now: NOW });
  expect((await dossier(SCANNED, lake)).canonical.exploitMaturity).toMatchObject({ level: "unknown", templates: null });
});

test("include adds the raw records and the look-up, and the assessment id follows only the inputs", async () => {
  const api = await startApi(whole, { now });
  const { body, headers } = await api.get(`/cve/${HOT}/dossier?include=all`);
  expect([
    headers["x-dossier-availability"],
    body.data.sources.cve_list_v5.cveMetadata.cveId,
    body.data.lookup.data.pkgset.trackerIssues.length,
  ]).toEqual(["published", HOT, 1]);
  expect(await api.data(`/cve/${HOT}/dossier?include=sources`)).not.toHaveProperty("lookup");
  expect([
    (await api.get(`/cve/${HOT}/dossier?include=x`)).status,
    (await api.get("/cve/CVE-2024-7777/dossier")).body.code,
  ]).toEqual([400, "CVE_UNKNOWN"]);
  const idIn = async (lake) => (await dossier(HOT, lake)).assessmentId;
  expect([
    await idIn(await lakeWithout("nuclei")),
    (await idIn(await lakeWithout("kev"))) === body.data.assessmentId,
  ]).toEqual([body.data.assessmentId, false]);
});

test("the lifecycle is in order, and tells the three states of EPSS history", async () => {
  const api = await startApi(whole, { now });
  const { events, epssHistory } = await api.data(`/cve/${HOT}/lifecycle`);
  expect([events.map(({ type }) => type), epssHistory.points.map(({ epss }) => epss)]).toEqual([
    ["reserved", "published", "advisory", "fix", "advisory", "kev", "exploit", "tracker_opened"],
    [0.2, 0.9],
  ]);
  expect((await api.data(`/cve/${SPLIT}/lifecycle`)).epssHistory).toMatchObject({
    status: "not_observed",
    archivesRead: 2,
  });
  expect((await (await startApi(whole)).data(`/cve/${HOT}/lifecycle`)).epssHistory.status).toBe("unavailable");
});

test("each sentence of an assessment cites fields that the dossier has", async () => {
  const full = await dossier(HOT);
  const { sentences, assessment } = await (await startApi(whole, { now })).data(`/cve/${HOT}/ai-assessment`);
  expect(assessment).toMatch(
    /rated critical.*over the network, without an account.*exploited in the wild.*widget 2\.0\.0/,
  );
  for (const field of sentences.flatMap(({ fields }) => fields)) expect(full).toHaveProperty(field);
});

test("exploitability covers the tracked CVEs, and the other two lists all of them", async () => {
  const api = await startApi(whole, { now });
  const tracked = await api.data("/exploitability");
  expect([
    Object.keys(tracked.epss.scores),
    tracked.epss.highRiskCount,
    tracked.kev.matchingTracked,
    tracked.partial,
  ]).toEqual([[HOT], 1, 1, false]);
  expect((await api.data("/exploitability?scope=all")).epss).toMatchObject({ totalCVEs: 5, enrichedCount: 2 });
  expect(await api.data("/newly-actionable")).toMatchObject({
    items: [{ cve: HOT, epss: 0.9, seenAt: NOW }],
    count: 1,
    threshold: 0.5,
  });
  expect(await api.data("/kev/recent")).toMatchObject({
    items: [{ cve: HOT, ransomware: false }],
    fromArchive: false,
    catalogVersion: "2024.06.01",
  });
  expect((await api.get("/kev/recent?limit=21")).status).toBe(400);
});

const withoutKev = await lakeWithout("kev");

test("/exploitability without KEV is partial, and its KEV figures are null", async () => {
  const api = await startApi(withoutKev, { now });
  expect(await api.data("/exploitability")).toMatchObject({
    partial: true,
    kev: { available: false, kevMap: null, totalEntries: null, matchingTracked: null },
  });
});

test("/stats without KEV counts the other sources, and is null for KEV", async () => {
  const api = await startApi(withoutKev, { now });
  expect(await api.data("/stats")).toMatchObject({
    cves: { total: 5, byAvailability: { rejected: 1 } },
    advisories: { total: 5 },
    kev: null,
    trackerIssues: { byState: { open: 1 } },
  });
});

test("/severity-breakdown without KEV counts the CVEs, and is null for KEV", async () => {
  const api = await startApi(withoutKev, { now });
  expect(await api.data("/severity-breakdown")).toMatchObject({ cves: { critical: 2, high: 1, medium: 1 }, kev: null });
});

test("/ecosystem-severity counts a loaded ecosystem, named in any letter case", async () => {
  const api = await startApi(withoutKev, { now });
  expect(await api.data("/ecosystem-severity/NPM")).toMatchObject({
    ecosystem: "npm",
    withFix: 5,
    severityCounts: { unknown: 5 },
  });
});

test("/ecosystem-severity of an ecosystem that is not loaded answers 503", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.get("/ecosystem-severity/PyPI")).status).toBe(503);
});

test("/ecosystem-severity of an unknown ecosystem answers 422", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.get("/ecosystem-severity/nope")).status).toBe(422);
});

test("/fix-rate is 100 when every advisory has a fix", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.data("/fix-rate")).overall.fixRate).toBe(100);
});

test("/data-quality/stats counts the conflicts between sources by field", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.data("/data-quality/stats")).conflicts).toEqual({ cwe: 1, severity: 1 });
});

test("/trending puts first a CVE with a rising EPSS score and a new exploit", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.data("/trending")).items[0]).toMatchObject({ cve: HOT, epssRise: 0.7, newExploits: 1, score: 45 });
});

test("/recent-advisories leaves out old advisories by default", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.data("/recent-advisories")).total).toBe(0);
});

test("/recent-advisories with a long window counts every advisory, whatever the limit", async () => {
  const api = await startApi(withoutKev, { now });
  expect((await api.data("/recent-advisories?hours=4000&limit=2")).total).toBe(5);
});

test("one EPSS day cannot tell what is new", async () => {
  const api = await startApi(await lakeWithout("epss", epssDay("2024-06-01", [[HOT, 0.9, 0.99]])), { now });
  expect(await api.data("/newly-actionable")).toMatchObject({ available: false, count: null });
});
