// Two states of the upstreams, a reader that knows what a right answer is, and the data that an undisturbed run gives.
import { setTimeout as sleep } from "node:timers/promises";
import { contentsOf } from "../support/contents.js";
import { advisory, cve, cveFiles, ids, kev, kevFiles, nvd, nvdFiles, osvFiles } from "../support/fixtures.js";
import { Lake } from "../support/lake.js";

const IDS = ids(1500);
export const TIMES = ["2024-07-01T00:00:00.000Z", "2024-07-02T00:00:00.000Z"];

export const STATES = [5.3, 9.8].map((score, state) => ({
  ...cveFiles(IDS.map((id) => cve(id, { score, description: `CVE state ${state}` }))),
  ...nvdFiles(IDS.slice(0, 300).map((id) => nvd(id, { score }))),
  ...osvFiles(
    IDS.slice(0, 300).map((id, at) => advisory(`GHSA-${id}`, { score, name: `widget${at % 50}`, aliases: [id] })),
  ),
  ...kevFiles(IDS.slice(0, 5 + 5 * state).map((id) => kev(id))),
  "osv/ecosystems.txt": "npm",
}));

/** A disturbed run may need more generations, so their numbers are left out. */
export async function dataOf(lake) {
  const { tables, packs, counts, lastChange } = await contentsOf(lake);
  const rows = Object.entries(tables).map(([name, some]) => [
    name,
    some.map((row) => row.replace(/"generation":\d+/, "")).sort(),
  ]);
  return {
    ...Object.fromEntries(rows),
    documents: packs.documents,
    packages: packs.packages,
    search: packs.search,
    counts,
    lastChange,
  };
}

export async function undisturbedData() {
  const lake = await Lake.open();
  for (const [state, files] of STATES.entries()) await lake.ingest(files, { asOf: TIMES[state] });
  return dataOf(lake);
}

/** Asks until it is stopped. An error is honest, and is counted; an answer that is wrong is a lie. */
export function startReading(urlOf, random) {
  const seen = { answers: 0, errors: 0, lies: [], state: 0 };
  const stateOfGeneration = new Map();
  const ask = async (path, body) => {
    const answer = await fetch(urlOf() + path, { method: "POST", body: JSON.stringify(body) })
      .then(async (response) => ({ response, text: await response.text() }))
      .catch(() => null);
    const failed = !answer || answer.response.status >= 500;
    seen[failed ? "errors" : "answers"]++;
    return failed ? null : answer;
  };
  const round = async () => {
    const asked = [...new Set(Array.from({ length: 8 }, () => IDS[random(IDS.length)]))];
    const batch = await ask("/api/v1/cve/batch", { ids: asked });
    if (batch) {
      const states = new Set(batch.text.match(/(?<=CVE state )\d/g)?.map(Number));
      const [[state], generation] = [states, batch.response.headers.get("x-vulnlake-generation")];
      const found = batch.text.match(/CVE state/g)?.length ?? 0;
      if (
        found < asked.length ||
        states.size > 1 ||
        state < seen.state ||
        (stateOfGeneration.get(generation) ?? state) !== state
      )
        seen.lies.push(batch.text);
      stateOfGeneration.set(generation, (seen.state = state));
    }
    const match = await ask("/v1/query", {
      package: { ecosystem: "npm", name: `widget${random(50)}` },
      version: "1.0.0",
    });
    if (match && JSON.parse(match.text).vulns?.length !== 6) seen.lies.push(match.text);
  };
  const control = { stopped: false };
  const reading = (async () => {
    while (!control.stopped) await round().then(() => sleep(20));
  })();
  return { seen, stop: () => ((control.stopped = true), reading) };
}
