// The digest through the built command, on real Temporal and SMTP servers.
import { Client, Connection } from "@temporalio/client";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { clientOf } from "../support/api.js";
import { bucketText } from "../support/contents.js";
import { cve, cveFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { startSmtp, subscribed } from "../support/mail.js";
import { launch, serve, startTemporal, startWorker, until, vulnlake, vulnlakeJson } from "../support/processes.js";
import { seedSubscribers } from "../support/subscribers.js";

const ID = "CVE-2024-1000";
let temporal, client;
beforeAll(async () => {
  temporal = await startTemporal();
  client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
});
afterAll(async () => {
  await client.connection.close();
  await temporal.stop();
});

async function open() {
  const [lake, smtp] = [await Lake.open(), await startSmtp()];
  onTestFinished(smtp.stop);
  await lake.ingest(cveFiles([cve(ID, { score: 5.3 })]));
  return { lake, smtp, args: ["--data", lake.data, "--temporal", temporal.address, "--smtp", smtp.url] };
}

test("the Schedule sends it, and after a deletion the address is nowhere", async () => {
  const { lake, smtp, args } = await open();
  const [worker, server] = [launch(["worker", ...args, "--log-level", "debug"]), await serve(args)];
  onTestFinished(() => Promise.all([worker.stop(), server.stop()]));
  const [api, [, queue]] = [clientOf(server.url), await worker.prints(/task queue (\S+)/)];
  smtp.state.refused = ["gone@example.com"];
  const follows = [{ kind: "cve", key: ID }];
  expect((await api.post("/notify/subscribe", { email: "gone@example.com", follows })).status).toBe(502);
  const token = await subscribed(api, smtp, "reader@example.com", follows);
  await lake.ingest(cveFiles([cve(ID, { score: 9.8 })]));
  expect((await vulnlake(["digest", "--dry-run", ...args])).stdout).toMatch(
    /To r\*\*\*@example.com[^]*Rescored from 5.3 to 9.8[^]*Nothing was sent/,
  );
  expect(smtp.inbox).toEqual([]);

  const schedule = client.schedule.getHandle(`${queue}/digest`);
  const [next] = (await schedule.describe()).info.nextActionTimes;
  expect(next.toUTCString()).toMatch(/^Mon, .* 13:00:00 GMT$/);
  await schedule.trigger();
  await until("the digest", () => smtp.inbox.length === 1);
  expect(await vulnlakeJson(["digest", ...args])).toEqual({ follows: 1, sent: 0, quiet: 1, refused: 0 });

  await api.post(`/notify/delete/${token}`);
  const traces = [
    await bucketText(lake.store.bucket),
    JSON.stringify([worker.output, server.output]),
    (await api.get("/metrics", { root: true })).text,
  ];
  for await (const { workflowId, runId } of client.workflow.list()) {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    traces.push(...events.map((event) => Buffer.from(event.constructor.encode(event).finish()).toString()));
  }
  expect(traces.join()).toMatch(/sendWelcome[^]*did not take|did not take[^]*sendWelcome/);
  for (const trace of ["reader@", "gone@", token]) expect(traces.join()).not.toContain(trace);
});

test("a worker killed in mid-run loses no digest, and a repeat keeps its Message-ID", async () => {
  const { lake, smtp, args } = await open();
  await seedSubscribers(lake.store.bucket, lake.context.outbound.secretFile, 200, () => [ID]);
  const first = await startWorker(args);
  const killed = new Promise(
    (done) => (smtp.state.onMessage = () => smtp.inbox.length >= 50 && done(first.stop("SIGKILL"))),
  );
  const report = vulnlakeJson(["digest", ...args]);
  await killed;
  expect(smtp.inbox.length).toBeLessThan(200);
  onTestFinished((await startWorker(args)).stop.bind(null, "SIGTERM"));
  await report;
  const distinct = (of) => new Set(smtp.inbox.map(of)).size;
  expect([distinct(({ recipients }) => recipients[0]), distinct(({ messageId }) => messageId)]).toEqual([200, 200]);
  expect(await vulnlakeJson(["digest", ...args])).toMatchObject({ sent: 0, quiet: 200 });
});
