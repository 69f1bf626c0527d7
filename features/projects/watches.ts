// A watched SBOM is also a project. Its watch stays as it is, with its own events.
import type { Watch } from "../notifications/watches/store.js";
import type { InputFile } from "../scans/inputs/file-set.js";
import { withSubjectListed } from "../../domain/scan/targets.js";
import type { ProjectContext } from "./judge.js";
import { DEFAULT_VERSION, type UploadRequest, uploadInventory } from "./upload.js";

export const WATCH_UPLOADER = "watch";

/** Uploads a watch's SBOM to the project of its name. `original` is the file that it came from, where that is at hand. */
export async function uploadWatch(
  context: ProjectContext,
  { name, sbom, vex }: Pick<Watch, "name" | "sbom" | "vex">,
  { original, admits }: { original?: Pick<InputFile, "path" | "bytes">; admits?: UploadRequest["admits"] },
): Promise<void> {
  const { format, specVersion } = sbom;
  const inventory = withSubjectListed(sbom);
  const components = inventory.components.filter(({ notPackage }) => !notPackage).length;
  const files = [{ path: original?.path ?? name, format, status: "read" as const, components }];
  await uploadInventory(context, {
    name,
    version: DEFAULT_VERSION,
    by: WATCH_UPLOADER,
    files: original ? [original] : [],
    inputs: { format, specVersion, files, doubts: [], inventories: [inventory], vex, ignoresSubject: false },
    options: {},
    about: { isWatch: true },
    admits,
  });
}
