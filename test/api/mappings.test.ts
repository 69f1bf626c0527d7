import { expect, test } from "vitest";
import { channelPackages, trackerList } from "../../sources/sample/mirror-files.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, ids, nvd, nvdFiles, osvFiles, utf16 } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { vulnlake } from "../support/processes.js";

const [FRESH, OLD, NAMESAKE] = ids(3);
const MAY = "2024-05-20T00:00:00.000Z";
const JUNE = "2024-06-01T12:00:00.000Z";
const flaw = (id, lessThan, datePublished, more = {}) =>
  cve(id, {
    score: 9.8,
    metadata: { datePublished },
    cna: {
      affected: [{ vendor: "Example", product: "Widget", versions: [{ version: "0", lessThan, status: "affected" }] }],
      ...more,
    },
  });
const maintained = { maintainers: [{ github: "Keeper" }], knownVulnerabilities: ["Bundles an old parser"] };
const channel = (name, version, revision = "a") =>
  channelPackages(name, revision.repeat(40), [
    ["widget", version, "https://example.com/widget", maintained],
    ["flex", "2.6", "https://github.com/westes/flex"],
  ]);
const RECORDS = [
  flaw(FRESH, "2.0", "2024-05-15T00:00:00", { datePublic: "2024-05-14T00:00:00" }),
  flaw(OLD, "1.2", "2020-01-01T00:00:00"),
  cve(NAMESAKE, { cna: { affected: [{ vendor: "Apache", product: "Flex" }] } }),
];

async function mappedLake(more = {}) {
  const lake = await Lake.open();
  const issues = trackerList([
    [1, `widget: ${FRESH}`, "open", "2024-05-21", { body: "Needs 6,000 rebuilds." }],
    [2, `widget: ${OLD}`, "closed", "2020-01-01", { closed_at: "2020-02-10T00:00:00Z" }],
    [3, "flex: CVE-2019-5000", null, "2019-01-01"],
    [4, `widget: 1.5 -> 2.0 for ${FRESH}`, "open", "2024-05-22", { pull_request: {} }],
  ]);
  await lake.ingest(
    {
      ...cveFiles(RECORDS),
      ...nvdFiles([nvd(OLD)]),
      ...osvFiles([advisory("GHSA-1", { name: "other" })]),
      ...issues,
      ...channel("nixos-unstable", "1.5"),
      ...channel("nixos-23.11", "1.1"),
      ...more,
    },
    { now: MAY },
  );
  await lake.followUp({ time: MAY });
  return lake;
}

const shared = await mappedLake({
  "repology/widget.json": JSON.stringify([
    { repo: "arch", version: "2.1" },
    { repo: "debian_12", version: "1.0" },
    { repo: "fedora_46", version: "2.1" },
  ]),
});
const open = (lake = shared) => startApi(lake, { now: () => Date.parse(JUNE) });
const verdicts = async (api, id) =>
  (await api.data(`/cve/${id}/dossier`)).pkgset.candidates.flatMap(({ channels }) =>
    channels.map((row) => `${row.channel} ${row.override?.status ?? row.verdict.status}`),
  );

test("every CVE is mapped, a namesake is only counted, and nothing is called confirmed", async () => {
  const api = await open();
  expect(await verdicts(api, OLD)).toEqual(["distro-23.11 in_affected_range", "distro-unstable not_in_affected_range"]);
  expect((await api.data(`/cve/${NAMESAKE}/dossier`)).pkgset).toMatchObject({
    candidates: [],
    nameOnlySkipped: 1,
    mapping: "current",
  });
  expect((await api.data(`/cve/${OLD}/dossier`)).pkgset.note).toMatch(/^Candidates, not confirmations/);
  expect((await api.data(`/relations/${OLD}`)).edges.map(({ id }) => id)).toContain(
    `candidate_match|cve:${OLD}|pkgset_attribute:widget`,
  );
  expect((await vulnlake(["show", OLD, "--data", shared.data])).stdout).toMatch(
    /widget +nixos-23\.11 +1\.1 +in affected range +1\.2/,
  );
});

test("a channel that moves is pending until it is mapped again, and the change is logged once", async () => {
  const lake = await mappedLake();
  const api = await open(lake);
  await lake.ingest({ ...channel("nixos-unstable", "2.0", "b"), ...channel("nixos-23.11", "1.1") }, { now: JUNE });
  await api.watcher.refresh();
  expect((await api.data(`/cve/${NAMESAKE}/dossier`)).pkgset).toMatchObject({ mapping: "pending", candidates: null });
  await lake.followUp({ time: JUNE });
  await lake.rebuild();
  await lake.followUp();
  await api.watcher.refresh();
  expect(await verdicts(api, FRESH)).toEqual([
    "distro-23.11 in_affected_range",
    "distro-unstable not_in_affected_range",
  ]);
  expect(await lake.column("SELECT id FROM changes WHERE kind = 'pkgset_verdict' ORDER BY seq")).toEqual([
    FRESH,
    OLD,
    FRESH,
  ]);
  expect((await api.data("/distro/ahead")).entries[0].mappedAt).toBe(MAY);
  expect((await api.data("/distro/channels/history?channel=nixos-unstable")).entries).toMatchObject([
    { kind: "revision", from: "a".repeat(40), to: "b".repeat(40) },
    { kind: "appeared" },
  ]);
  expect((await api.get("/distro/channels")).body).toMatchObject({
    basis: "inferred",
    channels: { currentStable: { name: "distro-23.11", branch: "release-23.11" }, previousStable: null },
  });
});

test("the ahead list holds the last 30 days, with the tracker's lead", async () => {
  const api = await open();
  expect(await api.data("/distro/ahead")).toMatchObject({
    entries: [
      {
        cveId: FRESH,
        candidateCount: 2,
        inAffectedRange: true,
        tracker: { number: 1 },
        leadHours: 24,
        publicAdvisory: { publishedAt: "2024-05-14T00:00:00.000Z" },
        candidates: { 0: { identity: "site", verdict: { fixedIn: "2.0" } } },
      },
    ],
    counts: { listed: 1, untracked: 0, trackedLater: 1, trackedFirst: 0 },
  });
  const listed = async (query) => (await api.data(`/distro/ahead?${query}`)).entries.map(({ cveId }) => cveId);
  expect([await listed("tracked=no"), await listed("since=2019-01-01&inRange=1&offset=1")]).toEqual([[], [OLD]]);
  expect([
    (await api.get("/distro/ahead?tracked=maybe")).body.code,
    (await (await startApi(await Lake.open())).get("/distro/ahead")).body.code,
  ]).toEqual(["BAD_FILTER", "NOT_BUILT"]);
  expect([
    (await api.get("/feed/osv/pkgset?limit=1")).body,
    (await api.get(`/cve/${NAMESAKE}/osv`)).body.code,
  ]).toMatchObject([{ total: 2, vulns: [{ id: `x_PKGSET-${OLD}`, affected: [{ versions: ["1.1"] }] }] }, "NOT_MAPPED"]);
});

test("a maintainer lists their CVEs", async () => {
  const api = await open();
  const listed = async (query) => (await api.data(`/distro/exposure?${query}`)).cves.map(({ cve: id }) => id);
  expect([
    await listed("maintainer=@keeper"),
    await listed("attribute=widget&channel=distro-unstable"),
    await listed("channel=nixos-unstable&verdict=not_in_affected_range"),
  ]).toEqual([[FRESH, OLD], [FRESH], [OLD]]);
  expect([
    (await api.get("/distro/exposure?maintainer=nobody")).status,
    (await api.get("/distro/exposure")).status,
  ]).toEqual([404, 400]);
  expect((await vulnlake(["cves", "--attribute", "widget", "--data", shared.data])).stdout).toMatch(
    new RegExp(`${FRESH} +critical +widget +in_affected_range[^]*Bundles an old parser`),
  );
});

test("a Nix package is judged at its own version, with its patches and the operator's overrides", async () => {
  const lake = await mappedLake();
  const overrides = [
    { cve: OLD, attribute: "widget", channel: "nixos-23.11", status: "patched", reason: "Backported" },
  ];
  await lake.ingest({ "operator/overrides.json": JSON.stringify({ overrides }) }, { now: JUNE });
  await lake.followUp({ time: JUNE, recompute: false });
  const api = await open(lake);
  const outcome = async (purl, more = {}) => {
    const { components } = (await api.post("/sbom/scan", bom({ type: "library", purl, ...more }))).body.data;
    const [{ status, reasonKind, findings }] = components;
    return [status, reasonKind, ...findings.map(({ id, matchedBy, fails }) => `${id} ${matchedBy} ${fails}`)];
  };
  const [fails, passes] = [true, false].map((value) => (id) => `${id} nixpkgs ${value}`);
  expect(await outcome("pkg:nix/widget@1.0")).toEqual(["affected", undefined, fails(FRESH), fails(OLD)]);
  // The channel has this version, and its maintainers warn of it.
  expect(await outcome("pkg:nix/widget@1.1")).toEqual(["affected", "undecided", fails(FRESH), passes(OLD)]);
  const pedigree = { patches: [{ resolves: [{ id: FRESH }] }] };
  expect(await outcome("pkg:nix/widget@1.9", { pedigree })).toEqual(["affected", undefined, passes(FRESH)]);
  expect(await outcome("pkg:nix/widget@2.0")).toEqual(["no_match", undefined]);
  for (const name of ["flex", "unheard-of"])
    expect(await outcome(`pkg:nix/${name}@1.0`, { cpe: "cpe:2.3:a:example:widget:1.0" })).toEqual([
      "not_checked",
      "unknown_product",
    ]);
});

test("overrides dismiss and patch with a reason, a faulty file changes nothing, and a removed entry is undone", async () => {
  const lake = await mappedLake();
  const api = await open(lake);
  const apply = async (overrides) => {
    const { errors } = await lake.ingest(
      { "operator/overrides.json": utf16(JSON.stringify({ overrides })) },
      { now: JUNE },
    );
    await lake.followUp({ time: JUNE, recompute: false });
    await api.watcher.refresh();
    return errors;
  };
  await apply([
    { cve: FRESH.toLowerCase(), attribute: "widget", channel: "distro-23.11", status: "Patched", reason: "Backported" },
    { cve: OLD, attribute: "widget", status: "dismissed", reason: "Windows only" },
  ]);
  expect(await apply([{ cve: OLD, attribute: "widget", status: "dismissed" }])).toEqual([
    expect.stringContaining('entry 1 has no "reason"'),
  ]);
  expect([await verdicts(api, FRESH), (await api.data(`/cve/${OLD}/dossier`)).pkgset]).toMatchObject([
    ["distro-unstable in_affected_range", "distro-23.11 patched"],
    { candidates: [], dismissed: [{ reason: "Windows only" }] },
  ]);
  await apply([]);
  expect(await verdicts(api, OLD)).toHaveLength(2);
});

test("/distro/stats counts an issue of unknown state as neither open nor closed", async () => {
  const api = await open();
  expect(await api.data("/distro/stats")).toMatchObject({
    total: 3,
    open: 1,
    closed: 1,
    unknown: 1,
    openBySeverity: { critical: 1 },
  });
});

test("/distro/cves lists the open issues, and is partial while one has an unknown state", async () => {
  const api = await open();
  expect(await api.data("/distro/cves")).toMatchObject({
    issues: [{ number: 1, linkedPulls: [4] }],
    partial: true,
    unknownState: 1,
  });
});

test("/issues?cve= finds the issue that names the CVE", async () => {
  const api = await open();
  expect((await api.data(`/issues?cve=${OLD}`)).issues[0].number).toBe(2);
});

test("/issues/:number gives the issue's body", async () => {
  const api = await open();
  expect((await api.data("/issues/1")).body).toBe("Needs 6,000 rebuilds.");
});

test("/issues/:number with the number of a pull request answers 404", async () => {
  const api = await open();
  expect((await api.get("/issues/4")).status).toBe(404);
});

test("/cve/:id serves a CVE that only a tracker issue names", async () => {
  const api = await open();
  expect(await api.data("/cve/CVE-2019-5000")).toMatchObject({ pkgset: { trackerIssues: [{ number: 3 }] } });
});

test("/vulns matches a package's version through its tracker issue", async () => {
  const api = await open();
  expect((await api.data("/vulns/widget?version=1.5")).matches).toMatchObject([
    { cve: FRESH, source: "pkgset-tracker", confidence: "high", fixedIn: "2.0" },
  ]);
});

test("/rebuild-impact says where each package's figure comes from", async () => {
  const api = await open();
  expect(await api.data("/rebuild-impact")).toMatchObject({
    packages: {
      widget: { rdeps: 6000, tier: "critical", source: "issue_body", cves: [FRESH] },
      openssl: { source: "curated", estimate: true },
    },
    topRisk: [{ package: "widget" }],
  });
});

test("/rebuild-impact/:name is null for an unknown package, even one called constructor", async () => {
  const api = await open();
  expect(await api.data("/rebuild-impact/constructor")).toBeNull();
});

test("/package-health/:name is null for an unknown package", async () => {
  const api = await open();
  expect(await api.data("/package-health/nope")).toBeNull();
});

test("/fix-etas estimates a date for the CVE of an open issue", async () => {
  const api = await open();
  expect(await api.data("/fix-etas")).toMatchObject({
    issuesConsidered: 1,
    predictions: { [FRESH]: { estimatedDays: 5, issueNumber: 1 } },
    summary: { within7Days: 1 },
  });
});

test("/package-health withholds the time to fix of a package with no closed issue", async () => {
  const api = await open();
  expect((await api.data("/package-health")).packages).toMatchObject({
    widget: { score: 65, avgFixDays: 40 },
    flex: { isOrphaned: true, avgFixDays: null, avgFixDaysWithheld: expect.any(String) },
  });
});

test("/analytics/time-to-fix withholds the fix rate of a distribution that backports", async () => {
  const api = await open();
  const { aggregates, releaseDrift, snapshots } = await api.data("/analytics/time-to-fix?full=true");
  expect(aggregates).toMatchObject({
    "pkgset-unstable": { fixRate: 50, comparableWith: ["distro-23.11", "rolling"] },
    rolling: { fixRate: 100, medianDays: null },
    deb_12: { unfixed: 2, fixRate: null, fixRateWithheld: expect.stringContaining("backports") },
  });
  expect([releaseDrift, snapshots.length]).toEqual([
    [{ family: "rpm", tracked: "rpm_44", availableUpTo: "rpm_46", behind: 1 }],
    2,
  ]);
});

test("/distro/versions lists the package's versions in other distributions", async () => {
  const api = await open();
  expect((await api.data("/distro/versions/widget")).versions).toHaveLength(3);
});

test("a dependency graph counts indirect dependents", async () => {
  const graph = {
    "operator/dependency-graph.json": JSON.stringify({ dependencies: { a: ["flex"], b: ["a"], flex: ["b"] } }),
    ...trackerList([[9, "flex: CVE-2019-5000", "open", "2024-01-01"]]),
  };
  expect(await (await open(await mappedLake(graph))).data("/rebuild-impact/flex")).toMatchObject({
    rdeps: 2,
    source: "graph",
    estimate: false,
  });
});

test("/analytics with a date counts the CVEs that were published in that month", async () => {
  const api = await open();
  expect(await api.data("/analytics?date=2024-05-31")).toMatchObject({
    period: "analytics_monthly_2024_05",
    totals: {
      count: 1,
      bySource: { pkgset_tracker: 1, nvd: 0 },
      byEcosystem: { pkgset: 1, unknown: 0 },
      byCvssRange: { "9-10": 1 },
    },
  });
});

test("/analytics for a month with no CVEs is not available", async () => {
  const api = await open();
  expect((await api.get("/analytics")).body.available).toBe(false);
});

test("/analytics with a weekly period answers 400", async () => {
  const api = await open();
  expect((await api.get("/analytics?period=weekly")).status).toBe(400);
});

test("/freshness after only a first load answers 503", async () => {
  const api = await open();
  expect((await api.get("/freshness")).status).toBe(503);
});

test("/nvd/status after a first load has a complete backfill and no sync", async () => {
  const api = await open();
  expect(await api.data("/nvd/status")).toMatchObject({
    backfill: { chunkProgress: "1/1", complete: true, totalProcessed: 1 },
    sync: { status: "not_started" },
  });
});

test("/freshness measures the records that arrive after the first load", async () => {
  const lake = await mappedLake();
  const api = await open(lake);
  const recent = ids(5, 2025).map((id, at) => flaw(id, "1", `2024-06-01T11:${10 * at + 10}:00`));
  await lake.ingest(cveFiles([...RECORDS, ...recent]), { now: JUNE });
  await lake.followUp({ time: JUNE });
  await api.watcher.refresh();
  expect(await api.data("/freshness")).toMatchObject({
    sampleSize: 5,
    sources: { cvelist: { p50Minutes: 30, maxMinutes: 50, withinThirtyMinutes: 3, withinThirtyMinutesPct: 60 } },
  });
});
