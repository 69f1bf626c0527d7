// Every route that the two specifications name, written out here so that the registry cannot vouch for itself.
import { expect, test } from "vitest";
import { writeSample } from "../../sources/sample/index.js";
import { startApi } from "../support/api.js";
import { Lake } from "../support/lake.js";
import { scratchFolder } from "../support/processes.js";

const ID = "CVE-2024-3094";
const each = (prefix, names) => names.split(/\s+/).map((name) => prefix + name);
const GETS = [
  `/cve/${ID}`,
  ...each(
    `/cve/${ID}/`,
    "history at/2030-01-01 dossier lifecycle verify provenance osv exploit-signals ai-assessment distro/channels",
  ),
  ...each(
    "/",
    `search?q=xz aliases/${ID} relations/${ID} osv/lodash vulns/lodash mitre/recent graph/package/lodash/vulns?ecosystem=npm
    exploitability kev/recent newly-actionable feed/rss feed/atom feed/osv/pkgset osv-details/GHSA-jfh8-c2jp-5v3q packages/index
    search/package/lodash package/lodash/history stats ecosystem-stats ecosystem-severity/npm recent-advisories trending
    severity-breakdown fix-rate data-quality/stats ghsa verify-fix purl/pkg:npm/lodash@4.17.15 sbom/formats sources health version
    openapi.json agent-manifest access-request/someone issues issues/1 package/xz/prs rebuild-impact rebuild-impact/xz fix-etas
    package-health package-health/xz analytics analytics/time-to-fix freshness nvd/status notify/subscription/token`,
  ),
  ...each(
    "/distro/",
    `channels channels/history?channel=nixos-unstable pr/1/backports stable/24.05/containment/${"a".repeat(40)} build/xz versions/xz ahead stats cves`,
  ),
];
const POSTS = each(
  "/",
  `cve/batch cve/status remediation/plan sbom sbom/scan sbom/time-travel prefetch/url access-request pr/validate pr/fix
  pr/signature notify/subscribe notify/confirm/token notify/follows/token notify/unsubscribe/token notify/resubscribe/token notify/delete/token`,
);

test("every specified route is served", async () => {
  const [lake, mirror] = [await Lake.open(), scratchFolder()];
  await writeSample(mirror);
  await lake.ingest(mirror);
  await lake.followUp();
  const api = await startApi(lake);
  const unrouted = (await api.get("/no/such/route")).body.error;
  const isServed = ({ status, body }) => ![405, 500].includes(status) && !(status === 404 && body.error === unrouted);
  const missing = [];
  for (const path of [...GETS, "/no/such/route"]) if (!isServed(await api.get(path))) missing.push(path);
  for (const path of POSTS) if (!isServed(await api.post(path, {}))) missing.push(path);
  for (const path of ["/feed/rss", "/feed/atom", "/.well-known/svc-agent.json"])
    if (!isServed(await api.get(path, { root: true }))) missing.push(path);
  expect(missing).toEqual(["/no/such/route"]);
});
