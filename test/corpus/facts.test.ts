// The facts that were checked against the corpus, through the command, the API and SQL.
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { Ajv2020 } from "ajv/dist/2020.js";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DossierBody } from "../../api/wire/dossier.js";
import { readDossier } from "../../features/cves/dossier/index.js";
import { findCve } from "../../features/cves/lookup.js";
import { mappingAsOsv } from "../../features/nixpkgs/osv-record.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { scoreIdentity } from "../bench/identity.js";
import { picker } from "../bench/load.js";
import { clientOf } from "../support/api.js";
import { allChanges, replayed } from "../support/changes.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { cveFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { startSmtp, subscribed } from "../support/mail.js";
import { serve, startTemporal, startWorker, vulnlakeJson } from "../support/processes.js";

describe.skipIf(!HAS_CORPUS)("the corpus (skipped where there is none)", () => {
  let lake, server, api, reports, smtp;
  beforeAll(async () => {
    lake = await Lake.open();
    const ingest = (state, ...flags) =>
      vulnlakeJson(["ingest", "--data", lake.data, "--mirror", join(CORPUS, state), ...flags]);
    reports = [await ingest("earlier", "--as-of", "2024-07-15T12:00:00Z")];
    smtp = await startSmtp();
    await subscribeOnEarlier();
    reports.push(await ingest("mirror"), await ingest("mirror"));
    server = await serve(["--data", lake.data, "--now", "2025-01-26"], { quiet: true });
    api = clientOf(server.url);
  });
  afterAll(() => Promise.all([server?.stop(), smtp?.stop()]));

  async function subscribeOnEarlier() {
    const temporal = await startTemporal();
    const args = ["--data", lake.data, "--temporal", temporal.address, "--smtp", smtp.url];
    const running = await Promise.all([serve(args), startWorker(args)]);
    const follows = ["CVE-2024-34102", "CVE-2024-34129"].map((key) => ({ kind: "cve", key }));
    await subscribed(clientOf(running[0].url), smtp, "reader@example.com", follows).finally(() =>
      Promise.all(running.map((one) => one.stop())).then(temporal.stop),
    );
  }

  test("the digest reports what changed since the earlier state, once", async () => {
    const digest = () => vulnlakeJson(["digest", "--data", lake.data, "--smtp", smtp.url]);
    expect([(await digest()).sent, (await digest()).sent]).toEqual([1, 0]);
    expect(smtp.inbox[0].text).toMatch(/CVE-2024-34102.*\n- Added to KEV[^]*CVE-2024-34129.*\n(- .*\n)*- Rescored/);
  });

  test("a replay of the changes ends with the current severities and KEV set", async () => {
    const { severities, kev } = replayed(await allChanges(api, "limit=10000"));
    const current = await lake.sql("SELECT id, severity FROM cves");
    expect(current.filter(({ id, severity }) => (severities[id] ?? "unknown") !== severity)).toEqual([]);
    expect(kev).toEqual(await lake.column("SELECT cve_id FROM kev ORDER BY 1"));
  });

  test("nothing is quarantined, and the same mirror again changes nothing", () => {
    expect(
      reports[1].sources.slice(0, 6).map(({ source, changed, quarantined }) => [source, changed, quarantined]),
    ).toEqual([
      ["cvelist", 25_989 - 366, 0],
      ["nvd", 10_888, 0],
      ["osv", 35_954, 0],
      ["kev", expect.any(Number), 0],
      ["epss", 3, 0],
      ["cwe", 1427, 0],
    ]);
    expect(reports[2]).toMatchObject({ published: false, generation: 6 });
  });

  const listed = "FROM cves WHERE list_contains(sources, 'cvelist')";
  const ownScores = "FROM cve_scores WHERE seen_in = 'cvelist'";
  const transition = (from, to) =>
    `SELECT count(*) FROM cve_audit a JOIN cve_audit b USING (cve_id) WHERE a.generation = 1 AND b.generation = 4 AND a.availability = '${from}' AND b.availability = '${to}'`;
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
    ["SELECT count(*) FROM changes WHERE kind = 'kev_added' AND generation = 4", [273]],
    ["SELECT count(*) FROM epss GROUP BY score_date ORDER BY score_date", [216_206, 221_346, 274_376, 275_281]],
    [
      `SELECT count(*) FROM epss_latest WHERE cve_id IN (SELECT id ${listed}) GROUP BY epss > 0.5 ORDER BY 1`,
      [248, 25_487 - 248],
    ],
    ["SELECT count(*) FROM cves WHERE len(replaced_by) > 0", [4]],
    [transition("published", "rejected"), [20]],
    [transition("rejected", "published"), [2]],
    [
      "SELECT count(*) FROM changes WHERE kind = 'kev_added' AND generation = 4 AND id IN (SELECT id FROM observations WHERE source = 'cvelist' AND generation = 1)",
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

  test.each([
    [
      "CVE-2021-44228",
      {
        level: "active",
        exploitArchive: { items: [{ edbId: 50590 }, { edbId: 50592 }, { edbId: 51183 }] },
        exploitFramework: { total: 5 },
        templates: { total: 1 },
        repoPoc: { total: 393 },
      },
    ],
    [
      "CVE-2024-3094",
      { level: "poc", kev: false, basis: ["repoPoc"], repoPoc: { total: 60 }, exploitArchive: { total: 0 } },
    ],
    ["CVE-2014-0160", { exploitFramework: { items: [{ type: "auxiliary" }, { type: "auxiliary" }] } }],
  ])("the exploits of %s", async (id, maturity) =>
    expect((await api.data(`/cve/${id}/exploit-signals`)).exploitMaturity).toMatchObject(maturity),
  );

  test("nicknames come first, and the three rises are newly actionable", async () => {
    const first = async (query) => (await api.data(`/search?sort=relevance&q=${query}`)).results[0].id;
    expect([await first("Log4Shell"), await first("xz backdoor"), await first("CVE-2021-45046")]).toEqual([
      "CVE-2021-44228",
      "CVE-2024-3094",
      "CVE-2021-45046",
    ]);
    expect((await api.data("/newly-actionable")).items.map(({ cve }) => cve)).toEqual(
      expect.arrayContaining(["CVE-2024-50603", "CVE-2024-45507", "CVE-2023-38831"]),
    );
  });

  test("every dossier builds and passes its schema, and every mapping passes OSV's", async () => {
    const isDossier = addFormats(new Ajv()).compile(DossierBody);
    const isOsv = addFormats(new Ajv2020({ strict: false })).compile(
      JSON.parse(readFileSync(join(CORPUS, "schemas/osv.schema.json"), "utf8")),
    );
    const all = await lake.column("SELECT id FROM cves UNION SELECT cve_id FROM exploits");
    const faults = await lake.read((generation) => {
      const context = { generation, now: Date.now() };
      return all.flatMap((id) => {
        const [dossier, record] = JSON.parse(
          JSON.stringify([
            readDossier(context, findCve(context, id), "https://x.example"),
            mappingAsOsv(context, id, "https://x.example"),
          ]),
        );
        return !isDossier(dossier)
          ? [[id, isDossier.errors[0]]]
          : record && !isOsv(record)
            ? [[id, isOsv.errors[0]]]
            : [];
      });
    });
    expect(faults.slice(0, 3)).toEqual([]);
    // The work above holds the thread for so long that the server closes the idle connection. The client must notice that.
    await new Promise((noticed) => setTimeout(noticed, 100));
  });

  test.each([
    ["xz", "CVE-2024-3094", []],
    ["openssh", "CVE-2024-6387", ["distro-22.11", "distro-23.05", "distro-unstable"]],
    ["git", "CVE-2024-32002", ["distro-22.11", "distro-23.05"]],
    ["kubernetes-helm", "CVE-2024-26147", ["distro-22.11", "distro-23.05"]],
    ["firefox", "CVE-2024-9680", ["distro-22.11", "distro-23.05", "distro-unstable"]],
  ])("%s is in the range of %s on %j", async (attribute, id, channels) => {
    const { candidates } = (await api.data(`/cve/${id}/dossier`)).pkgset;
    const rows = candidates.flatMap((candidate) => candidate.channels).filter(({ attr }) => attr === attribute);
    const having = (status) => rows.filter(({ verdict }) => verdict.status === status).map(({ channel }) => channel);
    expect([having("in_affected_range"), having("not_in_affected_range").length]).toEqual([
      channels,
      4 - channels.length,
    ]);
    expect(candidates.flatMap(({ attributes }) => attributes)).not.toContain("helm");
  });

  test("the Nixpkgs facts hold", async () => {
    const unstable = "FROM pkgset_packages WHERE channel = 'nixpkgs-unstable'";
    expect(
      await lake.sql(
        `SELECT count(cpe) a, count(known_vulnerabilities) b, countif(version = '')::INT c, countif(pname = 'openssl')::INT d ${unstable}`,
      ),
    ).toEqual([{ a: 236, b: 98, c: 153, d: 13 }]);
    expect(await api.data("/distro/stats")).toMatchObject({ total: 1467, open: 4, closed: 40 });
    expect([
      (await api.data("/issues/99821")).cves.length,
      (await api.data("/issues?cve=CVE-2021-33574")).issues.map(({ number }) => number),
    ]).toEqual([6, [138666, 132121, 128364, 128363]]);
    expect(
      await lake.column(
        "SELECT count(DISTINCT cve) FROM (SELECT unnest(cves) AS cve FROM pkgset_issues WHERE layout = 'roundup')",
      ),
    ).toEqual([2707]);
    const { precision, recall } = await scoreIdentity(lake.data);
    expect([precision >= 0.98, recall >= 0.92]).toEqual([true, true]);
  });

  test("on the earlier channel, xz, openssh, git and firefox were in range and helm was not", async () => {
    const earlier = await Lake.open();
    const wanted = ["CVE-2024-26147", "CVE-2024-3094", "CVE-2024-32002", "CVE-2024-6387", "CVE-2024-9680"];
    await earlier.ingest(
      cveFiles(await lake.read((generation) => wanted.map((id) => readCurrentRecord(generation, "cvelist", id)))),
    );
    await earlier.ingest(join(CORPUS, "earlier"), { sources: ["pkgset"] });
    await earlier.followUp({ recompute: false });
    const query =
      "SELECT attr FROM pkgset_mappings WHERE verdict = 'in_affected_range' AND attr IN ('xz', 'openssh', 'git', 'firefox', 'kubernetes-helm') ORDER BY 1";
    expect(await earlier.column(query)).toEqual(["firefox", "git", "openssh", "xz"]);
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
