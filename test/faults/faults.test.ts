// Each fault strikes an ingest on Temporal and S3, under read load. FAULT_SEEDS=20 runs each with twenty seeds.
import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, statSync, truncateSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { cleanUp } from "../../buckets/maintenance/clean-up.js";
import { keyHash } from "../../buckets/pack/format.js";
import { findOnPath } from "../../cli/process/tools.js";
import { DAY } from "../../domain/common/time.js";
import { verifyStore } from "../../warehouse/transfer/verify.js";
import { clientOf } from "../support/api.js";
import { Lake, mirrorOf } from "../support/lake.js";
import { HAS_MINIO, startMinio } from "../support/minio.js";
import { scratchFolder, serve, startTemporal, startWorker, until, vulnlake } from "../support/processes.js";
import { startRelay } from "../support/relay.js";
import { startUpstream } from "../support/upstream.js";
import { dataOf, startReading, STATES, TIMES, undisturbedData } from "./world.js";

const SEEDS = Array.from({ length: Number(process.env.FAULT_SEEDS ?? 1) }, (_, at) => at + 1);

let minio, expected;
beforeAll(async () => {
  if (HAS_MINIO) [minio, expected] = await Promise.all([startMinio(), undisturbedData()]);
});
afterAll(() => minio?.stop());

function randomOf(seed) {
  let draws = 0;
  return (below) => keyHash(`${seed} ${draws++}`) % below;
}

/** A store in its first state, with a worker, a server and a reader. They share only the bucket. */
async function openScene(seed) {
  const random = randomOf(seed);
  const lake = await Lake.open({ bucket: minio.newBucket(), s3Endpoint: minio.endpoint });
  await lake.ingest(STATES[0], { asOf: TIMES[0] });
  const [temporal, s3, apiS3] = [
    await startTemporal(),
    await startRelay(minio.endpoint),
    await startRelay(minio.endpoint),
  ];
  const folders = { worker: scratchFolder(), api: scratchFolder() };
  const on = (data, endpoint) => ["--data", data, "--bucket", lake.settings.bucket, "--s3-endpoint", endpoint];
  const upstream = await startUpstream({ ...STATES[1] });
  const scene = {
    ...{ lake, temporal, s3, apiS3, folders, upstream, random, mirror: upstream.url },
    newWorker: async () =>
      (scene.worker = await startWorker([
        ...on(folders.worker, s3.url),
        "--temporal",
        temporal.address,
        "--pause-factor",
        "0.05",
      ])),
    newApi: async () => (scene.api = await serve([...on(folders.api, apiS3.url), "--no-cache"], { quiet: true })),
    ingest: (flags = ["--temporal", temporal.address]) =>
      vulnlake([
        "ingest",
        "--mirror",
        scene.mirror,
        "--as-of",
        TIMES[1],
        ...on(scratchFolder(), minio.endpoint),
        ...flags,
      ]),
    /** Runs `fault` when a random number of the ingest's files is in the bucket. */
    async ingestWith(fault) {
      const count = async () => (await lake.store.bucket.list("data/")).length;
      const [wanted, run] = [(await count()) + 1 + random(20), scene.ingest()];
      await until("the ingest to be under way", async () => (await count()) >= wanted);
      await fault();
      return run;
    },
  };
  await Promise.all([scene.newWorker(), scene.newApi()]);
  const reader = startReading(() => scene.api.url, randomOf(`${seed} reads`));
  onTestFinished(() =>
    reader.stop().then(() => Promise.all([scene.worker.stop("SIGKILL"), scene.api.stop("SIGKILL"), temporal.stop()])),
  );
  return Object.assign(scene, { reader });
}

function spoilCache(data, random) {
  const paths = readdirSync(join(data, "cache"), { recursive: true }).map((name) => join(data, "cache", name));
  const files = paths.filter((path) => /\/data\/.*\.(pack|parquet|gz)$/.test(path));
  expect(files.length).toBeGreaterThan(0);
  for (const path of files) {
    const { size } = statSync(path);
    const [from, file] = [random(size >> 1), openSync(path, "r+")];
    if (random(4) === 0) truncateSync(path, from);
    else writeSync(file, Buffer.alloc(size - from, 0x55), 0, size - from, from);
    closeSync(file);
  }
}

const limitFileSize = (pid, bytes) => execFileSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:`]);

// Each gives the outcome of its ingest. `readsMayFail` marks those that touch the server itself.
const FAULTS = {
  "a worker is killed": (scene) => scene.ingestWith(() => scene.worker.stop("SIGKILL").then(scene.newWorker)),

  "the API is killed": (scene) =>
    Object.assign(scene, { readsMayFail: true }).ingestWith(() => scene.api.stop("SIGKILL").then(scene.newApi)),

  async "Temporal is killed"(scene) {
    const outcome = await scene.ingestWith(() => scene.temporal.stop().then(scene.temporal.start));
    // The command may lose its connection for good. The workflow goes on, and a second run waits for it.
    return outcome.code === 0 ? outcome : scene.ingest();
  },

  async "two publishers race, on two Temporal servers"(scene) {
    const outcomes = await Promise.all([scene.ingest([]), sleep(scene.random(1000)).then(() => scene.ingest([]))]);
    return outcomes.find(({ code }) => code !== 0) ?? outcomes[0];
  },

  "S3 is down, and then slow": (scene) =>
    scene.ingestWith(async () => {
      for (const relay of [scene.s3, scene.apiS3]) relay.cut();
      await until(
        "the server to notice",
        async () => (await clientOf(scene.api.url).data("/health")).store === "behind",
      );
      await sleep(scene.random(2000));
      for (const { state } of [scene.s3, scene.apiS3]) Object.assign(state, { down: false, delay: 100 });
    }),

  async "the disks are full"(scene) {
    scene.mirror = await mirrorOf(STATES[1]);
    for (const { pid } of [scene.worker, scene.api]) limitFileSize(pid, 1000 + scene.random(20_000));
    const run = scene.ingest();
    await until("a write to fail", () => /EFBIG|too large/i.test(scene.worker.output.stderr));
    limitFileSize(scene.worker.pid, "unlimited");
    const outcome = await run;
    await until("the server to notice", async () => (await clientOf(scene.api.url).data("/health")).store === "behind");
    limitFileSize(scene.api.pid, "unlimited");
    return outcome;
  },

  async "cached files are corrupt"(scene) {
    scene.readsMayFail = true;
    spoilCache(scene.folders.api, scene.random);
    await until("a read to fail", () => scene.reader.seen.errors > 0);
    return scene.ingestWith(() => spoilCache(scene.folders.worker, scene.random));
  },

  async "clean-up removes the generation that a replica reads"(scene) {
    scene.apiS3.cut();
    const [old, outcome] = [await scene.lake.manifest(), await scene.ingest()];
    await scene.lake.compact();
    await cleanUp(scene.lake.store, Date.now() + 3 * DAY);
    expect(await scene.lake.store.bucket.read(old.datasets.documents.segments[0].key)).toBeNull();
    const { answers } = scene.reader.seen;
    await until("more reads", () => scene.reader.seen.answers > answers + 20);
    expect(scene.reader.seen.state).toBe(0);
    scene.apiS3.state.down = false;
    return outcome;
  },

  "upstreams stall, and end early"({ upstream, random, ingest }) {
    for (const [path, content] of Object.entries(upstream.paths)) {
      const bytes = Buffer.from(content);
      upstream.paths[path] = (response, _, request) => {
        if (request.method === "HEAD") return response.end();
        upstream.paths[path] = content;
        response
          .writeHead(200, { "content-length": bytes.length, etag: '"cut"' })
          .write(bytes.subarray(0, random(bytes.length)));
        // One is left hanging until the worker gives up on it.
        if (!path.startsWith("kev/")) setTimeout(() => response.destroy(), random(1500));
      };
    }
    return ingest();
  },
};

describe.skipIf(!HAS_MINIO).each(SEEDS)("with seed %i, nothing is lost, doubled or misread when", (seed) => {
  test.for(Object.keys(FAULTS))("%s", async (name, { skip }) => {
    skip(name === "the disks are full" && !findOnPath("prlimit"), "prlimit is not on PATH");
    const scene = await openScene(`${seed} ${name}`);
    const { code, stderr } = await FAULTS[name](scene);
    expect(code, stderr).toBe(0);
    const { seen } = scene.reader;
    await until("the new state to be read", () => seen.state === 1);
    const { errors, answers } = seen;
    await until("more reads", () => seen.answers > answers + 20);
    expect([seen.lies, seen.errors]).toEqual([[], scene.readsMayFail ? errors : 0]);
    await scene.reader.stop();
    expect(await dataOf(scene.lake)).toEqual(expected);
    expect((await verifyStore(scene.lake.store, () => undefined)).problems).toEqual([]);
  });
});
