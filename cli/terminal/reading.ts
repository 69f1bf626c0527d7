// Helpers for the commands that answer from the store.
import { NotLoaded } from "../../domain/common/errors.js";
import { groupBy } from "../../domain/common/lists.js";
import { openStore } from "../../features/schema.js";
import type { ReadContext } from "../../features/status/coverage.js";
import { Generation } from "../../warehouse/generations/generation.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, storeSettings } from "../settings/wiring.js";
import { describeEmptyStore } from "./empty-store.js";
import { note } from "./terminal.js";

export async function openReadContext(settings: Settings): Promise<ReadContext> {
  const store = await openStore(storeSettings(settings));
  const generation = await Generation.latest(store);
  if (generation.number === 0) throw new NotLoaded(describeEmptyStore(store.bucket.location, settings));
  return { generation, now: clockOf(settings)() };
}

/** Warns of the sample, and of sources that are missing or behind, so that their silence is not taken for an answer. */
export function noteDoubts({ generation }: ReadContext, coverage: Record<string, { state: string } | undefined>): void {
  const byState = groupBy(Object.entries(coverage), ([, condition]) => condition?.state ?? "ok");
  const doubts = [...byState]
    .filter(([state]) => state !== "ok")
    .map(([state, some]) => `${state.replace("_", " ")}: ${some.map(([name]) => name).join(", ")}`);
  if (generation.manifest.sample) note("Note: this is the bundled sample. Do not act on it.");
  if (doubts.length > 0) note(`Note: some sources are ${doubts.join("; ")}. See "vulnlake status".`);
}
