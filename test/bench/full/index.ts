// The targets at full size, on synthetic mirrors that are generated once into the project's cache.
import { join } from "node:path";
import { TOOL_CACHE } from "../../../cli/process/tools.js";
import { scratchFolder } from "../../support/processes.js";
import { bytesIn, MIB, report } from "../report.js";
import { writeSyntheticMirror } from "../synthetic/index.js";
import { AGEING_RECORDS } from "./ageing.js";
import { startCveList } from "./cve-list.js";
import { measureLife } from "./life.js";

/** In MiB. */
export const WORKER_BUDGET = 1536;

const seconds = (value) => `${value.toFixed(value < 10 ? 2 : 0)} s`;

function reportRatio(measure, value, yardstick, most, unit) {
  report(
    measure,
    `${seconds(value)} against ${seconds(yardstick)}: ${(value / yardstick).toPrecision(3)}`,
    `at most ${most} ${unit}`,
    value <= most * yardstick,
  );
}

export const syntheticMirror = (from, size) =>
  writeSyntheticMirror(from, join(TOOL_CACHE, "synthetic", `real-size-${size}`), { tenth: 0.1, full: 1 }[size]);

export const cveListOf = (mirror, rounds) => startCveList(mirror, AGEING_RECORDS + 100 * (rounds + 5));

/** Fills `data` with the full-size store. */
export async function benchFullSize({ from, mirror, upstream, rounds, data }) {
  const smallMirror = await syntheticMirror(from, "tenth");
  const smallUpstream = await cveListOf(smallMirror, rounds);
  const tenth = await measureLife(smallMirror, smallUpstream, rounds, scratchFolder()).finally(smallUpstream.stop);
  const { floor, first, firstScan, whole, again, quiet, changes, epssDay, stored, peaks, reads } = await measureLife(
    mirror,
    upstream,
    rounds,
    data,
  );
  reportRatio("First ingest", first, floor, 4.5, "floors");
  reportRatio("Until npm, PyPI, Maven and Go", firstScan, first, 0.125, "of the first ingest");
  report("With mapping and statistics", seconds(whole));
  reportRatio("Against a tenth of the data", first, tenth.first, 12, "times");
  reportRatio("The same mirror again", quiet ? again : Infinity, floor, 1, "floor, nothing new");
  reportRatio("100 changed records", changes, tenth.changes, 1.3, "times a tenth's");
  reportRatio("A new EPSS day", epssDay, first, 0.02, "of the first ingest");
  for (const [name, most] of [
    ["worker", WORKER_BUDGET],
    ["api", 1024],
  ])
    report(
      `Peak memory, ${name}`,
      `${Math.round(peaks[name] / MIB)} MiB`,
      `at most ${most} MiB`,
      peaks[name] <= most * MIB,
    );
  const packed = bytesIn(mirror);
  report(
    "Bucket",
    `${Math.round(stored / MIB)} MiB against ${Math.round(packed / MIB)} MiB: ${(stored / packed).toFixed(2)}`,
    "at most 2 times the mirror",
    stored <= 2 * packed,
  );
  report(
    "Reads during ingests",
    `${reads.failed} of ${reads.failed + reads.answered} failed, over ${reads.swaps} generations`,
    "none fails",
    reads.failed === 0,
  );
}
