import { Client, Connection } from "@temporalio/client";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { channelPackages } from "../../sources/sample/mirror-files.js";
import { mirrorOf } from "../support/lake.js";
import { scratchFolder, startTemporal, startWorker, vulnlakeJson } from "../support/processes.js";
import { scoreIdentity } from "./identity.js";
import { peakMemory, report, timed } from "./report.js";

async function reportIdentity(data) {
  const { precision, recall } = await scoreIdentity(data);
  report(
    "Identity, model-labelled pairs",
    `precision ${precision.toFixed(2)}, recall ${recall.toFixed(2)}`,
    "at least 0.98 and 0.92",
    precision >= 0.98 && recall >= 0.92,
  );
}

/** One fresh worker ingests the CVEs and then maps them. Another loads only the channels' packages. */
export async function benchMapping({ data, mirror, full }) {
  // The labels are about real records.
  if (!full) await reportIdentity(data);
  const temporal = await startTemporal();
  const client = new Client({ connection: await Connection.connect({ address: temporal.address }) });
  const withWorker = async (work) => {
    const place = ["--data", scratchFolder(), "--temporal", temporal.address, "--threads", "2"];
    const worker = await startWorker(place);
    const ingest = (from, ...sources) => vulnlakeJson(["ingest", ...sources, "--mirror", from, ...place]);
    return work(worker, ingest).finally(worker.stop);
  };
  try {
    await withWorker(async (worker, ingest) => {
      const { seconds } = await timed(() => ingest(mirror, "cvelist", "nvd"));
      await ingest(mirror, "pkgset");
      const { startTime, closeTime } = await client.workflow.getHandle(`${worker.queue}/map`).describe();
      const mapping = (closeTime - startTime) / 1000;
      report(
        "Mapping every CVE",
        `${mapping.toFixed(1)} s against ${seconds.toFixed(1)} s`,
        "less than ingesting them",
        mapping < seconds,
      );
    });
    await withWorker(async (worker, ingest) => {
      const sizeOf = (channel) => statSync(join(mirror, "pkgset", channel, "packages.json.br")).size;
      const [largest] = readdirSync(join(mirror, "pkgset")).sort((a, b) => sizeOf(b) - sizeOf(a));
      const file = `pkgset/${largest}/packages.json.br`;
      await ingest(
        await mirrorOf(channelPackages(largest, "a".repeat(40), [["widget", "1", "https://example.com"]])),
        "pkgset",
      );
      const before = peakMemory(worker.pid);
      await ingest(await mirrorOf({ [file]: readFileSync(join(mirror, file)) }), "pkgset");
      const added = (peakMemory(worker.pid) - before) / 1e6;
      report("The largest channel", `${Math.round(added)} MB more in the worker`, "at most 500 MB", added <= 500);
    });
  } finally {
    await client.connection.close();
    await temporal.stop();
  }
}
