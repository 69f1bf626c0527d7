import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { advisory, cve, kev } from "../support/fixtures.js";
import { answerAsGitServer, Repo } from "../support/git.js";
import { catalogue, ID, storeOfToday } from "../support/history.js";
import { bom } from "../support/packages.js";
import { scratchFolder, vulnlake } from "../support/processes.js";
import { listenForTest } from "../support/upstream.js";

test("backfill reads the known upstreams, says first what that downloads, and goes on past one that fails", async () => {
  const lake = await storeOfToday();
  const root = scratchFolder();
  new Repo(join(root, "CVEProject/cvelistV5")).commit("2024-02-01", { [`cves/${ID}.json`]: cve(ID, { score: 5.3 }) });
  new Repo(join(root, "cisagov/kev-data")).commit("2024-02-01", catalogue(kev("CVE-2020-1000")));
  const advisories = new Repo(join(root, "github/advisory-database"));
  advisories.commit("2024-02-01", { "a.json": advisory("GHSA-widget", { aliases: [ID], fixed: "2.0.0" }) });
  advisories.commit("2024-06-01", { "a.json": advisory("GHSA-widget", { aliases: [ID], fixed: "3.0.0" }) });
  const url = await listenForTest((request, response) => {
    if (request.url.startsWith("/api/")) response.end(JSON.stringify({ size: 2048 }));
    else if (request.url.startsWith("/epss/")) response.writeHead(403).end();
    else void answerAsGitServer(root, request, response);
  });
  const local = ["--data", lake.data];
  const upstreams = ["--github-archives-url", url, "--github-url", `${url}/api`, "--epss-url", `${url}/epss`];
  const args = ["backfill", ...local, ...upstreams, "--sources", "-epss", "--now", "2026-01-01"];
  const { code, stdout, stderr } = await vulnlake(args, { env: { VULNLAKE_OFFLINE: "" } });
  expect(stderr).toMatch(/cvelistV5 since 2024-01-01 is at most 2.* MiB/);
  expect(stderr).toMatch(/pypa\/advisory-database failed: git fetch failed/);
  expect(stdout).toMatch(/osv +github\/advisory-database +2 +2 +0 +2024-02-01 +2025-01-01/);
  expect(code).toBe(1);

  const sbom = join(scratchFolder(), "sbom.json");
  writeFileSync(sbom, JSON.stringify(bom("pkg:npm/widget@1.0.0", "pkg:npm/widget@2.5.0")));
  const scan = async (...flags) => {
    const ended = await vulnlake(["scan", sbom, ...local, "--format", "json", ...flags]);
    const { components, since } = JSON.parse(ended.stdout);
    const fresh = components.filter(({ findings }) => findings[0]?.new).map(({ version }) => version);
    return [ended.code, since.basis, fresh];
  };
  expect(await scan("--since", "2024-03-01", "--at", "2024-07-01")).toEqual([1, "upstream_history", ["2.5.0"]]);
  expect(await scan("--since", "2024-06-15", "--at", "2024-07-01")).toEqual([0, "upstream_history", []]);
  // The CVE entered KEV in September, which makes its findings new again.
  expect(await scan("--since", "2024-06-15")).toEqual([1, "upstream_history", ["1.0.0", "2.5.0"]]);
});

test.each([
  [["nvd"], /nvd keeps no archive/],
  [["--repo", "."], /--repo needs its source/],
  [["kev", "--repo", "no-such-folder"], /a folder or git bundle that exists/],
  [["kev", "--repo", "https://user:secret@git.invalid/kev"], /without a user name or password/],
  [["kev", "--repo", "https://git.invalid/kev", "--offline"], /Vulnlake is offline/],
  [["kev", "--repo", ".", "--since", "2024"], /--since must be a date/],
  [["kev", "--repo", ".", "--since", "2999-01-01"], /in the future/],
  [["kev", "--repo", "."], /The store is empty/],
])("backfill %j is refused", async (args, message) => {
  const { code, stderr } = await vulnlake(["backfill", ...args, "--data", scratchFolder()]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
});
