// Scans files against the store that the settings name.
import { NotLoaded } from "../../domain/common/errors.js";
import type { FilesScan } from "../../domain/scan/result.js";
import { readInputs } from "../../features/scans/inputs/read.js";
import { datasetsToScan, scanInputs } from "../../features/scans/scan.js";
import { openStore } from "../../features/schema.js";
import { Generation } from "../../warehouse/generations/generation.js";
import type { Settings } from "../settings/settings.js";
import { clockOf, storeSettings } from "../settings/wiring.js";
import { describeEmptyStore } from "../terminal/empty-store.js";
import { note } from "../terminal/terminal.js";
import { MAX_COMPONENTS, MAX_FILE_BYTES } from "./inputs.js";
import { limited, type ScanRequest } from "./request.js";

export async function scanLocally({ files, vexFiles }: ScanRequest, settings: Settings): Promise<FilesScan> {
  const now = clockOf(settings)();
  const limits = { maxComponents: MAX_COMPONENTS, maxBytes: MAX_FILE_BYTES };
  const inputs = limited(() => readInputs(files, { ...limits, subject: settings.subject, now }));
  if (inputs.ignoresSubject) note("Note: --subject is not used, since the SBOM names its own.");
  const options = {
    vex: vexFiles.flatMap(({ vex }) => vex),
    at: settings.at ?? undefined,
    plan: settings.plan || undefined,
    omitDev: settings.omit === "dev",
  };
  const store = await openStore(storeSettings(settings));
  const generation = await Generation.latest(store, datasetsToScan(inputs.inventories, options));
  if (generation.number === 0) throw new NotLoaded(describeEmptyStore(store.bucket.location, settings));
  return limited(() => scanInputs({ generation, now }, inputs, options));
}
