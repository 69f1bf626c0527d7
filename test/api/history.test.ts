import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { COMMITS_PER_STEP } from "../../features/history/backfill/plan-commits.js";
import { exportStore } from "../../warehouse/transfer/export.js";
import { importStore } from "../../warehouse/transfer/import.js";
import { verifyStore } from "../../warehouse/transfer/verify.js";
import { startApi } from "../support/api.js";
import { contentsOf } from "../support/contents.js";
import { advisory, cve, kev, utf16 } from "../support/fixtures.js";
import { answerAsGitServer, git, importCommits, Repo } from "../support/git.js";
import { catalogue, ID, KEV_FILE, OTHER_ID, storeOfToday, withSsvc } from "../support/history.js";
import { Lake } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { scratchFolder } from "../support/processes.js";
import { listenForTest, startUpstream } from "../support/upstream.js";

const PATH = `2024/1xxx/${ID}.json`;
const quietly = () => undefined;

/** A CVE that is published as medium, rescored, and then called actively exploited. */
function cveRepo(folder = undefined) {
  const repo = new Repo(folder);
  repo.commit("2024-01-01", { "README.md": "Records" });
  repo.commits = [
    repo.commit("2024-02-01", { [PATH]: withSsvc(ID, "poc", { score: 5.3 }) }),
    repo.commit("2024-04-01", { [PATH]: withSsvc(ID, "poc", { score: 9.8 }) }),
    repo.commit("2024-06-01", { [PATH]: withSsvc(ID, "active", { score: 9.8 }) }),
  ];
  return repo;
}

/** The revisions of a record as the provenance lists them, each as its day and its kind of change. */
async function revisionsIn(lake, recordId = ID) {
  const { sources } = await (await startApi(lake)).data(`/cve/${ID}/provenance`);
  const { versions } = sources.find((source) => source.recordId === recordId);
  return versions
    .filter(({ commit }) => commit)
    .map(({ observedAt, change }) => `${observedAt.slice(5, 10)} ${change}`);
}

describe("a CVE's past", () => {
  test("comes from the archive until the first observation, and every answer says so", async () => {
    const lake = await storeOfToday();
    const repo = cveRepo();
    repo.git("remote", "add", "origin", "https://user:secret@git.example/cves/list.git");
    repo.commit("2025-03-01", { [PATH]: cve(ID, { score: 3.7 }) });
    const before = await contentsOf(lake);
    expect(await lake.backfill("cvelist", repo.folder)).toMatchObject({ name: "cves/list", read: 4, stored: 3 });
    const after = await contentsOf(lake);
    for (const part of ["observations", "cve_audit", "changes"])
      expect(after.tables[part]).toEqual(before.tables[part]);

    const api = await startApi(lake);
    const [, rescored] = repo.commits;
    const at = (date) => api.data(`/cve/${ID}/at/${date}`);
    expect(await at("2024-01-15")).toMatchObject({ found: false, gaps: expect.arrayContaining(["cve_list_v5"]) });
    expect(await at("2024-05-01")).toMatchObject({
      basis: "upstream_history",
      basisBySource: { cve_list_v5: "upstream_history", nvd: "none", kev: "none" },
      doubts: expect.arrayContaining([expect.objectContaining({ kind: "no_history" })]),
      kevListed: null,
      state: { cvssScore: 9.8 },
      record: { canonical: { ssvc: { exploitation: "poc" } } },
      revisions: [{ commit: rescored, url: `https://git.example/cves/list/commit/${rescored}` }],
    });
    expect(await at("2025-04-01")).toMatchObject({ basis: "observed", state: { cvssScore: 9.8 }, revisions: [] });
    expect((await api.data(`/cve/${OTHER_ID}/at/2024-05-01`)).basisBySource.cve_list_v5).toBe("none");

    const { history } = await api.data(`/cve/${ID}/history?all=true`);
    expect(history.map(({ basis, changeType }) => `${basis} ${changeType}`)).toEqual([
      "upstream_history created",
      "upstream_history severity_changed",
      "upstream_history updated",
      "observed created",
    ]);
    const { events } = await api.data(`/cve/${ID}/lifecycle`);
    expect(events.filter(({ basis }) => basis).map(({ detail }) => detail)).toEqual([
      "Its score went from 5.3 to 9.8",
      "CISA's SSVC exploitation went from poc to active",
    ]);
    expect((await api.get(`/cve/${ID}`, { root: true })).text).toContain("exploitation went from poc to active");
    expect((await api.get(`/cve/${ID}?at=2024-05-01`, { root: true })).text).toContain(`/commit/${rescored}`);
    const asOf = (day) => lake.sql(`SELECT cvss_score, basis FROM cves_as_of('${day}') WHERE cve_id = '${ID}'`);
    expect([await asOf("2024-01-15"), await asOf("2024-03-01"), await asOf("2025-02-01")]).toEqual([
      [],
      [{ cvss_score: 5.3, basis: "upstream_history" }],
      [{ cvss_score: 9.8, basis: "observed" }],
    ]);
  });

  test("a diff lists what changed between two dates, and nothing that only one of them can tell", async () => {
    const lake = await storeOfToday();
    await lake.backfill("cvelist", cveRepo().folder);
    const api = await startApi(lake);
    expect(await api.data(`/cve/${ID}/diff?from=2024-05-01&to=2024-06-01`)).toMatchObject({
      basis: "upstream_history",
      changes: [{ field: "ssvcExploitation", from: "poc", to: "active" }],
      snapshots: [{ timestamp: "2024-06-01T12:00:00.000Z" }],
    });
    const untilToday = await api.data(`/cve/${ID}/diff?from=2024-05-01`);
    expect(untilToday.changes.map(({ field }) => field)).not.toContain("kevListed");
    expect(untilToday.doubts[0].reason).toMatch(/only one of the dates has a history of .*kev/);
    for (const query of ["from=2024-06-01&to=2024-05-01", "from=yesterday", "to=2024-05-01"])
      expect((await api.get(`/cve/${ID}/diff?${query}`)).status).toBe(400);
  });

  test("the views tell how often a CNA rescores, and how long exploitation took", async () => {
    const lake = await storeOfToday();
    await lake.backfill("cvelist", cveRepo().folder);
    expect(await lake.sql("FROM cna_rescores")).toEqual([
      { assigner: "example", scored: 2, rescored: 1, share: 0.5, raises: 1, cuts: 0 },
    ]);
    expect(await lake.sql(`FROM time_to_exploitation WHERE cve_id = '${ID}'`)).toMatchObject([
      { days_to_active: 152, days_to_kev: 244, active_when_first_seen: false },
    ]);
  });
});

describe("KEV", () => {
  test("has additions and removals, survives a broken catalogue, and goes by dateAdded outside its commits", async () => {
    const lake = await storeOfToday();
    const [old, removed] = [kev("CVE-2020-1000"), kev("CVE-2024-9999", { dateAdded: "2024-03-01" })];
    const repo = new Repo();
    repo.commit("2024-04-01", catalogue(old, removed));
    repo.commit("2024-05-01", { [KEV_FILE]: '{"vulnerabilities": [{"cveID"' });
    repo.commit("2024-05-10", { [KEV_FILE]: null });
    repo.commit("2024-05-20", catalogue(removed, old));
    repo.commit("2024-06-01", catalogue(old));
    expect(await lake.backfill("kev", repo.folder)).toMatchObject({ read: 5, stored: 2, skipped: 1 });
    const api = await startApi(lake);
    const listed = async (id, date) => {
      const { kevListed, basisBySource } = await api.data(`/cve/${id}/at/${date}`);
      return `${kevListed} ${basisBySource.kev}`;
    };
    const dates = ["2024-02-01", "2024-03-15", "2024-05-05", "2024-05-15", "2024-06-02"];
    expect(await Promise.all(dates.map((date) => listed(removed.cveID, date)))).toEqual([
      "false date_added",
      "true date_added",
      "true upstream_history",
      "true upstream_history",
      "false upstream_history",
    ]);
    expect(await listed(ID, "2024-09-02")).toBe("true date_added");
  });

  test("that is read from a broken commit on starts from the catalogue before it", async () => {
    const lake = await storeOfToday();
    const repo = new Repo();
    repo.commit("2024-04-01", catalogue(kev(OTHER_ID, { dateAdded: "2024-12-01" })));
    repo.commit("2024-05-01", { [KEV_FILE]: "" });
    await lake.backfill("kev", repo.folder, { since: "2024-05-05T00:00:00.000Z" });
    expect((await (await startApi(lake)).data(`/cve/${OTHER_ID}/at/2024-05-06`)).kevListed).toBe(true);
  });
});

describe("scans of the past", () => {
  const scanAt = async (api, date, purl = "pkg:npm/widget@2.5.0") =>
    (await api.post("/sbom/time-travel", { sbom: bom(purl), date })).body.data;

  test("use each advisory as it then stood, in YAML and in the schema of 2021 too", async () => {
    const lake = await storeOfToday();
    const { affected, ...about } = advisory("GHSA-widget", { aliases: [ID] });
    const of2021 = {
      ...about,
      package: affected[0].package,
      affects: { ranges: [{ type: "SEMVER", fixed: "2.0.0" }] },
    };
    const repo = new Repo();
    repo.commit("2024-01-01", {
      "other.json": advisory("GHSA-other", { name: "other" }),
      "package.json": { name: "x" },
    });
    repo.commit("2024-02-01", { "a.yaml": stringify(of2021), "b.json": advisory("GHSA-deleted", { fixed: "9.0.0" }) });
    repo.commit("2024-03-01", { "b.json": null });
    repo.commit("2024-04-01", { "a.yaml": stringify(advisory("GHSA-widget", { aliases: [ID], fixed: "3.0.0" })) });
    repo.commit("2024-12-30", {});
    await lake.backfill("osv", repo.folder);
    const api = await startApi(lake);
    const found = async (...args) => (await scanAt(api, ...args)).components[0].findings.map(({ id }) => id);
    expect([
      await found("2024-01-15"),
      await found("2024-02-15"),
      await found("2024-03-15"),
      await found("2024-04-15"),
    ]).toEqual([[], ["GHSA-deleted"], [], ["GHSA-widget"]]);
    expect(await found("2024-03-15", "pkg:npm/widget@1.0.0")).toEqual(["GHSA-widget"]);
    expect(await scanAt(api, "2024-04-15")).toMatchObject({
      basis: "upstream_history",
      basisBySource: { osv: "upstream_history", kev: "date_added", epss: "none" },
      components: [{ findings: [{ kev: false }] }],
    });
    // An advisory that no archive has is still found, by its date of publication.
    const unarchived = await scanAt(api, "2024-04-15", "pkg:npm/other1@1.0.0");
    expect(unarchived.components[0].status).toBe("affected");
    expect(unarchived.doubts).toContainEqual({ kind: "no_history", reason: expect.stringContaining("OTHER-npm-1") });
    expect((await scanAt(api, "2023-06-01")).basis).toBe("published_dates");
  });

  test("have that day's EPSS, and a change of model is marked", async () => {
    const lake = await storeOfToday();
    const day = (date, model, score) =>
      gzipSync(`#model_version:${model},score_date:${date}T00:00:00+0000\ncve,epss,percentile\n${ID},${score},0.5\n`);
    const folder = scratchFolder();
    mkdirSync(join(folder, "2024"));
    writeFileSync(join(folder, "2024/epss_scores-2024-08-30.csv.gz"), day("2024-08-30", "v3", 0.1));
    writeFileSync(join(folder, "epss_scores-2024-08-29.csv.gz"), day("2024-08-29", "v3", 0.1).subarray(0, 30));
    expect(await lake.backfill("epss", folder)).toMatchObject({ read: 1, skipped: 1 });
    const { url, served } = await startUpstream({ "epss_scores-2024-08-31.csv.gz": day("2024-08-31", "v4", 0.8) });
    expect(await lake.backfill("epss", url, { since: "2024-08-28T00:00:00.000Z" })).toMatchObject({
      read: 1,
      skipped: 0,
    });
    expect(served()).toEqual(["epss_scores-2024-08-31.csv.gz"]);

    const api = await startApi(lake);
    const scores = await Promise.all(["08-01", "08-30", "09-02", "10-01"].map((date) => scanAt(api, `2024-${date}`)));
    expect(scores.map(({ components }) => components[0].findings[0].epss)).toEqual([null, 0.1, 0.8, null]);
    const { points } = (await api.data(`/cve/${ID}/lifecycle?all=true`)).epssHistory;
    expect(points.map(({ modelChanged }) => modelChanged)).toEqual([undefined, true]);
    expect((await api.data(`/cve/${ID}/diff?from=2024-08-30&to=2024-08-31`)).epss).toEqual({
      from: 0.1,
      to: 0.8,
      change: null,
      modelChanged: true,
    });
    expect(await lake.column("SELECT model_changed FROM upstream_epss_days ORDER BY score_date")).toEqual([
      false,
      true,
    ]);
    expect(await lake.sql("SELECT cve_id, epss FROM epss_before_kev")).toEqual([{ cve_id: ID, epss: 0.8 }]);
  });
});

describe("a repository's accidents", () => {
  test("renames, copies, reformatting, broken files, merges and wrong clocks make no false revision", async () => {
    const lake = await storeOfToday();
    const [first, second] = [cve(ID, { score: 5.3 }), cve(ID, { score: 7.5 })];
    const repo = new Repo();
    repo.commit("2024-01-01", { [PATH]: first });
    repo.commit("2024-01-02", { [PATH]: null, [`moved/${ID}.json`]: first });
    repo.commit("2024-01-03", { [`copy/${ID}.json`]: utf16(JSON.stringify(first, null, 4)) });
    repo.commit("2024-01-04", { [`moved/${ID}.json`]: null });
    repo.commit("2024-01-05", { [`copy/${ID}.json`]: null, [PATH]: "<<<<<<< HEAD" });
    repo.commit("2024-01-06", { [PATH]: first });
    repo.git("switch", "-qc", "draft");
    repo.commit("2024-01-07", { [PATH]: cve(ID, { score: 3.7 }) });
    repo.commit("2024-01-08", { [PATH]: second });
    repo.git("switch", "-q", "main");
    repo.at("2024-02-01", "merge", "-q", "--no-ff", "-m", "Merge", "draft");
    repo.commit("2024-03-01", { [PATH]: first });
    repo.commit("2001-01-01", { [PATH]: second });
    repo.commit("2024-04-01", { [PATH]: "{" });
    repo.commit("2024-05-01", { [PATH]: null });
    expect(await lake.backfill("cvelist", repo.folder)).toMatchObject({ skipped: 2 });
    expect(await revisionsIn(lake)).toEqual(["01-01 created", "02-01 updated", "05-01 removed"]);
  });

  test("nothing in a repository is executed", async () => {
    const lake = await storeOfToday();
    const repo = cveRepo();
    const trace = join(scratchFolder(), "ran");
    repo.commit("2024-07-01", { ".gitattributes": "*.json diff=x filter=x" });
    for (const setting of [
      "core.fsmonitor",
      "core.pager",
      "diff.external",
      "diff.x.textconv",
      "filter.x.smudge",
      "gpg.program",
    ])
      repo.git("config", setting, `touch ${trace}; false`);
    expect(await lake.backfill("cvelist", repo.folder)).toMatchObject({ stored: 3 });
    expect(existsSync(trace)).toBe(false);
  });

  test("a shallow clone says how far it reaches, and a folder that is no repository is refused", async () => {
    const lake = await storeOfToday();
    const repo = cveRepo();
    const clone = scratchFolder();
    git(clone, ["clone", "-q", "--depth=2", `file://${repo.folder}`, "."]);
    expect((await lake.backfill("cvelist", clone)).notes).toEqual([expect.stringMatching(/shallow.* 2024-04-01/)]);
    expect((await lake.backfill("cvelist", join(repo.folder, "2024"))).error).toMatch(/not a git repository/);
    expect(await lake.backfill("cvelist", repo.folder)).toMatchObject({ read: 3 });
    expect(await revisionsIn(lake)).toEqual(["02-01 created", "04-01 updated", "06-01 updated"]);
  });

  test("a remote is fetched only as far back as asked, and later runs add to both ends", async () => {
    const lake = await storeOfToday();
    const root = scratchFolder();
    const repo = cveRepo(join(root, "cves"));
    const url = `${await listenForTest((request, response) => void answerAsGitServer(root, request, response))}/cves`;
    expect(await lake.backfill("cvelist", url, { since: "2024-08-01T00:00:00.000Z" })).toMatchObject({ read: 1 });
    expect(await lake.backfill("cvelist", url, { since: "2024-05-01T00:00:00.000Z" })).toMatchObject({ read: 2 });
    expect(await revisionsIn(lake)).toEqual(["04-01 created", "06-01 updated"]);
    repo.commit("2024-07-01", { [PATH]: cve(ID) });
    await lake.backfill("cvelist", url);
    expect(await revisionsIn(lake)).toEqual(["02-01 created", "04-01 updated", "06-01 updated", "07-01 updated"]);
    expect(await lake.backfill("cvelist", url)).toMatchObject({ read: 0 });
    expect((await lake.backfill("cvelist", `${url}-gone`)).error).toMatch(/git fetch failed.*not found/);
  });
});

describe("the stored history", () => {
  test("is the same when a backfill dies at any step and is run again", async () => {
    const commits = Array.from({ length: 2 * COMMITS_PER_STEP + 1 }, (_, index) => {
      const id = `CVE-2024-${1000 + (index % 500)}`;
      return {
        time: Date.parse("2024-01-01") + index * 60_000,
        files: { [`${id}.json`]: cve(id, { description: `Text ${index}` }) },
      };
    });
    const { folder } = await importCommits(commits);
    const history = async (lake) => {
      const { tables, packs } = await contentsOf(lake);
      return [tables.upstream_files, tables.upstream_cves, packs.upstream_index];
    };
    const whole = await storeOfToday();
    await whole.backfill("cvelist", folder);
    const interrupted = await storeOfToday();
    for (const [job, calls] of [
      ["readArchive", 1],
      ["readArchive", 1],
      ["indexKeys", 0],
    ]) {
      let left = calls;
      const dying = (run) => run().then((result) => (left-- > 0 ? result : Promise.reject(new Error("killed"))));
      await expect(interrupted.backfill("cvelist", folder, { wrappers: { [job]: dying } })).rejects.toThrow("killed");
    }
    expect(await interrupted.backfill("cvelist", folder)).toMatchObject({ read: 0 });
    expect(await history(interrupted)).toEqual(await history(whole));
  });

  test("outlasts compaction, a rebuild and an export, and no import drops it", async () => {
    const lake = await storeOfToday();
    const [withoutHistory, withHistory] = [join(scratchFolder(), "a.tar"), join(scratchFolder(), "b.tar")];
    await exportStore(lake.store, withoutHistory, 0, quietly);
    const { records } = await verifyStore(lake.store, quietly);
    expect((await lake.manifest()).format).toBe(1);
    const { folder } = cveRepo();
    await lake.backfill("cvelist", folder, { since: "2024-05-01T00:00:00.000Z" });
    await lake.backfill("cvelist", folder);
    expect((await lake.manifest()).format).toBe(2);
    await lake.compact();
    await lake.rebuild();
    await lake.followUp();
    expect(await verifyStore(lake.store, quietly)).toMatchObject({ records: records + 3, problems: [] });
    await expect(importStore(lake.store, withoutHistory, quietly)).rejects.toThrow(/backfilled history/);

    await exportStore(lake.store, withHistory, 0, quietly);
    const copy = await Lake.open();
    await importStore(copy.store, withHistory, quietly);
    for (const one of [lake, copy])
      expect(await revisionsIn(one)).toEqual(["02-01 created", "04-01 updated", "06-01 updated"]);
  });
});
