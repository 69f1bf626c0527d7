// Whether small requests stay quick beside large ones, and whether large ones take time in step with their size.
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { bom, openVex } from "../support/packages.js";
import { serve } from "../support/processes.js";
import { median, MIB, milliseconds, peakMemory, percentile, repeat, report, timed } from "./report.js";

const range = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const tensorflow = (version) => `pkg:pypi/tensorflow@${version}`;
const copies = (count) => bom(...range(count, () => ({ purl: tensorflow("2.4.0") })));
/** These all have the same findings, so that ten times as many are ten times the work. */
const versions = (count) => bom(...range(count, (at) => tensorflow(`2.4.0.${at}`)));

function withStatements(count) {
  const purls = range(count, (at) => `pkg:npm/lodash@4.17.20-build.${at + 1}`);
  return { sbom: bom(...purls), vex: openVex(...purls.map((purl) => ["CVE-2021-23337", purl, "not_affected"])) };
}

/** Sends a body, and reads the answer without keeping it. */
async function post(url, body) {
  const [response] = await once(request(url, { method: "POST" }).end(body), "response");
  await once(response.resume(), "end");
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
}

async function smallScans(url, seconds) {
  const body = JSON.stringify(bom("pkg:npm/lodash@4.17.20"));
  const times = [];
  for (const end = Date.now() + 1000 * seconds; Date.now() < end; await sleep(10))
    times.push((await timed(() => post(`${url}/api/v1/sbom/scan`, body))).seconds);
  return percentile(times, 0.95);
}

/** Each is sent again and again. With `leavesAfter`, its client gives up after that many milliseconds. */
const HEAVY_INPUTS = [
  { path: "/scan", form: copies(400) },
  { path: "/scan", form: copies(1600) },
  { path: "/api/v1/sbom/scan", json: copies(4000) },
  { path: "/api/v1/sbom/scan?plan=true", json: versions(40), leavesAfter: 1000 },
  { path: "/v1/querybatch", json: { queries: range(1000, () => ({ package: { purl: tensorflow("2.4.0") } })) } },
  { path: "/api/v1/sbom/scan", json: withStatements(2000) },
];

async function benchBesideHeavyInputs(api) {
  await smallScans(api.url, 2);
  const idle = await smallScans(api.url, 5);
  // The heavy clients have a thread of their own, so that reading their answers does not delay the timed client.
  const workerData = { url: api.url, inputs: HEAVY_INPUTS, stalledUploads: 20 };
  const clients = new Worker(new URL("./heavy-clients.js", import.meta.url), { workerData, execArgv: [] });
  const failed = once(clients, "exit").then(() => Promise.reject(new Error("The heavy clients have stopped.")));
  const loaded = await Promise.race([smallScans(api.url, 20), failed]).finally(() => clients.terminate());
  report(
    "A small scan beside heavy ones",
    `${milliseconds(loaded)} against ${milliseconds(idle)} idle: ${(loaded / idle).toFixed(1)} times`,
    "at most 20 times, at the 95th percentile",
    loaded <= 20 * idle,
  );
  report(
    "  the API's peak memory",
    `${Math.round(peakMemory(api.pid) / MIB)} MiB`,
    "at most 1024 MiB",
    peakMemory(api.pid) <= 1024 * MIB,
  );
}

async function benchGrowth(api, rounds) {
  const kinds = [
    ["findings", "", versions, 20],
    ["plan entries", "?plan=true", versions, 20],
    ["VEX statements", "", withStatements, 2000],
  ];
  for (const [what, query, make, count] of kinds) {
    const secondsFor = async (size) => {
      const body = JSON.stringify(make(size));
      const run = async () => (await timed(() => post(`${api.url}/api/v1/sbom/scan${query}`, body))).seconds;
      return median((await repeat(rounds + 1, run)).slice(1));
    };
    const small = await secondsFor(count);
    const large = await secondsFor(10 * count);
    report(
      `Ten times the ${what}`,
      `${milliseconds(large)} against ${milliseconds(small)}: ${(large / small).toFixed(1)} times`,
      "at most 12 times",
      large <= 12 * small,
    );
  }
}

export async function benchRequests({ data, rounds }) {
  const api = await serve(["--data", data], { quiet: true, env: { NODE_OPTIONS: "--max-old-space-size=1024" } });
  try {
    await benchBesideHeavyInputs(api);
    await benchGrowth(api, rounds);
  } finally {
    await api.stop();
  }
}
