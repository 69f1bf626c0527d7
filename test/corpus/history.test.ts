// Holds the backfill of four real histories against what git itself shows for seeded pairs of record and date.
import { basename, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { instant, iso } from "../../domain/common/time.js";
import { readArchivedRecord, readRevisions, revisionAt } from "../../features/history/revisions.js";
import { startApi } from "../support/api.js";
import { CORPUS, HAS_CORPUS } from "../support/corpus.js";
import { cve, cveFiles } from "../support/fixtures.js";
import { git } from "../support/git.js";
import { Lake } from "../support/lake.js";
import { scratchFolder } from "../support/processes.js";

const PAIRS = 200;

async function backfilled(source, name) {
  const bundle = join(CORPUS, "history", `${name}.bundle`);
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-4577")]));
  const report = await lake.backfill(source, bundle);
  const clone = scratchFolder();
  git(clone, ["clone", "-q", "--bare", "-b", "main", bundle, "."]);
  return { lake, report, run: (...args) => git(clone, args) };
}

function seededPairs(run, subjects) {
  const times = run("log", "--format=%ct")
    .split("\n")
    .map((seconds) => seconds * 1000);
  const time = fc.integer({ min: Math.min(...times), max: Math.max(...times) }).map(iso);
  return fc.sample(fc.noBias(fc.tuple(fc.constantFrom(...subjects), time)), { seed: 59, numRuns: PAIRS });
}

/** Returns a file as of the last commit by a time in which it can be read, or null if it did not exist then. */
function showAt(run, path, time) {
  const commit = run("rev-list", "-1", `--before=${time}`, "main");
  if (run("ls-tree", commit, "--", path) === "") return null;
  const text = run("show", `${commit}:${path}`);
  try {
    return path.endsWith(".json") ? JSON.parse(text) : parse(text, { schema: "failsafe" });
  } catch {
    return showAt(run, path, iso(run("log", "-1", "--format=%ct", commit, "--", path) * 1000 - 1000));
  }
}

describe.skipIf(!HAS_CORPUS)("real histories (skipped without ../shared/corpus)", () => {
  test.each([
    ["cvelist", "vulnrichment-2024-3xxx-4xxx"],
    ["osv", "go-vulndb-osv"],
    ["osv", "pypa-advisories"],
  ])("%s from %s equals git show", async (source, name) => {
    const { lake, run } = await backfilled(source, name);
    const paths = [...new Set(run("log", "--name-only", "--no-renames", "--format=").split("\n").filter(Boolean))];
    const idOf = (path) => basename(path).replace(/\.\w+$/, "");
    let present = 0;
    await lake.read((generation) => {
      for (const [path, time] of seededPairs(run, paths)) {
        const shown = paths
          .filter((other) => idOf(other) === idOf(path))
          .flatMap((other) => showAt(run, other, time) ?? []);
        // A few files are named otherwise than the record in them.
        const id = shown[0]?.id ?? idOf(path);
        const hash = revisionAt(generation, readRevisions(generation, source, id), time)?.hash;
        const ours = hash ? readArchivedRecord(generation, hash) : null;
        expect(shown.length > 0 ? shown : [null], `${path} at ${time}`).toContainEqual(ours);
        if (ours) present++;
      }
    });
    expect(present).toBeGreaterThan(PAIRS / 4);
    if (source !== "cvelist") return;
    const { history } = await (await startApi(lake)).data("/cve/CVE-2024-4577/history?all=true");
    const turned = history.filter(({ changes }) => changes?.some(({ from, to }) => from === "poc" && to === "active"));
    expect(turned.map(({ timestamp }) => timestamp.slice(0, 10))).toEqual(["2024-06-12"]);
  });

  test("KEV equals git show", async () => {
    const { lake, report, run } = await backfilled("kev", "kev-data");
    expect(report).toMatchObject({ read: 79, skipped: 1 });
    const api = await startApi(lake);
    const entriesAt = (time) => showAt(run, "known_exploited_vulnerabilities.json", time).vulnerabilities;
    const recent = entriesAt("2026-01-01").filter(({ dateAdded }) => dateAdded > "2024-12");
    for (const [id, time] of seededPairs(run, [...recent.map(({ cveID }) => cveID), "CVE-2025-4664"])) {
      const shown = entriesAt(time).find(({ cveID }) => cveID === id);
      const { kevListed, record } = await api.data(`/cve/${id}/at/${time}`);
      expect(
        [kevListed, instant(record?.kev?.dueDate), record?.kev?.knownRansomwareCampaignUse],
        `${id} at ${time}`,
      ).toEqual([shown !== undefined, instant(shown?.dueDate), shown?.knownRansomwareCampaignUse]);
    }
    const listed = async (date) => (await api.data(`/cve/CVE-2025-4664/at/${date}`)).state.kevListed;
    expect([await listed("2025-06-01"), await listed("2025-06-15")]).toEqual([true, false]);
  });
});
