// Scans files against the store that the settings name.
import { OPERATOR } from "../../domain/access/roles.js";
import { NotLoaded } from "../../domain/common/errors.js";
import { readLine, readProjectName } from "../../domain/projects/text.js";
import type { FilesScan } from "../../domain/scan/result.js";
import { readInputs } from "../../features/scans/inputs/read.js";
import { datasetsToScan, scanInputs, withScoresOfTheDay } from "../../features/scans/scan.js";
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
  // A project's other versions, and KEV's deadlines, may need any dataset.
  const datasets = settings.project === null ? datasetsToScan(inputs.inventories, options) : store.schema.packs;
  const generation = await Generation.latest(store, datasets);
  if (generation.number === 0) throw new NotLoaded(describeEmptyStore(store.bucket.location, settings));
  if (settings.project === null) {
    const withScores = await withScoresOfTheDay({ generation, now }, options);
    return limited(() => scanInputs({ generation, now }, inputs, withScores));
  }

  const { DEFAULT_VERSION, previewUpload, readDetails, uploadInventory } =
    await import("../../features/projects/upload.js");
  const context = { generation, now, bucket: store.bucket, metered: limited };
  const name = readProjectName(settings.project);
  if (settings["dry-run"]) return previewUpload(context, { name, inputs, options });
  const version = readLine(settings["project-version"] ?? DEFAULT_VERSION, "A version");
  const about = readDetails({ tags: settings.tag ?? undefined, owner: settings.owner ?? undefined });
  const { scan } = await uploadInventory(context, { name, version, by: OPERATOR.name, files, inputs, options, about });
  return scan;
}
