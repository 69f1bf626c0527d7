import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { serve, until, vulnlakeJson } from "../support/processes.js";
import { load, picker, warmPageCache } from "./load.js";
import { bytesIn, median, MIB, repeat, report, timed } from "./report.js";
import { setTimeout as sleep } from "node:timers/promises";

const SECONDS = 3;

/** Ids are drawn from the CVEs that have a CVE List record, which have the largest answers. */
function rowsWithRecords(data) {
  return vulnlakeJson([
    "sql",
    "SELECT id FROM cves WHERE list_contains(sources, 'cvelist') ORDER BY id",
    "--data",
    data,
  ]);
}

function untilPrepared(api) {
  const isPrepared = async () =>
    /^vulnlake_files_to_prepare 0$/m.test(await (await fetch(`${api.url}/metrics`)).text());
  return until("the look-ups to be prepared", async () => (await sleep(1000), isPrepared()), 3600);
}

/** Returns how many times longer a look-up takes on a second store that has the same CVEs. */
export async function lookupSlowdown(before, after, rounds) {
  const nextPath = picker((await rowsWithRecords(before)).map(({ id }) => `/api/v1/cve/${id}`));
  const apis = await Promise.all([before, after].map((data) => serve(["--data", data, "--no-cache"], { quiet: true })));
  try {
    for (const api of apis) await untilPrepared(api);
    const rate = async (side) => (await load(apis[side].url, nextPath, SECONDS)).perSecond;
    return median(await repeat(rounds + 4, async () => (await rate(0)) / (await rate(1))));
  } finally {
    await Promise.all(apis.map((api) => api.stop()));
  }
}

export async function benchLookups({ data, rounds }) {
  const rows = await rowsWithRecords(data);
  const api = await serve(["--data", data, "--no-cache"], { quiet: true });
  try {
    const { seconds } = await timed(() => untilPrepared(api));
    report(
      "Preparing look-ups",
      `${Math.round(seconds)} s, ${Math.round(bytesIn(join(data, "cache"), /prepared/) / MIB)} MiB`,
    );
    for (const [route, least] of [
      ["", 0.25],
      ["/dossier", 0.2],
    ])
      await againstBareKoa(data, api, route, picker(rows.map(({ id }) => `/api/v1/cve/${id}${route}`)), least, rounds);
  } finally {
    await api.stop();
  }
}

async function againstBareKoa(data, api, route, nextPath, least, rounds) {
  const size = Math.round((await load(api.url, nextPath, SECONDS)).meanBytes);
  warmPageCache(data);
  const bare = fork(join(import.meta.dirname, "bare-koa.js"), [String(size)], { execArgv: [] });
  try {
    const bareUrl = `http://127.0.0.1:${(await once(bare, "message"))[0]}`;
    await load(bareUrl, nextPath, SECONDS);
    const pairs = await repeat(rounds + 2, async () => [
      (await load(api.url, nextPath, SECONDS)).perSecond,
      (await load(bareUrl, nextPath, SECONDS)).perSecond,
      (await load(api.url, nextPath, SECONDS, "Accept-Encoding: gzip\r\n")).perSecond,
    ]);
    const [ours, theirs, zipped] = [0, 1, 2].map((side) => Math.round(median(pairs.map((pair) => pair[side]))));
    const ratio = median(pairs.map(([a, b]) => a / b));
    report(
      `/cve/:id${route}`,
      `${ours}/s against ${theirs}/s at ${size} bytes: ${ratio.toFixed(2)}`,
      `at least ${least} of bare Koa`,
      ratio >= least,
    );
    const zippedRatio = median(pairs.map(([plain, , gzip]) => gzip / plain));
    report("  with gzip", `${zipped}/s: ${zippedRatio.toFixed(2)}`, "at least 0.7 of without", zippedRatio >= 0.7);
  } finally {
    bare.disconnect();
  }
}
