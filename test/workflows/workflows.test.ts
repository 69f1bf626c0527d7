// The workflows on a real Temporal server, driven through the built command.
import { Client, Connection } from "@temporalio/client";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { commitManifest } from "../../buckets/generations/generations.js";
import { MINUTE } from "../../domain/common/time.js";
import { writeSample } from "../../sources/sample/index.js";
import { channelPackages } from "../../sources/sample/mirror-files.js";
import * as workflows from "../../workflows/index.js";
import { clientOf } from "../support/api.js";
import { contentsOf } from "../support/contents.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, nvd, nvdFiles, osvFiles } from "../support/fixtures.js";
import { Lake, mirrorOf } from "../support/lake.js";
import {
  launch,
  scratchFolder,
  serve,
  startTemporal,
  startWorker,
  until,
  vulnlake,
  vulnlakeJson,
} from "../support/processes.js";
import { seedSubscribers } from "../support/subscribers.js";
import { startUpstream } from "../support/upstream.js";
import { Repo } from "../support/git.js";
import { bom } from "../support/packages.js";

const AS_OF = "2024-07-01T00:00:00.000Z";
const workflowBundle = { codePath: join(import.meta.dirname, "../../dist/workflows.bundle.js") };

let temporal, client;
beforeAll(async () => {
  Runtime.install({ logger: new DefaultLogger("ERROR") });
  temporal = await startTemporal();
  client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
});
afterAll(async () => {
  await client.connection.close();
  await temporal.stop();
});

const at = (lake) => ["--data", lake.data, "--temporal", temporal.address];

async function workerFor(args) {
  const worker = await startWorker(args);
  onTestFinished(() => worker.stop());
  return worker;
}

async function runsOf(queue) {
  const runs = [];
  for await (const run of client.workflow.list({ query: `TaskQueue = '${queue}'` })) runs.push(run);
  return runs;
}

const activitiesOf = (workflowId) =>
  client.workflow
    .getHandle(workflowId)
    .describe()
    .then(
      ({ raw }) => raw.pendingActivities,
      () => [],
    );
const isRunning = async (workflowId, type) =>
  (await activitiesOf(workflowId)).some(
    ({ activityType, lastStartedTime }) => activityType.name === type && lastStartedTime,
  );

const LARGE = {
  ...cveFiles(ids(4000).map((id) => cve(id, { score: 7.5 }))),
  ...nvdFiles(ids(1000).map((id) => nvd(id, { score: 9.8 }))),
  ...osvFiles(ids(1000).map((id) => advisory(`GHSA-${id}`, { aliases: [id] }))),
  ...kevFiles(ids(10).map((id) => kev(id))),
};

async function undisturbed() {
  const lake = await Lake.open();
  await lake.ingest(LARGE, { asOf: AS_OF });
  return contentsOf(lake);
}

test("a worker killed while reading, and its successor killed while publishing, change nothing in the result", async () => {
  const lake = await Lake.open();
  const zip = LARGE["cvelist/cves.zip"];
  // The first download stops halfway, so the kill is sure to land in mid-ingest.
  const stalling = (response, _, request) => {
    if (request.method === "HEAD") return response.end();
    mirror.paths["cvelist/cves.zip"] = zip;
    response.writeHead(200, { "content-length": zip.length }).write(zip.subarray(0, 1000));
  };
  const mirror = await startUpstream({ ...LARGE, "osv/ecosystems.txt": "npm", "cvelist/cves.zip": stalling });
  const first = await workerFor(at(lake));
  const ingest = vulnlakeJson(["ingest", "--mirror", mirror.url, "--as-of", AS_OF, ...at(lake)]);
  await until("the download", () => mirror.paths["cvelist/cves.zip"] === zip);
  await first.stop("SIGKILL");
  const second = await workerFor(at(lake));
  await until("the publish", () => isRunning(`${first.queue}/publish`, "reconcile"));
  await second.stop("SIGKILL");
  expect((await lake.manifest()).generation).toBe(0);
  await workerFor(at(lake));
  expect(await ingest).toMatchObject({ generation: 1, snapshots: 4000 });
  expect(await contentsOf(lake)).toEqual(await undisturbed());
});

test("two ingests of one source take turns, and take one snapshot", async () => {
  const lake = await Lake.open();
  await workerFor(at(lake));
  const args = ["ingest", "--mirror", await mirrorOf(cveFiles([cve("CVE-2024-1000")])), ...at(lake)];
  const reports = await Promise.all([vulnlakeJson(args), vulnlakeJson(args)]);
  expect(reports.map(({ published, snapshots }) => [published, snapshots]).sort()).toEqual([
    [false, 0],
    [true, 1],
  ]);
});

test("a worker sets up Schedules that never overlap, and they re-read the mirror", async () => {
  const [lake, mirror] = [await Lake.open(), scratchFolder()];
  await writeSample(mirror);
  const worker = launch(["worker", "--mirror", mirror, ...at(lake)]);
  onTestFinished(() => worker.stop());
  const [, queue] = await worker.prints(/task queue (\S+)/);
  const names = [
    "ingest/cvelist",
    "ingest/nvd",
    "ingest/osv",
    "ingest/kev",
    "ingest/epss",
    "ingest/cwe",
    "compact",
    "clean-up",
  ];
  const handles = names.map((name) => client.schedule.getHandle(`${queue}/${name}`));
  const described = await Promise.all(handles.map((handle) => handle.describe()));
  expect(described.map(({ spec, policies }) => [spec.intervals[0].every / MINUTE, policies.overlap])).toEqual(
    [5, 120, 15, 60, 180, 1440, 20, 360].map((minutes) => [minutes, "SKIP"]),
  );
  await handles[3].trigger();
  await until("the scheduled ingest", async () => (await lake.source("kev")).loaded);

  await handles[1].pause();
  await worker.stop();
  const restarted = launch(["worker", "--mirror", lake.data, ...at(lake)]);
  onTestFinished(() => restarted.stop());
  await restarted.prints(/task queue/);
  expect(await handles[1].describe()).toMatchObject({
    state: { paused: true },
    action: { args: [{ origin: { mirror: lake.data } }] },
  });
  await Promise.all(handles.map((handle) => handle.delete()));
});

test("fresh=true reads one CVE upstream through a workflow, once, and moves no cursor", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-1000", { score: 3.7 })]));
  const { sources } = await lake.manifest();
  const upstream = await startUpstream({
    "raw/cves/2024/1xxx/CVE-2024-1000.json": JSON.stringify(cve("CVE-2024-1000", { score: 9.8 })),
    "nvd-api": JSON.stringify({ vulnerabilities: [{ cve: nvd("CVE-2024-1000") }] }),
  });
  const args = [...at(lake), ...Object.entries(upstream.urls).flatMap(([name, url]) => [`--${name}-url`, url])];
  const online = { env: { VULNLAKE_OFFLINE: "0" } };
  const [worker, server] = await Promise.all([startWorker(args, online), serve(args, online)]);
  onTestFinished(() => Promise.all([worker.stop(), server.stop()]));
  const api = clientOf(server.url);
  expect(await api.data("/cve/CVE-2024-1000/dossier?fresh=true")).toMatchObject({
    canonical: { cvssScore: 9.8, sources: ["cve_list_v5", "nvd"] },
    ingest: { refresh: "done" },
  });
  expect([(await api.post("/cve/CVE-2024-1000/ingest")).status, (await lake.manifest()).sources]).toEqual([
    429,
    sources,
  ]);
});

test("every workflow runs, reports for the operator, and replays", async () => {
  const lake = await Lake.open();
  const { queue } = await workerFor([
    ...at(lake),
    "--outbox",
    scratchFolder(),
    "--secret-file",
    lake.context.outbound.secretFile,
  ]);
  const scored = (score) => cveFiles([cve("CVE-2024-1000", { score })]);
  for (const score of [3.7, 5.3, 7.5, 9.8, 3.7]) await lake.ingest(scored(score));
  const channel = channelPackages("nixos-unstable", "a".repeat(40), [["widget", "1.0", "https://example.com"]]);
  const mirror = await startUpstream({
    ...scored(9.8),
    ...channel,
    "pkgset/": '<a href="nixos-unstable/">',
    "kev/known_exploited_vulnerabilities.json": "<html>",
  });
  const ingest = () => vulnlake(["ingest", "cvelist", "kev", "cwe", "pkgset", "--mirror", mirror.url, ...at(lake)]);
  expect(await ingest()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/cvelist +updated[^]*cwe +skipped/),
    stderr: expect.stringMatching(/kev failed: .* is an HTML page/),
  });
  // A mirror's URL may be large, so KEV was read in a wave before the others.
  const compacted = await lake.manifest();
  expect([compacted.generation, compacted.datasets.documents.segments.length]).toEqual([10, 1]);

  // Data that another release derived is rebuilt before the next ingest.
  await commitManifest(lake.store.bucket, {
    ...compacted,
    generation: 11,
    datasets: { ...compacted.datasets, timelines: { version: 0, segments: [] } },
  });
  await ingest();
  expect(await vulnlakeJson(["rebuild", ...at(lake)])).toEqual({ generation: 15, snapshots: 0 });

  await seedSubscribers(lake.store.bucket, lake.context.outbound.secretFile, 3, () => ["CVE-2024-1000"]);
  expect(await vulnlakeJson(["digest", ...at(lake)])).toMatchObject({ sent: 3 });
  const receiver = await startUpstream({ hook: "" });
  await vulnlakeJson(["webhook", "add", `${receiver.url}/hook`, "--allow-private", "--since", "0", ...at(lake)]);
  const archive = new Repo();
  archive.commit("2020-01-01", { "CVE-2024-1000.json": cve("CVE-2024-1000") });
  await vulnlakeJson(["backfill", "cvelist", "--repo", archive.folder, ...at(lake)]);
  const sbom = join(scratchFolder(), "sbom.json");
  writeFileSync(sbom, JSON.stringify(bom("pkg:npm/other@1.0.0")));
  await lake.ingest(osvFiles([advisory("GHSA-1")]));
  await vulnlakeJson(["scan", sbom, "--project", "shop", "--data", lake.data]);
  for (const [type, args] of [
    ["projects", [{ store: queue }]],
    ["webhooks", [{ store: queue }]],
    ["welcome", ["0".repeat(32), "https://vulnlake.example"]],
  ])
    await client.workflow.execute(type, { workflowId: `${queue}/${type}`, taskQueue: queue, args });
  expect(receiver.requests).toHaveLength((await lake.manifest()).lastChange);

  const runs = await until("the list of runs", async () => {
    const listed = await runsOf(queue);
    return listed.some(({ type }) => type === "welcome") && listed.every(({ closeTime }) => closeTime) && listed;
  });
  expect([...new Set(runs.map(({ type }) => type))].sort()).toEqual(Object.keys(workflows).sort());
  expect(runs.filter(({ type }) => type === "ingest").map(({ status }) => status.name)).toEqual(["FAILED", "FAILED"]);
  const longest = {};
  for (const { type, workflowId, runId } of runs) {
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    await Worker.runReplayHistory({ workflowBundle }, history, workflowId);
    if (history.events.length > (longest[type]?.history.events.length ?? 0)) longest[type] = { workflowId, history };
  }
  if (!process.env.PIN_INTO) return;
  for (const [type, { workflowId, history }] of Object.entries(longest)) {
    // Without what names the recording machine.
    const neutral = (name, value) =>
      name === "identity"
        ? "worker"
        : ["stackTrace", "stickyTaskQueue"].includes(name)
          ? undefined
          : name === "taskQueue"
            ? { name: queue }
            : value;
    writeFileSync(
      join(process.env.PIN_INTO, "histories", `${type}.json`),
      `${JSON.stringify({ workflowId, history: JSON.parse(historyToJSON(history), neutral) })}\n`,
    );
  }
});
