// The facts that were checked against the corpus, through the command, the API and SQL.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { picker } from "../bench/load.js";
import { clientOf } from "../support/api.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { Lake } from "../support/lake.js";
import { serve, vulnlakeJson } from "../support/processes.js";

describe.skipIf(!HAS_CORPUS)("the corpus (skipped where there is none)", () => {
  let lake, server, api, reports;
  beforeAll(async () => {
    lake = await Lake.open();
    const ingest = (state, ...flags) =>
      vulnlakeJson(["ingest", "--data", lake.data, "--mirror", join(CORPUS, state), ...flags]);
    reports = [
      await ingest("earlier", "--as-of", "2024-07-15T12:00:00Z"),
      await ingest("mirror"),
      await ingest("mirror"),
    ];
    server = await serve(["--data", lake.data], { quiet: true });
    api = clientOf(server.url);
  });
  afterAll(() => server?.stop());

  test("nothing is quarantined, and the same mirror again changes nothing", () => {
    expect(reports[1].sources.map(({ source, changed, quarantined }) => [source, changed, quarantined])).toEqual([
      ["cvelist", 25_989 - 366, 0],
      ["nvd", 10_888, 0],
      ["osv", 35_954, 0],
      ["kev", expect.any(Number), 0],
      ["epss", 3, 0],
      ["cwe", 1427, 0],
    ]);
    expect(reports[2]).toMatchObject({ published: false, generation: 2 });
  });

  const listed = "FROM cves WHERE list_contains(sources, 'cvelist')";
  const ownScores = "FROM cve_scores WHERE seen_in = 'cvelist'";
  const transition = (from, to) =>
    `SELECT count(*) FROM cve_audit a JOIN cve_audit b USING (cve_id) WHERE a.generation = 1 AND b.generation = 2 AND a.availability = '${from}' AND b.availability = '${to}'`;
  test.each([
    [`SELECT count(*) ${listed} GROUP BY state ORDER BY state`, [25_843, 146]],
    [`SELECT count(*) ${listed} AND list_contains(tags, 'disputed')`, [448]],
    [`SELECT count(*) ${listed} AND assigner = 'Linux'`, [1449]],
    [`SELECT count(*) ${listed} AND state = 'PUBLISHED' AND published_at IS NULL`, [495]],
    [
      `SELECT count(DISTINCT cve_id) ${ownScores} AND author = 'cna' GROUP BY version ORDER BY version`,
      [847, 2210, 10_171, 997],
    ],
    [`SELECT count(*) ${listed} AND state = 'PUBLISHED' AND id NOT IN (SELECT cve_id ${ownScores})`, [6514]],
    [
      "SELECT count(*) FROM cves WHERE nvd_status IS NOT NULL GROUP BY nvd_status ORDER BY 1 DESC",
      [6265, 2150, 1629, 515, 130, 115, 84],
    ],
    ["SELECT count(*) FROM cwe GROUP BY kind ORDER BY 1 DESC", [964, 409, 54]],
    ["SELECT count(*) FROM kev GROUP BY ransomware ORDER BY ransomware", [293, 1404 - 293]],
    ["SELECT count(*) FROM changes WHERE kind = 'kev_added' AND generation = 2", [273]],
    ["SELECT count(*) FROM epss GROUP BY score_date ORDER BY score_date", [216_206, 221_346, 274_376, 275_281]],
    [
      `SELECT count(*) FROM epss_latest WHERE cve_id IN (SELECT id ${listed}) GROUP BY epss > 0.5 ORDER BY 1`,
      [248, 25_487 - 248],
    ],
    ["SELECT count(*) FROM cves WHERE len(replaced_by) > 0", [4]],
    [transition("published", "rejected"), [20]],
    [transition("rejected", "published"), [2]],
    [
      "SELECT count(*) FROM changes WHERE kind = 'kev_added' AND generation = 2 AND id IN (SELECT id FROM observations WHERE source = 'cvelist' AND generation = 1)",
      [17],
    ],
    [
      `SELECT cve_id FROM epss a JOIN epss_latest b USING (cve_id) WHERE a.score_date = '2025-01-18' AND a.epss <= 0.5 AND b.epss > 0.5 AND cve_id IN (SELECT id ${listed}) ORDER BY 1`,
      ["CVE-2023-38831", "CVE-2024-45507", "CVE-2024-50603"],
    ],
    ["SELECT count(*) FROM advisories WHERE withdrawn_at IS NOT NULL", [327]],
    ["SELECT severity FROM advisories WHERE id = 'GHSA-8355-xj3p-hv6q' AND cvss_score >= 9", ["critical"]],
    ["SELECT count(*) FROM observations WHERE id = 'GHSA-gxr4-xjj5-5px2'", [1]],
    ["SELECT count(*) FROM cves WHERE availability = 'awaiting_ingest'", [19]],
  ])("%s", async (query, values) => expect(await lake.column(query)).toEqual(values));

  const scores = (...pairs) =>
    expect.arrayContaining(pairs.map(([source, score]) => expect.objectContaining({ source, score })));
  test.each([
    [
      "CVE-2021-44228",
      {
        canonical: { cvssSource: "nvd", scores: scores(["nvd", 10], ["adp", 10]) },
        primary: { severitySource: "adp" },
        epss: { epss: 0.97232, date: "2025-01-25" },
      },
    ],
    [
      "CVE-2021-44228",
      {
        kev: { dateAdded: "2021-12-10", dueDate: "2021-12-24", knownRansomwareCampaignUse: "Known" },
        forge: { id: "GHSA-jfh8-c2jp-5v3q" },
      },
    ],
    [
      "CVE-2024-3094",
      {
        canonical: {
          cvssScore: 10,
          cvssSource: "cve_list_v5",
          cwes: [{ id: "CWE-506" }],
          ssvc: { exploitation: "none" },
          sources: expect.not.arrayContaining(["kev"]),
        },
      },
    ],
    [
      "CVE-2023-38545",
      {
        canonical: {
          cvssScore: 9.8,
          cvssSource: "nvd",
          ssvc: { exploitation: "poc", automatable: "no", technicalImpact: "total" },
        },
        primary: { adp: { cvss: { score: 8.8 } } },
      },
    ],
    [
      "CVE-2021-41277",
      {
        canonical: {
          cvssScore: 10,
          cwes: [{ id: "CWE-200" }],
          conflicts: [
            { field: "severity", source: "adp" },
            { field: "cwe", stated: ["CWE-22"] },
          ],
        },
      },
    ],
    [
      "CVE-2012-6664",
      { canonical: { cvssScore: 9.1, cvssSource: "adp" }, nvd: { vulnStatus: "Awaiting Analysis", cvss: null } },
    ],
    ["CVE-2024-21330", { canonical: { cvssScore: 7.8, cvssSource: "cve_list_v5" }, nvd: { cvss: null } }],
    ["CVE-2024-4810", { canonical: { availability: "rejected", rejection: { consultIds: ["CVE-2024-36015"] } } }],
    ["CVE-2024-49215", { canonical: { rejection: { consultIds: ["CVE-2023-49294"] } } }],
    [
      "CVE-2014-0160",
      {
        primary: null,
        canonical: { availability: "partial", cvssScore: 7.5, scores: scores(["nvd", 5]) },
        kev: { dateAdded: "2022-05-04" },
      },
    ],
    [
      "CVE-2022-25481",
      { canonical: { tags: ["disputed"], cvssScore: 7.5, cvssSource: "nvd", scores: scores(["adp", 4]) } },
    ],
    ["CVE-2020-18305", { primary: { state: "PUBLISHED", published: null }, canonical: { publishedAt: null } }],
    ["CVE-2020-26303", { primary: { cvss: { version: "4.0", score: 8.7 } } }],
    ["CVE-2021-47220", { canonical: { rejection: { date: expect.stringMatching(/^2024-10-03/) } } }],
  ])("%s, fact %#", async (id, facts) => expect(await api.data(`/cve/${id}`)).toMatchObject(facts));

  test("a CVE without an EPSS row has no score", async () =>
    expect(await api.data("/cve/CVE-2020-18305")).not.toHaveProperty("epss"));

  test.each([
    ["CVE-2024-34129", ["medium", 6.3], ["high", 7.5]],
    ["CVE-2023-50311", ["medium", 4.9], ["low", 3.1]],
    ["CVE-2024-28558", ["medium", 6.3], ["high", 8.8]],
  ])("%s was %j and is %j", async (id, then, now) => {
    const ratings = [(await api.data(`/cve/${id}/at/2024-08-01`)).state, (await api.data(`/cve/${id}`)).canonical];
    expect(ratings.map(({ severity, cvssScore }) => [severity, cvssScore])).toEqual([then, now]);
  });

  test.each([
    ["CVE-2024-34102", { field: "kevDateAdded", from: null, to: "2024-07-17" }],
    ["CVE-2024-34102", { field: "ssvcExploitation", from: "none", to: "active" }],
    ["CVE-2024-3272", { field: "nvdStatus", from: "Awaiting Analysis", to: "Analyzed" }],
  ])("the history of %s has %j", async (id, change) => {
    expect((await api.data(`/cve/${id}/history`)).history.at(-1).changes).toContainEqual(change);
  });

  test("a spread of real CVEs answers every route within its schema", async () => {
    const pick = picker(await lake.column("SELECT id FROM cves ORDER BY id"));
    for (let round = 0; round < 8; round++) {
      const cves = Array.from({ length: 50 }, pick);
      for (const path of ["/cve/batch", "/cve/status"]) expect((await api.post(path, { cves })).status).toBe(200);
      await Promise.all(
        cves.flatMap((id) =>
          ["", "/history?all=true", "/provenance", "/at/2024-08-01"].map((route) => api.data(`/cve/${id}${route}`)),
        ),
      );
    }
    expect((await api.get("/mitre/recent?limit=100")).body.cves).toHaveLength(100);
  });
});
