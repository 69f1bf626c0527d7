import { readLatestManifest } from "../../buckets/generations/generations.js";
import { cleanUp } from "../../buckets/maintenance/clean-up.js";
import { counted, mebibytes } from "../../domain/common/text.js";
import { mapCursor } from "../../features/nixpkgs/mapping/state.js";
import { hasListeners } from "../../features/notifications/webhooks/delivery.js";
import { openStore } from "../../features/schema.js";
import { pendingUpgrades } from "../../warehouse/datasets/upgrade.js";
import { importStore } from "../../warehouse/transfer/import.js";
import { storeSettings } from "../settings/wiring.js";
import { Session } from "../temporal/session.js";
import { refuseFailure } from "../terminal/ingest-run.js";
import { progress, say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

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
  const manifest = await readLatestManifest(store.bucket);
  const outdated = pendingUpgrades(store.schema, manifest).length > 0;
  const hasForeignOverrides = mapCursor(manifest)?.imported === true;
  const listening = await hasListeners({ store });
  if (outdated || hasForeignOverrides || listening) {
    const session = await Session.open(settings, lifetime);
    if (outdated)
      await session
        .run("rebuild", "Derive what this release needs", { ...session.request, onlyIfOutdated: true })
        .catch(refuseFailure);
    if (hasForeignOverrides) {
      await session.run("map", "Map without the exporting store's overrides", session.request).catch(refuseFailure);
      await session.run("recompute", "Compute the statistics", session.request).catch(refuseFailure);
    }
    if (listening) await session.run("webhooks", "Deliver webhooks", session.request).catch(refuseFailure);
  }
  // A store that is only ever fed by this command has no Schedule to do it.
  await cleanUp(store, Date.now());
  return 0;
};
