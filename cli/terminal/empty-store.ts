import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Settings } from "../settings/settings.js";

/** Returns the sample's data directory. It has its own, so that none of its records ever enters a real store. */
export function sampleDataDirectory({ data }: Settings): string {
  return join(data, "sample");
}

export function describeEmptyStore(location: string, settings: Settings): string {
  const sample = sampleDataDirectory(settings);
  const hint = existsSync(sample) ? `, or read the bundled sample with --data ${relative(".", sample)}` : "";
  return `${location} holds no data yet. Run "vulnlake ingest"${hint}.`;
}
