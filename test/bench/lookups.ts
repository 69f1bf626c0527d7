import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { serve, vulnlakeJson } from "../support/processes.js";
import { load, picker, warmPageCache } from "./load.js";
import { median, repeat, report } from "./report.js";

const SECONDS = 3;

/** Ids are drawn from the CVEs that have a CVE List record, which have the largest answers. */
export async function benchLookups({ data, rounds }) {
  const rows = await vulnlakeJson([
    "sql",
    "SELECT id FROM cves WHERE list_contains(sources, 'cvelist') ORDER BY id",
    "--data",
    data,
  ]);
  const api = await serve(["--data", data, "--no-cache"], { quiet: true });
  try {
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
    ]);
    const [ours, theirs] = [0, 1].map((side) => Math.round(median(pairs.map((pair) => pair[side]))));
    const ratio = median(pairs.map(([a, b]) => a / b));
    report(
      `/cve/:id${route}`,
      `${ours}/s against ${theirs}/s at ${size} bytes: ${ratio.toFixed(2)}`,
      `at least ${least} of bare Koa`,
      ratio >= least,
    );
  } finally {
    bare.disconnect();
  }
}
