import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { JOBS } from "../../activities/jobs.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, osvFiles, utf16 } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";
import { vulnlake, vulnlakeJson } from "../support/processes.js";
import { listenForTest } from "../support/upstream.js";

const [A, B, C] = ids(3);
const scored = (score) => cveFiles(ids(3).map((id) => cve(id, { score })));

async function open(...filter) {
  const lake = await Lake.open();
  await lake.ingest({
    ...scored(3.7),
    ...osvFiles([advisory("GHSA-known", { aliases: [A] })]),
    ...kevFiles([kev("CVE-2020-1000")]),
  });
  const receiver = { events: [], failAt: -1, failure: [500] };
  const url = await listenForTest(async (request, response) => {
    const event = new Webhook(secret).verify(await text(request), request.headers);
    const fails = receiver.events.length === receiver.failAt;
    receiver.events.push({ ...event, messageId: request.headers["webhook-id"] });
    response.writeHead(...(fails ? receiver.failure : [204])).end();
  });
  const run = (...args) => vulnlake([...args, "--data", lake.data]);
  const { id, secret } = await vulnlakeJson(["webhook", "add", url, "--allow-private", ...filter, "--data", lake.data]);
  const deliver = async () => {
    for (const endpoint of await JOBS.prepareDeliveries(lake.context, new Date().toISOString()))
      await JOBS.deliverEvents(lake.context, endpoint);
    return receiver.events.map(({ type, data }) => `${type} ${data.id}`);
  };
  return { lake, receiver, url, id, run, deliver };
}

test("events arrive signed, filtered and in order, and a failed one comes again before the next", async () => {
  const { lake, receiver, deliver, run } = await open("--kind", "cve_rescored", "--severity", "critical");
  await lake.ingest(scored(7.5));
  await lake.ingest(scored(9.8));
  receiver.failAt = 1;
  await deliver();
  expect((await run("webhook", "list")).stdout).toMatch(/cve_rescored, critical .* answered HTTP 500; next try/);
  expect(await deliver()).toEqual([A, B, B, C].map((id) => `cve_rescored ${id}`));
  expect(receiver.events[1].messageId).toBe(receiver.events[2].messageId);
  expect(await deliver()).toHaveLength(4);
});

test("a failing endpoint is left alone until its back-off ends", async () => {
  const { lake, receiver, deliver } = await open();
  lake.context.outbound.pauseFactor = 1;
  receiver.failAt = 0;
  await lake.ingest(scored(9.8));
  await deliver();
  expect(await deliver()).toHaveLength(1);
});

test("an endpoint is left alone for as long as its Retry-After says", async () => {
  const { lake, receiver, deliver } = await open();
  Object.assign(receiver, { failAt: 0, failure: [429, { "retry-after": "3600" }] });
  await lake.ingest(scored(9.8));
  await deliver();
  expect(await deliver()).toHaveLength(1);
});

test("an endpoint that answers 410 gets nothing more, until a test of it succeeds", async () => {
  const { lake, receiver, id, run, deliver } = await open();
  Object.assign(receiver, { failAt: 0, failure: [410] });
  await lake.ingest(scored(9.8));
  const [first] = await deliver();
  expect([await deliver(), (await run("webhook", "list")).stdout]).toEqual([
    [first],
    expect.stringContaining("stopped"),
  ]);
  await run("webhook", "test", id);
  expect((await deliver()).slice(0, 3)).toEqual([first, "test undefined", first]);
});

test("a webhook can be tested and removed, and a private address needs the operator's leave", async () => {
  const { lake, receiver, url, id, run, deliver } = await open();
  expect([(await run("webhook", "test", id)).code, receiver.events.pop().type]).toEqual([0, "test"]);
  await run("webhook", "remove", id);
  await lake.ingest(scored(9.8));
  expect(await deliver()).toEqual([]);
  expect(await run("webhook", "add", url.replace("http", "https"))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/it is private.*--allow-private/),
  });
  expect((await run("webhook", "test", id)).stderr).toContain("There is no webhook");
});

test("a watched SBOM raises an event for a new finding and for one that enters KEV", async () => {
  const { lake, run, deliver } = await open("--kind", "watch_finding,watch_kev");
  const file = join(lake.data, "app.json");
  writeFileSync(
    file,
    utf16(
      JSON.stringify({
        bomFormat: "CycloneDX",
        specVersion: "1.6",
        components: [{ name: "widget", purl: "pkg:npm/widget@1.0.0" }],
      }),
    ),
  );
  expect((await run("watch", "add", file)).stdout).toContain("1 component, with 1 finding today");
  expect(await deliver()).toEqual([]);
  const advisories = [
    advisory("GHSA-known", { aliases: [A] }),
    advisory("OTHER-same", { aliases: [A] }),
    advisory("GHSA-fresh", { aliases: [B] }),
    advisory("GHSA-past", { fixed: "0.5.0" }),
  ];
  await lake.ingest({ ...osvFiles(advisories), ...kevFiles([kev("CVE-2020-1000"), kev(A)]) });
  expect(await deliver()).toEqual(["watch_kev GHSA-known", "watch_finding GHSA-fresh"]);
  await lake.ingest(scored(9.8));
  expect(await deliver()).toHaveLength(2);

  expect(await run("watch", "exposure", B)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/app.json +pkg:npm\/widget@1.0.0 +GHSA-fresh +2.0.0/),
  });
  expect(await run("watch", "exposure", C)).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("No package data exists"),
  });
  await run("watch", "remove", file);
  expect((await run("watch", "exposure", "no-id")).code).toBe(2);
  expect((await run("watch", "list")).stdout).toContain("No SBOM is watched");
});
