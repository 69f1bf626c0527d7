import { readLatestManifest } from "../../buckets/generations/generations.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { counted } from "../../domain/common/text.js";
import { openStore } from "../../features/schema.js";
import { storeSettings } from "../settings/wiring.js";
import { Session } from "../temporal/session.js";
import { refuseFailure } from "../terminal/ingest-run.js";
import { say, sayJson } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export const run: Run = async (settings, _, lifetime) => {
  const { bucket } = await openStore(storeSettings(settings));
  const manifest = await readLatestManifest(bucket);
  if (manifest.generation === 0) throw new NotLoaded(`${bucket.location} is empty, so there is nothing to rebuild.`);
  const session = await Session.open(settings, lifetime);
  const { generation, snapshots } = await session
    .run("rebuild", "Derive everything again", session.request)
    .catch(refuseFailure);
  if (settings.format === "json") sayJson({ generation, snapshots });
  else say(`Rebuilt as generation ${generation}, with ${counted(snapshots, "new CVE snapshot")}.`);
  return 0;
};
