import { readLatestManifest } from "../../buckets/generations/generations.js";
import { describeDuration, HOUR } from "../../domain/common/time.js";
import { openStore } from "../../features/schema.js";
import { describeSources } from "../../features/status/sources.js";
import { clockOf, storeSettings } from "../settings/wiring.js";
import { describeEmptyStore } from "../terminal/empty-store.js";
import { table } from "../../domain/common/table.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

function describeAge(hours: number | null): string | null {
  if (hours === null) return null;
  return hours < 2 ? "under 2 hours" : describeDuration(hours * HOUR);
}

export const run: Run = async (settings) => {
  const { bucket } = await openStore(storeSettings(settings));
  const manifest = await readLatestManifest(bucket);
  const { generation, sample, observedAt } = manifest;
  const sources = describeSources(manifest, clockOf(settings)());
  if (settings.format === "json") {
    sayJson({ bucket: bucket.location, generation, sample, observedAt, sources });
    return 0;
  }
  const rows = sources.map(({ name, state, records, quarantined, dataAsOf, ageHours, checkedAt }) => [
    name,
    state,
    records,
    quarantined,
    dataAsOf?.slice(0, 10) ?? null,
    describeAge(ageHours),
    checkedAt && `${checkedAt.slice(0, 16)}Z`,
  ]);
  say(
    generation === 0 ? describeEmptyStore(bucket.location, settings) : `Generation ${generation} in ${bucket.location}`,
    ...(sample ? ["This is the bundled sample. Do not act on its answers."] : []),
    ...table(["source", "state", "records", "quarantined", "newest", "age", "checked"], rows),
    ...sources
      .filter(({ state, reason }) => state !== "ok" && reason !== "never loaded")
      .map(({ name, state, reason }) => `${name} is ${state.replace("_", " ")}: ${reason ?? ""}`),
  );
  return 0;
};
