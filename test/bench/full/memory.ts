// Whether the worker's memory follows its budget or the data: its peak at two sizes that are ten times apart.
import { linkStore } from "../../support/lake.js";
import { scratchFolder, startTemporal, startWorker, vulnlakeJson } from "../../support/processes.js";
import { MIB, peakMemory, report, timed } from "../report.js";
import { writeEcosystem } from "../synthetic/advisories.js";
import { kernelRecord } from "../synthetic/large-feeds.js";
import { syntheticMirror, WORKER_BUDGET } from "./index.js";

/** Ingests one ecosystem with a worker of its own. Returns that worker's peak, and how many records changed. */
async function ingestAlone(temporal, data, mirror, ecosystem) {
  const place = ["--data", data, "--temporal", temporal.address];
  const worker = await startWorker(place);
  try {
    const { seconds, result } = await timed(() =>
      vulnlakeJson(["ingest", "osv", "--ecosystems", ecosystem, "--mirror", mirror, "--allow-shrink", ...place]),
    );
    return { peak: peakMemory(worker.pid), records: result.sources[0].changed, seconds };
  } finally {
    await worker.stop();
  }
}

function reportGrowth(measure, [small, large]) {
  const describe = ({ peak, records, seconds }) =>
    `${Math.round(peak / MIB)} MiB for ${records} in ${Math.round(seconds)} s`;
  report(
    measure,
    `${describe(large)}, against ${describe(small)}: ${(large.peak / small.peak).toFixed(2)} `,
    `at most 1.3 times, within ${WORKER_BUDGET} MiB`,
    large.peak <= 1.3 * small.peak && large.peak <= WORKER_BUDGET * MIB,
  );
}

function* modifiedKernels(rows) {
  for (const { cve } of rows) yield kernelRecord(cve, { revision: 1 });
}

/** Writes a mirror that has only some of the store's kernel records, modified. */
async function mirrorOfChangedKernels(data, count) {
  const query = `SELECT upstream[1] AS cve FROM advisories WHERE id IN
    (SELECT advisory_id FROM advisory_packages WHERE package = 'linux-flavour1') ORDER BY id LIMIT ${count}`;
  const rows = await vulnlakeJson(["sql", query, "--data", data]);
  const mirror = scratchFolder();
  writeEcosystem(mirror, "Ubuntu", modifiedKernels(rows));
  return mirror;
}

export async function benchEcosystemMemory({ from }) {
  const temporal = await startTemporal();
  try {
    const results = [];
    for (const size of ["tenth", "full"])
      results.push(await ingestAlone(temporal, scratchFolder(), await syntheticMirror(from, size), "Chainguard"));
    reportGrowth("Ten times one ecosystem", results);
  } finally {
    await temporal.stop();
  }
}

export async function benchKernelMemory({ data }) {
  const temporal = await startTemporal();
  try {
    const results = [];
    for (const count of [500, 5000]) {
      const copy = scratchFolder();
      linkStore(data, copy);
      results.push(await ingestAlone(temporal, copy, await mirrorOfChangedKernels(data, count), "Ubuntu"));
    }
    reportGrowth("Ten times the changed kernels", results);
  } finally {
    await temporal.stop();
  }
}
