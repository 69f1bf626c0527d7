import { readLatestManifest } from "../../buckets/generations/generations.js";
import { cleanUp } from "../../buckets/maintenance/clean-up.js";
import { counted, mebibytes } from "../../domain/common/text.js";
import { mapCursor } from "../../features/nixpkgs/mapping/state.js";
import { hasListeners } from "../../features/notifications/webhooks/delivery.js";
import { openStore } from "../../features/schema.js";
import type { DatasetStore } from "../../warehouse/datasets/schema.js";
import { pendingUpgrades } from "../../warehouse/datasets/upgrade.js";
import { importStore } from "../../warehouse/transfer/import.js";
import type { Lifetime } from "../process/lifetime.js";
import type { Settings } from "../settings/settings.js";
import { storeSettings } from "../settings/wiring.js";
import { Session } from "../temporal/session.js";
import { refuseFailure } from "../terminal/ingest-run.js";
import { progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

/** Runs the workflows that an import has made due. Temporal is started only if there are any. */
async function runFollowUpWorkflows(store: DatasetStore, settings: Settings, lifetime: Lifetime): Promise<void> {
  const manifest = await readLatestManifest(store.bucket);
  const isOutdated = pendingUpgrades(store.schema, manifest).length > 0;
  const hasForeignOverrides = mapCursor(manifest)?.imported === true;
  const hasWebhooks = await hasListeners({ store });
  if (!isOutdated && !hasForeignOverrides && !hasWebhooks) return;
  const session = await Session.open(settings, lifetime);
  const { request } = session;
  if (isOutdated)
    await session
      .run("rebuild", "Derive what this release needs", { ...request, onlyIfOutdated: true })
      .catch(refuseFailure);
  if (hasForeignOverrides) {
    await session.run("map", "Map without the exporting store's overrides", request).catch(refuseFailure);
    await session.run("recompute", "Compute the statistics", request).catch(refuseFailure);
  }
  if (hasWebhooks) await session.run("webhooks", "Deliver webhooks", request).catch(refuseFailure);
}

export const run: Run = async (settings, [file = ""], lifetime) => {
  const store = await openStore(storeSettings(settings));
  const imported = await importStore(store, file, (done, total = 0) => progress(`Stored ${done} of ${total} files`));
  const { generation, exported, published, files, bytes, changes } = imported;
  if (settings.format === "json") sayJson(imported);
  else if (!published) say(`${file} was imported before; the store stays at generation ${generation}.`);
  else
    say(
      `Published generation ${generation}, with ${counted(changes, "change")} in ${counted(files, "new file")} (${mebibytes(bytes)}).`,
      `The next export needs only --since ${exported}.`,
    );
  await runFollowUpWorkflows(store, settings, lifetime);
  // A store that is fed only by this command has no Schedule to clean it up.
  await cleanUp(store, Date.now());
  return 0;
};
