// A store's first day at one size: the first ingest, and then changes while a server answers.
import { Client, Connection } from "@temporalio/client";
import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { listGenerations, readManifest } from "../../../buckets/generations/generations.js";
import { writeFiles } from "../../../sources/sample/index.js";
import { storeIn } from "../../support/lake.js";
import { scratchFolder, serve, startTemporal, startWorker, until, vulnlakeJson } from "../../support/processes.js";
import { floorSeconds } from "../floor.js";
import { picker } from "../load.js";
import { bytesIn, median, MIB, peakMemory, repeat, timed } from "../report.js";
import { EPSS_DAYS, syntheticEpssDay } from "../synthetic/index.js";

const CHANGED = 100;

/** The mirror's EPSS days, and as many more as `addDay` was called. */
function growingEpss(mirror, ids) {
  const folder = scratchFolder();
  cpSync(join(mirror, "epss"), join(folder, "epss"), { recursive: true });
  let day = EPSS_DAYS;
  return {
    folder,
    async addDay() {
      const files = syntheticEpssDay(ids, day++);
      await writeFiles(folder, files);
      return /\d{4}-\d\d-\d\d/.exec(Object.keys(files)[0])[0];
    },
  };
}

async function measureChanges({ client, queue, api, mirror, upstream, rounds }) {
  // Started as a Schedule starts it, so that no command's start-up is timed.
  const ingest = (source, origin) =>
    client.workflow.execute("ingest", {
      workflowId: randomUUID(),
      taskQueue: queue,
      args: [{ store: queue, sources: [source], origin: { mirror: null, offline: false, urls: {}, ...origin } }],
    });
  const shows = async (path, text) => (await (await fetch(`${api.url}/api/v1${path}`)).text()).includes(text);
  const untilShown = async (run, path, text) => {
    const { seconds } = await timed(() => until(text, () => shows(path, text), 600));
    await run;
    return seconds;
  };
  const change = async () => {
    const { ids, title } = upstream.change(CHANGED);
    const seconds = await untilShown(ingest("cvelist", { urls: upstream.urls }), `/cve/${ids[0]}`, title);
    for (const id of ids) if (!(await shows(`/cve/${id}`, title))) throw new Error(`${id} has not changed`);
    return seconds;
  };
  await ingest("cvelist", { urls: upstream.urls });
  const changes = median(await repeat(rounds + 4, change));

  const epss = growingEpss(mirror, upstream.ids);
  const addDay = async () => {
    const date = await epss.addDay();
    return untilShown(ingest("epss", { mirror: epss.folder }), `/cve/${upstream.ids[0]}`, `"date":"${date}"`);
  };
  const epssDay = median(await repeat(rounds, addDay));

  const nextId = picker(upstream.ids);
  const nextForm = picker([
    "/cve/ID",
    "/cve/ID/dossier",
    "/cve/ID/history",
    "/relations/ID",
    "/search?q=ID",
    "/search?q=heap",
  ]);
  const reads = { answered: 0, failed: 0, swaps: -(await generationAt(api.url)) };
  const writing = { done: false };
  const readers = Array.from({ length: 8 }, async () => {
    while (!writing.done) {
      const response = await fetch(`${api.url}/api/v1${nextForm().replace("ID", nextId())}`).catch(() => null);
      await response?.arrayBuffer();
      reads[response?.ok ? "answered" : "failed"]++;
    }
  });
  await change();
  await client.workflow.execute("compact", { workflowId: randomUUID(), taskQueue: queue, args: [{ store: queue }] });
  await addDay();
  writing.done = true;
  await Promise.all(readers);
  reads.swaps += await generationAt(api.url);
  return { changes, epssDay, reads };
}

const generationAt = async (url) => (await (await fetch(`${url}/health`)).json()).data.generation;

/** Finds the generations in which the most used ecosystems, and then all parts, were there. */
async function secondsUntilLoaded(bucket, started) {
  const generations = await listGenerations(bucket);
  const manifests = await Promise.all(generations.map((generation) => readManifest(bucket, generation)));
  const secondsUntil = (test) => (Date.parse(manifests.find(test).createdAt) - started) / 1000;
  const partsOf = ({ sources }) => Object.values(sources).flatMap(({ parts }) => Object.values(parts));
  const { cvelist, nvd, osv } = manifests.at(-1).counts;
  return {
    firstScan: secondsUntil(({ sources }) =>
      ["npm", "PyPI", "Maven", "Go"].every((name) => sources.osv?.parts[name]?.loadedAt),
    ),
    first: secondsUntil((manifest) => partsOf(manifest).every(({ skipped }) => skipped === undefined)),
    records: `${cvelist} CVE List, ${nvd} NVD and ${osv} OSV`,
  };
}

export async function measureLife(mirror, upstream, rounds, data) {
  const floor = await floorSeconds(mirror);
  const temporal = await startTemporal();
  const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
  const place = ["--data", data, "--temporal", temporal.address];
  // Not offline, for the sake of the loopback CVE List. With no Schedules it asks nothing else.
  const worker = await startWorker(place, { env: { VULNLAKE_OFFLINE: "0" } });
  const api = await serve(["--data", data], { quiet: true });
  try {
    const ingest = () => timed(() => vulnlakeJson(["ingest", "--mirror", mirror, ...place]));
    const started = Date.now();
    const whole = (await ingest()).seconds;
    const loads = await secondsUntilLoaded((await storeIn(data)).bucket, started);
    const afterFirst = peakMemory(worker.pid);
    console.log(
      `Loaded ${loads.records} records in ${Math.round(loads.first)} s; the worker's peak is ${Math.round(afterFirst / MIB)} MiB so far.`,
    );
    const stored = bytesIn(join(data, "bucket"));
    const again = await ingest();
    const changes = await measureChanges({ client, queue: worker.queue, api, mirror, upstream, rounds });
    const peaks = { worker: peakMemory(worker.pid), api: peakMemory(api.pid) };
    return { floor, ...loads, whole, stored, again: again.seconds, quiet: !again.result.published, ...changes, peaks };
  } finally {
    await Promise.all([worker.stop(), api.stop()]);
    await client.connection.close();
    await temporal.stop();
  }
}
