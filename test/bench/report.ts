import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function repeat(times, measure) {
  const results = [];
  for (let round = 0; round < times; round++) results.push(await measure(round));
  return results;
}

export async function timed(work) {
  const started = performance.now();
  const result = await work();
  return { seconds: (performance.now() - started) / 1000, result };
}

/** Prints one line of the report. A missed target makes the run fail. */
export function report(measure, figure, target = "", met = true) {
  if (!met) process.exitCode = 1;
  console.log(`${measure.padEnd(34)}${figure.padEnd(58)}${target && `${met ? "met" : "MISSED"}: ${target}`}`.trimEnd());
}

export const milliseconds = (seconds) => `${(seconds * 1000).toFixed(seconds < 0.1 ? 2 : 0)} ms`;

export const MIB = 2 ** 20;

export function peakMemory(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;
}

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

export function bytesIn(folder, pattern = /./) {
  const stats = readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => statSync(join(folder, name)));
  return stats.reduce((total, file) => total + (file.isFile() ? file.size : 0), 0);
}
