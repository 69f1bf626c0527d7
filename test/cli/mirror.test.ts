// `vulnlake mirror`, against loopback upstreams.
import { existsSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  channelPackages,
  cweCatalogue,
  epssDay,
  exploitIndexes,
  trackerList,
} from "../../sources/sample/mirror-files.js";
import { advisory, cve, cveFiles, deltaRun, ids, kev, kevFiles, nvd, nvdFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { launch, scratchFolder, until, vulnlake } from "../support/processes.js";
import { startUpstream } from "../support/upstream.js";
import { vendorUpstreams } from "../support/vendors.js";

const [REVISION, CHANNEL] = ["a".repeat(40), "nixos-unstable"];
const BASELINE = cveFiles(ids(50).map((id) => cve(id)))["cvelist/cves.zip"];
const KEV = "kev/known_exploited_vulnerabilities.json";

async function open() {
  const packages = channelPackages(CHANNEL, REVISION, [["widget", "1.0", "https://example.com"]]);
  const upstream = await startUpstream({
    "baseline.zip": BASELINE,
    "raw/cves/deltaLog.json": JSON.stringify([deltaRun("2002-06-01T00:00:00Z", ["CVE-2002-9999"])]),
    ...nvdFiles([nvd("CVE-2002-1000")], "2002"),
    ...nvdFiles([nvd("CVE-2002-1001")], "modified"),
    ...osvFiles([advisory("GHSA-1")]),
    ...osvFiles([advisory("RLSA-1", { ecosystem: "Rocky Linux:8" })], "Rocky Linux"),
    "osv/ecosystems.txt": "npm\nRocky Linux\n",
    ...kevFiles([kev("CVE-2024-1000")]),
    "epss/epss_scores-current.csv.gz": Object.values(epssDay("2024-06-01", [["CVE-2024-1000", 0.5, 0.5]]))[0],
    ...cweCatalogue([[79, "XSS", "Scripting."]], "4.15", "2024-07-16"),
    ...exploitIndexes({
      exploitdb: [[1, "CVE-2024-1000", "Widget", "2024-01-01"]],
      metasploit: [["exploit/widget", "CVE-2024-1000", 600, "2024-01-01"]],
      nuclei: [["CVE-2024-1000", "Widget"]],
      poc: [["CVE-2024-1000", "someone/widget", 1]],
    }),
    "github/repos/NixOS/nixpkgs/issues": Object.values(
      trackerList([[1, "widget: CVE-2024-1000", "open", "2024-05-01", { updated_at: "2024-05-02T00:00:00Z" }]]),
    )[0],
    "prometheus/api/v1/query": JSON.stringify({
      status: "success",
      data: { result: [{ metric: { channel: CHANNEL, revision: REVISION }, value: [1_717_200_000, "1"] }] },
    }),
    ...Object.fromEntries(
      Object.entries(packages).map(([path, content]) => [path.replace("pkgset", "nix-channels"), content]),
    ),
  });
  upstream.paths["releases/latest"] = JSON.stringify({
    assets: [{ name: "2024-06-01_all_CVEs_at_midnight.zip.zip", browser_download_url: `${upstream.url}/baseline.zip` }],
  });
  Object.assign(upstream.paths, await vendorUpstreams(upstream.url));
  const folder = join(scratchFolder(), "new");
  const flags = [
    ...Object.entries(upstream.urls).flatMap(([name, url]) => [`--${name}-url`, url]),
    "--pause-factor",
    "0",
    "--now",
    "2002-06-01",
  ];
  const start = (...sources) => launch(["mirror", folder, ...sources, ...flags], { env: { VULNLAKE_OFFLINE: "0" } });
  return { upstream, folder, start };
}

test("it writes a mirror that ingests, and then fetches only what has changed", async () => {
  const { upstream, folder, start } = await open();
  expect(await start().ended).toMatchObject({ code: 0 });
  const lake = await Lake.open();
  const { errors, changed } = await lake.ingest(folder);
  expect([errors, changed]).toEqual([
    [],
    {
      cvelist: 50,
      "cvelist.announced": 1,
      nvd: 2,
      osv: 2,
      kev: 1,
      epss: 1,
      cwe: 1,
      exploits: 4,
      tracker: 1,
      channels: 1,
      pkgset: 1,
      redhat: 1,
      amazon: 2,
      endoflife: 1,
    },
  ]);

  upstream.served();
  Object.assign(upstream.paths, osvFiles([advisory("GHSA-1"), advisory("GHSA-2")]));
  await start().ended;
  expect(upstream.served().filter((path) => /\.(zip|gz|br|csv)$/.test(path))).toEqual(["osv/npm/all.zip"]);
  expect((await lake.ingest(folder)).changed).toEqual({ osv: 1 });
});

test("a bad download is named and replaces nothing, and the other files go on", async () => {
  const { upstream, folder, start } = await open();
  await start("kev", "osv", "nvd").ended;
  const kept = [KEV, "osv/npm/all.zip", "nvd/nvdcve-2.0-2002.meta"];
  const before = kept.map((name) => readFileSync(join(folder, name)));
  const rocky = osvFiles([advisory("RLSA-2")], "Rocky Linux");
  Object.assign(upstream.paths, rocky, {
    [KEV]: "<html>Sign in</html>",
    "osv/npm/all.zip": before[1].subarray(0, 100),
    "nvd/nvdcve-2.0-2002.meta": `sha256:${"0".repeat(64)}`,
  });
  expect(await start("kev", "osv", "nvd").ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/kev failed: .*HTML[^]*osv failed: .*cut short[^]*nvd failed: .*SHA-256/),
  });
  expect(kept.map((name) => readFileSync(join(folder, name)))).toEqual(before);
  expect(readFileSync(join(folder, "osv/Rocky Linux/all.zip"))).toEqual(Buffer.from(Object.values(rocky)[0]));
  expect(await vulnlake(["mirror", folder])).toMatchObject({ code: 1, stderr: expect.stringMatching(/--offline/) });
});

test("a mirror that never got one of its files does not read as whole, and a damaged file is fetched again", async () => {
  const [{ upstream, folder, start }, lake, npm] = [await open(), await Lake.open(), "osv/npm/all.zip"];
  const sound = upstream.paths[npm];
  upstream.paths[npm] = "<html>";
  await start("osv").ended;
  expect(await lake.ingest(folder)).toMatchObject({
    changed: { osv: 1 },
    errors: expect.arrayContaining([expect.stringMatching(/lacks files/)]),
  });
  expect((await lake.source("osv")).state).toBe("failing");
  upstream.paths[npm] = sound;
  await start("osv").ended;
  truncateSync(join(folder, npm), 10);
  await start("osv").ended;
  expect(await lake.ingest(folder)).toMatchObject({ changed: { osv: 1 }, errors: [] });
  expect((await lake.source("osv")).state).not.toBe("failing");
});

test("a channel whose revision arrives after its packages is read again", async () => {
  const [{ folder, start }, lake] = [await open(), await Lake.open()];
  await start("pkgset").ended;
  await lake.ingest(folder);
  writeFileSync(join(folder, "pkgset", CHANNEL, "git-revision"), "b".repeat(40));
  expect([(await lake.ingest(folder)).changed, (await lake.ingest(folder)).changed]).toEqual([{ pkgset: 1 }, {}]);
});

test.each([
  ["goes on where it stopped", '"one"', 206],
  ["starts over when the file has changed since", '"two"', 200],
])("a download that was killed %s", async (_, etag, status) => {
  const { upstream, folder, start } = await open();
  upstream.paths["baseline.zip"] = (response) =>
    response.writeHead(200, { etag: '"one"' }).write(status === 206 ? BASELINE.subarray(0, 1000) : Buffer.alloc(1000));
  const killed = start("cvelist");
  await until(
    "the first bytes",
    () => statSync(join(folder, "cvelist/.cves.zip.part"), { throwIfNoEntry: false })?.size === 1000,
  );
  await killed.stop("SIGKILL");
  expect(existsSync(join(folder, "cvelist/cves.zip"))).toBe(false);
  upstream.paths["baseline.zip"] = (response, __, { headers }) => {
    const from = headers["if-range"] === etag ? Number(/\d+/.exec(headers.range)[0]) : 0;
    const range = from > 0 && { "content-range": `bytes ${from}-${BASELINE.length - 1}/${BASELINE.length}` };
    response.writeHead(range ? 206 : 200, { etag, ...range }).end(BASELINE.subarray(from));
  };
  expect((await start("cvelist").ended).code).toBe(0);
  expect(upstream.requests.findLast(({ path }) => path === "baseline.zip").response.statusCode).toBe(status);
  expect(readFileSync(join(folder, "cvelist/cves.zip"))).toEqual(Buffer.from(BASELINE));
});
