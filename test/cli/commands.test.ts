import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort, isListening } from "../../cli/server/ports.js";
import { resolveSettings } from "../../cli/settings/settings.js";
import { clientOf } from "../support/api.js";
import { cve, cveFiles, kev, kevFiles, utf16 } from "../support/fixtures.js";
import { Lake, mirrorOf } from "../support/lake.js";
import { launch, scratchFolder, serve, until, vulnlake, vulnlakeJson } from "../support/processes.js";
import { listenForTest, startUpstream } from "../support/upstream.js";

const ID = "CVE-2024-1000";

function processes() {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => [Number(pid), Number(parent)]);
}
const descendantsOf = (pid, all = processes()) =>
  all.filter(([, parent]) => parent === pid).flatMap(([child]) => [child, ...descendantsOf(child, all)]);
const survivorsOf = (pids) => processes().filter(([pid]) => pids.includes(pid));

async function up(args, options = {}) {
  const running = launch(
    [
      "up",
      "--port",
      "0",
      "--temporal-port",
      String(await freePort()),
      "--temporal-ui-port",
      String(await freePort()),
      ...args,
    ],
    options,
  );
  onTestFinished(() => running.stop());
  const [, url, ui] = await running.prints(/(http:\S+)\/api\/v1[^]*Temporal UI +(\S+)/);
  return { ...running, api: clientOf(url), ui };
}

const flagsFor = (urls) => Object.entries(urls).flatMap(([name, url]) => [`--${name}-url`, url]);

describe("up", () => {
  test("offline and empty, it serves the sample, says so, shows its runs, and Ctrl-C ends every child", async () => {
    const data = scratchFolder();
    const running = await up(["--data", data, "--sample-fallback"]);
    await running.prints(/THE BUNDLED SAMPLE[^]*Ready/);
    const { headers, body } = await running.api.get("/health", { root: true });
    expect([headers["x-vulnlake-sample"], body.data.sample, existsSync(join(data, "bucket"))]).toEqual([
      "true",
      true,
      false,
    ]);
    expect((await running.api.data("/cve/CVE-2021-45046/at/2021-12-15")).state.severity).toBe("low");
    expect((await running.api.data("/cve/CVE-2021-45046")).canonical.severity).toBe("critical");
    const { executions } = await (await fetch(`${running.ui}/api/v1/namespaces/default/workflows`)).json();
    expect(executions.map(({ type }) => type.name)).toEqual(
      expect.arrayContaining(["ingest", "ingestSource", "publish"]),
    );

    const children = descendantsOf(running.pid);
    expect(children).toHaveLength(2);
    expect([(await running.stop("SIGINT")).code, survivorsOf(children)]).toEqual([0, []]);
  });

  test("never falls back by itself, lends its Temporal to ingest, refuses a twin, and leaves nothing behind when killed", async () => {
    const data = scratchFolder();
    const running = await up(["--data", data]);
    expect((await running.api.get(`/cve/${ID}`)).status).toBe(503);
    await vulnlakeJson(["ingest", "--data", data, "--mirror", await mirrorOf(cveFiles([cve(ID)]))]);
    await until("the new generation", async () => (await running.api.get(`/cve/${ID}`)).status === 200);
    expect(await (await fetch(`${running.ui}/api/v1/namespaces/default/workflows`)).text()).toContain(
      "/source/cvelist",
    );
    expect(await vulnlake(["up", "--data", data, "--port", "0"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already running"),
    });

    const children = descendantsOf(running.pid);
    await running.stop("SIGKILL");
    await until("the children to end", () => survivorsOf(children).length === 0);
    expect((await (await up(["--data", data, "--sample-fallback"])).api.data("/health")).sample).toBe(false);
  });

  test("live, it serves as soon as one source lands, and names those that fail", async () => {
    const upstream = await startUpstream({
      ...kevFiles([kev(ID)]),
      "cwe/cwec_latest.xml.zip": (response, _, { method }) => method === "HEAD" && response.end(),
    });
    const running = await up(["--data", scratchFolder(), "--sample-fallback", ...flagsFor(upstream.urls)], {
      env: { VULNLAKE_OFFLINE: "0" },
    });
    await running.prints(/kev is loaded/);
    await running.prints(/osv failed.*ecosystems.txt is missing/);
    expect((await running.api.data(`/cve/${ID}`)).kev.dateAdded).toBe("2024-03-01");
    expect(await running.api.data("/health")).toMatchObject({
      status: "degraded",
      sample: false,
      sources: { cwe: "not_loaded", osv: "failing" },
    });
  });

  test("falls back on the sample when no upstream answers", async () => {
    const { urls } = await startUpstream();
    const dead = await listenForTest((request) => request.socket.destroy());
    const flags = flagsFor(Object.fromEntries(Object.keys(urls).map((name) => [name, dead])));
    const running = await up(["--data", scratchFolder(), "--sample-fallback", ...flags], {
      env: { VULNLAKE_OFFLINE: "0" },
    });
    expect(await running.prints(/Data +(.*)/)).toContainEqual(expect.stringContaining("SAMPLE"));
  });
});

test("Ctrl-C in mid-ingest ends its Temporal server and leaves the store as it was", async () => {
  const lake = await Lake.open();
  const mirror = await startUpstream({
    "cvelist/cves.zip": (response, _, { method }) => method === "HEAD" && response.end(),
  });
  const ingest = launch(["ingest", "cvelist", "--data", lake.data, "--mirror", mirror.url]);
  await until("progress", () => /\[\d+ s\] cvelist/.test(ingest.output.stderr));
  const children = descendantsOf(ingest.pid);
  expect([
    children.length,
    (await ingest.stop("SIGINT")).code,
    survivorsOf(children),
    (await lake.manifest()).generation,
  ]).toEqual([2, 130, [], 0]);
});

describe("reading a store", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve(ID, { score: 9.8, description: "a\x1b[2Jb" })]));
  const data = ["--data", lake.data];

  test("status shows each source, and none that is missing as zero", async () => {
    const { stdout } = await vulnlake(["status", ...data, "--now", "2024-06-01T05:00:00Z"]);
    expect(stdout).toMatch(/cvelist +ok +1 +0 +2024-06-01 +5 hours.*\nnvd +not_loaded +- /);
  });

  test("sql gives typed JSON, a table that is safe for a terminal, and a note on what is missing", async () => {
    const query =
      "SELECT count(*) AS n, max(published_at) AS at, max(published_at)::DATE AS day, 1.5 AS d, first(sources) AS s FROM cves";
    expect(await vulnlakeJson(["sql", "-", ...data], { input: utf16(query) })).toEqual([
      { n: 1, at: "2024-01-01T00:00:00.000Z", day: "2024-01-01", d: 1.5, s: ["cvelist"] },
    ]);
    expect(await vulnlake(["sql", "SELECT description FROM cves", ...data])).toMatchObject({
      stdout: "description\na [2Jb\n(1 row)\n",
      stderr: expect.stringMatching(/not loaded: .*kev/),
    });
    expect(await vulnlake(["sql", "FROM cvse", ...data])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Did you mean "cves"'),
    });
  });

  test("serve says which limits apply, and goes on when the bucket is gone", async () => {
    const behindProxy = await serve([...data, "--trusted-proxies", "10.0.0.0/8"]);
    expect((await behindProxy.stop()).stdout).toContain("limits: public");
    expect((await vulnlake(["verify", ...data])).stdout).toContain("Generation 1 is sound");
    const server = await serve(data);
    onTestFinished(() => server.stop());
    rmSync(join(lake.data, "bucket", "data"), { recursive: true });
    expect([server.output.stdout, (await clientOf(server.url).get("/mitre/recent")).body.cves[0].id]).toEqual([
      expect.stringContaining("limits: private"),
      ID,
    ]);
    expect(await vulnlake(["verify", ...data])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("restore those files"),
    });
  });
});

describe("mistakes name themselves", () => {
  const data = ["--data", scratchFolder()];

  test.each([
    [["serve", "--prot", "1"], {}, 2, "Did you mean --port?"],
    [["serve"], { VULNLAKE_PROT: "1" }, 2, "VULNLAKE_PROT is not a setting. Did you mean VULNLAKE_PORT?"],
    [["serve"], { VULNLAKE_PORT: "http" }, 2, 'VULNLAKE_PORT must be a whole number from 0 to 65535, but is "http"'],
    [["serve", "--limits", "none"], {}, 2, "--limits must be one of public, private"],
    [["status", "--bucket", "gs://x"], {}, 2, "--bucket must be a directory or s3://"],
    [["ingest", "--mirror", "no-such-folder"], {}, 2, "--mirror must be an existing directory"],
    [["ingest", "--as-of", "yesterday"], {}, 2, "--as-of must be an ISO 8601 date"],
    [["ingest", "--mirror", data[1], "--as-of", "2999-01-01"], {}, 1, "is in the future"],
    [["ingest", "nvdd", "--mirror", data[1]], {}, 1, 'Did you mean "nvd"?'],
    [["ingest"], {}, 1, "--offline is set, and no --mirror"],
    [["ingest", "--mirror", data[1]], {}, 1, "is not a mirror"],
    [["worker"], {}, 1, "--temporal HOST:PORT"],
    [["sql", "FROM cves"], {}, 1, "holds no data yet"],
    [["rebuild"], {}, 1, "nothing to rebuild"],
  ])("%j %j", async (args, env, code, message) => {
    const result = await vulnlake([...args, ...data], { env });
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toMatch(/\n +at /);
  });

  test.each(["--port", "--temporal-port", "--temporal-ui-port"])("a taken %s", async (flag) => {
    const { port } = new URL(await listenForTest(() => undefined));
    const free = await freePort();
    const { code, stderr } = await vulnlake(["up", "--port", String(free), flag, port, ...data]);
    expect([code, stderr, await isListening(free)]).toEqual([
      1,
      `vulnlake: Port ${port} on 127.0.0.1 is already in use. Choose another with ${flag}.\n`,
      false,
    ]);
  });
});

test("a flag wins over its variable, 0 switches off, and a mirror implies offline", () => {
  const warnings = [];
  const resolve = (flags, env) =>
    resolveSettings(new Map(Object.entries(flags)), env, (warning) => warnings.push(warning));
  expect(
    resolve(
      { port: "1" },
      { VULNLAKE_PORT: "2", VULNLAKE_OFFLINE: "0", VULNLAKE_NO_CACHE: "true", VULNLAKE_SERVICE_HOST: "x" },
    ),
  ).toMatchObject({ port: 1, offline: false, "no-cache": true });
  expect([resolve({ mirror: "." }, {}).offline, warnings]).toEqual([
    true,
    ["VULNLAKE_SERVICE_HOST is not a setting, and is ignored."],
  ]);
});
