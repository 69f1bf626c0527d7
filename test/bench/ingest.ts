import { join } from "node:path";
import { scratchFolder, startTemporal, startWorker, vulnlakeJson } from "../support/processes.js";
import { floorSeconds } from "./floor.js";
import { bytesIn, median, MIB, peakMemory, repeat, report, timed } from "./report.js";

/** The whole `vulnlake ingest` command is timed, each round on an empty store with a worker that has just started. */
async function round(mirror, temporal, data) {
  const place = ["--data", data, "--temporal", temporal.address];
  const worker = await startWorker(place);
  try {
    const floor = median(await repeat(3, () => floorSeconds(mirror)));
    const ingest = () => timed(() => vulnlakeJson(["ingest", "--mirror", mirror, ...place]));
    const [first, again] = [await ingest(), await ingest()];
    const peak = peakMemory(worker.pid);
    return { floor, first: first.seconds, again: again.seconds, quiet: !again.result.published, peak };
  } finally {
    await worker.stop();
  }
}

/** The last round fills `data`. */
export async function benchIngest({ mirror, rounds, data }) {
  const temporal = await startTemporal();
  const results = await repeat(rounds, (at) =>
    round(mirror, temporal, at === rounds - 1 ? data : scratchFolder()),
  ).finally(temporal.stop);
  const [floor, first, again] = ["floor", "first", "again"].map((field) =>
    median(results.map((result) => result[field])),
  );
  const peak = Math.max(...results.map((result) => result.peak));
  const [stored, packed] = [bytesIn(join(data, "bucket")), bytesIn(mirror)];
  const quiet = results.every((result) => result.quiet);
  report("Floor", `${floor.toFixed(2)} s`);
  report(
    "First ingest",
    `${first.toFixed(1)} s, ${(first / floor).toFixed(2)} floors`,
    "at most 8 floors",
    first <= 8 * floor,
  );
  report(
    "The same mirror again",
    `${again.toFixed(2)} s, ${(again / floor).toFixed(2)} floors, ${quiet ? "no" : "a"} new generation`,
    "at most 1 floor, nothing new",
    again <= floor && quiet,
  );
  report("Worker's peak memory", `${Math.round(peak / MIB)} MiB`, "under 2 GiB", peak < 2048 * MIB);
  report("Bucket", `${Math.round(stored / MIB)} MiB, ${(stored / packed).toFixed(2)} times the mirror`);
}
