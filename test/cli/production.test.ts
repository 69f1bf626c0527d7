// Several machines, several processes, and a Temporal server that asks for credentials.
import { Client, Connection } from "@temporalio/client";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect, createSecureServer } from "node:http2";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { isListening } from "../../cli/server/ports.js";
import { writeSample } from "../../sources/sample/index.js";
import { clientOf, startApi } from "../support/api.js";
import { cve, cveFiles, kev, kevFiles } from "../support/fixtures.js";
import { Lake, mirrorOf } from "../support/lake.js";
import { HAS_MINIO, startMinio } from "../support/minio.js";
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
import { sampleAnswers } from "../support/sample.js";

const NOW = ["--now", "2025-01-26T00:00:00Z"];

let temporal, mirror;
beforeAll(async () => {
  [temporal, mirror] = [await startTemporal(), scratchFolder()];
  await writeSample(mirror);
});
afterAll(() => temporal.stop());

async function forTest(starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

test.skipIf(!HAS_MINIO)(
  "two workers and two replicas that share only Temporal and S3 answer as one process does",
  async () => {
    const minio = await forTest(startMinio());
    const bucket = minio.newBucket();
    const machine = () => [
      "--data",
      scratchFolder(),
      "--bucket",
      bucket,
      "--s3-endpoint",
      minio.endpoint,
      "--temporal",
      temporal.address,
      ...NOW,
    ];
    const link = ["--base-url", "https://vulnlake.example"];
    const [workers, replicas] = await Promise.all([
      Promise.all([1, 2].map(() => forTest(startWorker(machine())))),
      Promise.all([1, 2].map(() => forTest(serve([...machine(), ...link])))),
    ]);
    expect((await fetch(`${replicas[0].url}/ready`)).status).toBe(503);
    await vulnlakeJson(["ingest", "--mirror", mirror, ...machine()]);

    const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
    onTestFinished(() => client.connection.close());
    const pids = new Set();
    for await (const { history } of client.workflow
      .list({ query: `TaskQueue = '${workers[0].queue}'` })
      .intoHistories())
      for (const { activityTaskStartedEventAttributes: started } of history.events)
        if (started) pids.add(Number.parseInt(started.identity));
    expect(pids).toEqual(new Set(workers.map(({ pid }) => pid)));

    const single = await forTest(
      launch([
        "up",
        "--mirror",
        mirror,
        "--data",
        scratchFolder(),
        "--no-schedules",
        "--temporal",
        temporal.address,
        "--port",
        "0",
        ...NOW,
        ...link,
      ]),
    );
    const [, url] = await single.prints(/Ready. Try: curl (\S+)\/api/);
    const { generation } = await clientOf(url).data("/ready");
    for (const replica of replicas) {
      await until(
        "the replica",
        async () => (await clientOf(replica.url).get("/ready")).body.data?.generation === generation,
      );
      expect(await sampleAnswers(clientOf(replica.url))).toEqual(await sampleAnswers(clientOf(url)));
    }
  },
);

test("a worker with a mirror loads it at once", async () => {
  const lake = await Lake.open();
  const files = await mirrorOf(kevFiles([kev("CVE-2024-1000")]));
  await forTest(launch(["worker", "--mirror", files, "--data", lake.data, "--temporal", temporal.address]));
  await until("the first load", async () => (await lake.manifest()).counts.kev === 1);
});

/** TLS with a client certificate and an API key, in front of the plain server. */
async function startGateway(apiKey) {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratchFolder(), name));
  const subject = [
    "-subj",
    "/CN=temporal.example",
    "-addext",
    "subjectAltName=DNS:temporal.example",
    "-addext",
    "basicConstraints=CA:FALSE",
  ];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  const plain = connect(`http://${temporal.address}`).on("error", () => undefined);
  const server = createSecureServer({
    key: readFileSync(key),
    cert: readFileSync(cert),
    ca: readFileSync(cert),
    requestCert: true,
    rejectUnauthorized: true,
  });
  server.on("stream", (stream, { authorization, ...headers }) => {
    stream.on("error", () => undefined);
    if (authorization !== `Bearer ${apiKey}`)
      return stream.respond(
        { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "Wrong key" },
        { endStream: true },
      );
    const call = plain.request({ ...headers, ":scheme": "http" }).on("error", () => stream.destroy());
    stream.on("close", () => call.destroy()).pipe(call);
    call.on("response", (answer) => {
      if (stream.destroyed) return;
      if ("grpc-status" in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      const trailers = once(call, "trailers").catch(() => [{}]);
      stream.on("wantTrailers", () => trailers.then(([given]) => stream.destroyed || stream.sendTrailers(given)));
      call.pipe(stream);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (plain.destroy(), void server.close()));
  return { address: `127.0.0.1:${server.address().port}`, cert, key };
}

test("a Temporal server is reached with TLS, a client certificate, an API key and a namespace", async () => {
  const { address, cert, key } = await startGateway("right-key");
  const files = await mirrorOf(cveFiles([cve("CVE-2024-1000")]));
  const ingest = (apiKey, ...flags) =>
    vulnlake(
      [
        "ingest",
        "--mirror",
        files,
        "--data",
        scratchFolder(),
        "--temporal",
        address,
        "--temporal-namespace",
        "second",
        "--temporal-server-name",
        "temporal.example",
        ...flags,
      ],
      { env: { VULNLAKE_TEMPORAL_API_KEY: apiKey } },
    );
  const tls = ["--temporal-ca", cert, "--temporal-cert", cert, "--temporal-key", key];
  const [right, wrongKey, untrusted, half] = await Promise.all([
    ingest("right-key", ...tls),
    ingest("wrong-key", ...tls),
    ingest("right-key", ...tls.slice(2)),
    ingest("right-key", ...tls.slice(0, 4)),
  ]);
  expect(right).toMatchObject({ code: 0, stdout: expect.stringContaining("Published generation 1") });
  expect(wrongKey).toMatchObject({ code: 1, stderr: expect.stringMatching(/Wrong key.*API key/) });
  expect(untrusted).toMatchObject({ code: 1, stderr: expect.stringMatching(/TLS settings/) });
  expect(half).toMatchObject({ code: 1, stderr: expect.stringMatching(/must be given together/) });
});

test("--processes shares one port, replaces a process that dies, and adds up the metrics", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-1000")]));
  const server = await forTest(serve(["--data", lake.data, "--processes", "2"]));
  const children = () =>
    execFileSync("pgrep", ["-P", String(server.pid)])
      .toString()
      .trim()
      .split("\n")
      .map(Number);
  // A new connection each time, so that the requests spread.
  const get = async (path) => text((await once(request(server.url + path, { agent: false }).end(), "response"))[0]);
  for (let count = 0; count < 10; count++)
    expect(await get("/api/v1/cve/CVE-2024-1000")).toContain("About CVE-2024-1000");
  const metrics = await get("/metrics");
  expect(metrics).toMatch(/_count\{[^}]*cve\/:id[^}]*\} 10\n/);
  expect(metrics).toContain("\nvulnlake_generation 1\n");

  const [victim] = children();
  expect(children()).toHaveLength(2);
  process.kill(victim, "SIGKILL");
  await until("a new process", () => children().length === 2 && !children().includes(victim));
  expect(await get("/ready")).toContain('"generation":1');
  const taken = await vulnlake(["serve", "--data", lake.data, "--processes", "2", "--port", new URL(server.url).port]);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringMatching(/already in use/) });
  const last = children();
  expect((await server.stop()).code).toBe(0);
  for (const pid of last) expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
});

test("after a signal /ready fails, and requests that are under way or still arrive are answered", async () => {
  const lake = await Lake.open();
  await lake.ingest(cveFiles([cve("CVE-2024-1000")]));
  const server = await forTest(serve(["--data", lake.data, "--drain", "4"]));
  const api = clientOf(server.url);
  const slow = request(`${server.url}/api/v1/cve/batch`, { method: "POST" });
  slow.write('{"ids":');
  expect((await api.get("/ready")).status).toBe(200);
  const ended = server.stop();
  await until("/ready to fail", async () => (await api.get("/ready")).body.code === "STOPPING");
  expect((await api.get("/cve/CVE-2024-1000")).headers.connection).toBe("close");
  await until("the port to close", async () => !(await isListening(Number(new URL(server.url).port))));
  const [response] = await once(slow.end('["CVE-2024-1000"]}'), "response");
  expect(await text(response)).toContain("About CVE-2024-1000");
  expect((await ended).code).toBe(0);
});

test("a failing source shows in the metrics, and the example alerts use only metrics that exist", async () => {
  const lake = await Lake.open();
  await lake.ingest(mirror, { now: "2025-01-26T00:00:00.000Z" });
  await lake.ingest({ "kev/known_exploited_vulnerabilities.json": "<html>" }, { now: "2025-01-26T01:00:00.000Z" });
  const api = await startApi(lake, { now: () => Date.parse("2025-01-26T03:00:00Z") });
  await api.get("/ready");
  const { text: metrics } = await api.get("/metrics", { root: true });
  for (const [name, value] of Object.entries({
    failing_seconds: 7200,
    failing_parts: 1,
    unchecked_seconds: 10_800,
    age_seconds: 97_200,
  }))
    expect(metrics).toContain(`vulnlake_source_${name}{source="kev"} ${value}\n`);
  const used = readFileSync(join(import.meta.dirname, "../../docs/alerts.yml"), "utf8").match(/vulnlake_\w+/g);
  expect(used.filter((name) => !new RegExp(`^${name}[ {]`, "m").test(metrics))).toEqual([]);
});
