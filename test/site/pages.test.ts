import { expect, test } from "vitest";
import { DAY } from "../../domain/common/time.js";
import { startApi } from "../support/api.js";
import { advisory, cve, cveFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

async function pageAt({ url }, path, request = {}) {
  const response = await fetch(url + path, request);
  return `${response.status} ${response.headers.get("content-type")} ${(await response.text()).replace(/<[^>]+>/g, " ")}`;
}

test("an unknown id, a wrong file and a stale store each get a page that says so", async () => {
  const lake = await Lake.open();
  const listing = { affected: [{ package: { ecosystem: "npm", name: "widget" }, versions: ["1.2.3"] }] };
  await lake.ingest({
    ...cveFiles([cve("CVE-2024-1000")]),
    ...osvFiles([advisory("GHSA-one", { aliases: ["CVE-2024-1000"], details: ">".repeat(9000), ...listing })]),
  });
  const api = await startApi(lake, { now: () => Date.now() + 30 * DAY });
  const body = new FormData();
  body.set("sbom", new File(['{"hello": 3}'], "other.json"));
  expect(await pageAt(api, "/scan", { method: "POST", body })).toMatch(/^422 text\/html.*CycloneDX/);
  expect(await pageAt(api, "/cve/CVE-2020-9999")).toMatch(/^(404|503) text\/html.*Go back and try again/);
  expect(await pageAt(api, "/cve/log4j")).toMatch(/^400 text\/html.*CVE-YYYY/);
  expect(await pageAt(api, "/nothing", { headers: { accept: "text/html" } })).toMatch(/^404 text\/html/);
  expect(await pageAt(api, "/cve/CVE-2024-1000")).toMatch(
    /^200 .*Missing or out of date: CVE List.*KEV could not tell.*=1\.2\.3/,
  );
  expect(await pageAt(api, "/advisory/GHSA-one")).toMatch(/^200 /);
});

test("every page of an empty store says that it is empty", async () => {
  const api = await startApi(await Lake.open());
  for (const path of [
    "/",
    "/search?q=xz",
    "/cve/CVE-2024-1000",
    "/advisory/GHSA-one",
    "/package/xz",
    "/explore/CVE-2024-1000",
    "/nixpkgs",
    "/nixpkgs/cves?attribute=xz",
    "/analytics",
    "/status",
  ])
    expect(await pageAt(api, path), path).toMatch(/^(200|503) text\/html.*The store is empty.*vulnlake ingest/);
});
