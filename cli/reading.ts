// What the commands that answer from the store have in common.
import { Store } from "../buckets/store.js";
import { NotLoaded } from "../domain/errors.js";
import { groupBy } from "../domain/lists.js";
import type { View } from "../warehouse/answers/coverage.js";
import { Snapshot } from "../warehouse/snapshot.js";
import { describeEmptyStore } from "./empty-store.js";
import { type Settings } from "./settings.js";
import { note } from "./terminal.js";
import { clockOf, storeSettings } from "./wiring.js";

export async function openView(settings: Settings): Promise<View> {
  const store = await Store.open(storeSettings(settings));
  const snapshot = await Snapshot.latest(store);
  if (snapshot.generation === 0) throw new NotLoaded(describeEmptyStore(store.bucket.location, settings));
  return { snapshot, now: clockOf(settings)() };
}

/** A source that is missing or behind must not pass for one that has nothing. */
export function noteDoubts({ snapshot }: View, coverage: Record<string, { state: string } | undefined>): void {
  const byState = groupBy(Object.entries(coverage), ([, condition]) => condition?.state ?? "ok");
  const doubts = [...byState]
    .filter(([state]) => state !== "ok")
    .map(([state, some]) => `${state.replace("_", " ")}: ${some.map(([name]) => name).join(", ")}`);
  if (snapshot.manifest.sample) note("Note: this is the bundled sample. Do not act on it.");
  if (doubts.length > 0) note(`Note: some sources are ${doubts.join("; ")}. See "vulnlake status".`);
}
