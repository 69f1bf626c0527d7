// Measures 5,000 synthetic projects against 500. Each has about 1,000 components from the corpus's SBOMs.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mapConcurrently } from "../../domain/common/lists.js";
import { readSbom } from "../../domain/sbom/read.js";
import { CORPUS } from "../support/corpus.js";
import { advisory } from "../support/fixtures.js";
import { linkStore } from "../support/lake.js";
import { bom } from "../support/packages.js";
import { scratchFolder, serve, startTemporal, startWorker, vulnlakeJson } from "../support/processes.js";
import { Client, Connection } from "@temporalio/client";
import { median, MIB, milliseconds, peakMemory, repeat, report, timed } from "./report.js";

const SIZES = [500, 5000];
const AFFECTED = 20;
const SBOMS = ["juice-shop-npm-nested-1.4.cdx.json", "dropwizard-maven-1.2.cdx.json"];

const COMMON = SBOMS.flatMap((name) => {
  const { components } = readSbom(JSON.parse(readFileSync(join(CORPUS, "sbom", name), "utf8")), Infinity);
  return components.flatMap(({ purl }) => purl ?? []);
});

/** Each project lacks a different tenth of the common packages, and has some of its own. The first few share a rare one. */
function sbomOf(index) {
  const common = COMMON.filter((_, at) => (at * 7 + index) % 10 !== 0).slice(0, 990);
  const own = Array.from({ length: 1000 - common.length }, (_, at) => `pkg:npm/own-${index}-${at}@1.0.0`);
  return JSON.stringify(bom(...common, ...own, ...(index < AFFECTED ? ["pkg:npm/rare-package@1.0.0"] : [])));
}

const medianSeconds = async (times, work) =>
  median((await repeat(times, (round) => timed(() => work(round)))).map(({ seconds }) => seconds));

export async function benchProjects({ data: source, rounds }) {
  const [data, advisories, temporal] = [scratchFolder(), scratchFolder(), await startTemporal()];
  linkStore(source, data);
  const flags = ["--data", data, "--temporal", temporal.address];
  const { token } = await vulnlakeJson(["token", "add", "bench", "--role", "admin", ...flags]);
  const [server, worker] = await Promise.all([
    serve([...flags, "--no-prepare"], { quiet: true }),
    startWorker(flags, { quiet: true }),
  ]);
  const connection = await Connection.connect({ address: temporal.address });
  const { workflow } = new Client({ connection });
  const ask = async (path, body = undefined) => {
    const headers = { "x-api-key": token, "accept-encoding": "identity" };
    const response = await fetch(server.url + path, { method: body ? "POST" : "GET", body, headers });
    const answer = await response.arrayBuffer();
    if (!response.ok) throw new Error(`${path} answered ${Buffer.from(answer).toString()}`);
  };
  const upload = (index, body = sbomOf(index)) => ask(`/api/v1/projects/project-${index}/uploads`, body);

  let advisoriesAdded = 0;
  /** Ingests one new advisory, and returns its id with the seconds that the workflow for projects took. */
  async function addAdvisory(name) {
    const id = `BENCH-2026-${++advisoriesAdded}`;
    writeFileSync(join(advisories, `${id}.json`), JSON.stringify(advisory(id, { name, score: 9.8 })));
    await vulnlakeJson(["ingest", "local", "--local-advisories", advisories, ...flags]);
    for await (const { workflowId, runId } of workflow.list({ query: "WorkflowType = 'followProjects'" })) {
      const handle = workflow.getHandle(workflowId);
      const [{ judged }, { startTime, closeTime }] = [await handle.result(), await handle.describe()];
      if (name === "rare-package" && judged !== AFFECTED) throw new Error(`The run ${runId} judged ${judged} projects`);
      return { id, seconds: (closeTime - startTime) / 1000 };
    }
    throw new Error("The workflow for projects did not run");
  }

  try {
    await upload(0);
    await addAdvisory("unused-package");
    const figures = [];
    for (const [step, size] of SIZES.entries()) {
      const added = Array.from({ length: size }, (_, index) => index).slice(SIZES[step - 1] ?? 1);
      await mapConcurrently(added, 2, (index) => upload(index));
      // The first run takes up the new projects, and the second judges them once more.
      await repeat(2, () => addAdvisory("unused-package"));
      await ask("/projects");
      const runs = await repeat(rounds, () => addAdvisory("rare-package"));
      const exposure = (round) => ask(`/api/v1/exposure/${runs[round % rounds].id}`);
      figures.push({
        "A new advisory reaches 20": median(runs.map(({ seconds }) => seconds)),
        "Exposure, first asked": await medianSeconds(rounds, exposure),
        "Exposure, asked again": await medianSeconds(101, exposure),
        "The portfolio page": await medianSeconds(101, () => ask("/projects")),
      });
    }
    for (const [measure, small] of Object.entries(figures[0])) {
      const large = figures[1][measure];
      report(
        measure,
        `${milliseconds(small)} and ${milliseconds(large)}: ${(large / small).toFixed(1)} times`,
        "at most 2 times",
        large <= 2 * small,
      );
    }
    const body = sbomOf(100);
    const [scan, stored] = [
      await medianSeconds(15, () => ask("/api/v1/scan", body)),
      await medianSeconds(15, () => upload(100, body)),
    ];
    report(
      "A scan and an upload",
      `${milliseconds(scan)} and ${milliseconds(stored)}: ${(stored / scan).toFixed(1)} times`,
      "at most 3 times",
      stored <= 3 * scan,
    );
    for (const [name, { pid }, limit] of [
      ["API", server, 1024],
      ["worker", worker, 1536],
    ])
      report(
        `The ${name}'s peak with projects`,
        `${Math.round(peakMemory(pid) / MIB)} MiB`,
        `at most ${limit} MiB`,
        peakMemory(pid) <= limit * MIB,
      );
  } finally {
    await Promise.all([connection.close(), server.stop(), worker.stop()]);
    await temporal.stop();
  }
}
