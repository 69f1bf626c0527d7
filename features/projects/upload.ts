// Puts a new inventory in force for a project, and keeps the files that it came in.
import { randomUUID } from "node:crypto";
import { RequestFailed } from "../../domain/common/errors.js";
import type { JsonObject } from "../../domain/common/json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { iso } from "../../domain/common/time.js";
import { readLine, readLines } from "../../domain/projects/text.js";
import type { FilesScan } from "../../domain/scan/result.js";
import type { InputFile } from "../scans/inputs/file-set.js";
import type { Inputs } from "../scans/inputs/read.js";
import { scanInputs, type ScanOptions } from "../scans/scan.js";
import { blindSpotsOf, type ProjectContext, scanInForce, settle, withTriage } from "./judge.js";
import { encodeInventory } from "./stored/inventory-file.js";
import { encodeHashes } from "./stored/keys.js";
import { type InForce, type Project, projectId, type Upload, withDetails } from "./stored/project.js";
import { emptyProject, folderOf, type ProjectState, readProject, reviseProject } from "./stored/revisions.js";

export const DEFAULT_VERSION = "latest";

export interface UploadRequest {
  name: string;
  version: string;
  by: string;
  files: readonly Pick<InputFile, "path" | "bytes">[];
  inputs: Inputs;
  options: Pick<ScanOptions, "vex" | "omitDev" | "plan">;
  /** Replaces the project's tags and owner, where they are given. */
  about?: Partial<Pick<Project, "tags" | "owner" | "isWatch">>;
  /** Decides from the project, if there is one, whether the upload goes ahead. It may throw. */
  admits?: (state: ProjectState | null) => boolean;
}

/** Reads a project's tags and owner. What is left out stays as it is. */
export function readDetails({ tags, owner }: JsonObject): Partial<Pick<Project, "tags" | "owner">> {
  return {
    ...(tags !== undefined && { tags: readLines(tags, "The tags") }),
    ...(owner !== undefined && { owner: owner === null || owner === "" ? null : readLine(owner, "An owner") }),
  };
}

/** Throws for an upload that would make a project look cleaner than the inventory before it, only by being broken. */
function refuseBroken({ files }: Inputs): void {
  const broken = files.find(({ reasonKind }) => reasonKind === "unreadable_file");
  const hasInventory = files.some(({ format, status }) => status !== "not_read" && format !== "manifest");
  if (!broken && hasInventory) return;
  const why = broken ? `${broken.path}: ${broken.reason ?? ""}` : "it has no lock file and no SBOM";
  throw new RequestFailed("invalid", `The upload was not stored, since ${why}`, { code: "UPLOAD_INCOMPLETE" });
}

/** Returns the scan of some files with a project's decisions, and stores nothing. The project need not exist yet. */
export async function previewUpload(
  context: ProjectContext,
  { name, inputs, options }: Pick<UploadRequest, "name" | "inputs" | "options">,
) {
  const state = await readProject(context.bucket, name);
  const scan = context.metered(() => scanInputs(context, inputs, options));
  return withTriage(scan, state?.triage ?? [], iso(context.now));
}

const isKept = ({ kept }: Project, version: string): boolean =>
  kept.some((one) => one.version === version && one.until === null);

function isKeptOlderVersion(project: Project, version: string): boolean {
  return isKept(project, version) && project.inForce[0]?.upload.version !== version;
}

/** Returns what is in force after an upload. One for a kept version, such as a hotfix, replaces only that version. */
function inForceWith(project: Project, entry: InForce): InForce[] {
  const { version, isOfKeptVersion } = entry.upload;
  if (isOfKeptVersion) return project.inForce.map((one) => (one.upload.version === version ? entry : one));
  return [
    entry,
    ...project.inForce.filter(({ upload }) => upload.version !== version && isKept(project, upload.version)),
  ];
}

/** Stores an upload. Returns it, and its scan with the project's decisions. */
export async function uploadInventory(
  context: ProjectContext,
  request: UploadRequest,
): Promise<{ upload: Upload; scan: FilesScan }> {
  const { bucket, now } = context;
  const { name, version, by, files, options } = request;
  refuseBroken(request.inputs);
  const inputs = { ...request.inputs, vex: [...request.inputs.vex, ...(options.vex ?? [])] };
  const scan = context.metered(() => scanInputs(context, inputs, { ...options, vex: [] }));
  const { bytes, hashes } = encodeInventory({
    ...inputs,
    omitDev: options.omitDev === true,
    paths: files.map(({ path }) => path),
  });
  const upload: Upload = {
    id: randomUUID(),
    version,
    at: iso(now),
    by,
    inventory: "",
    originals: [],
    components: scan.summary.components,
    ecosystems: Object.keys(scan.coverage.ecosystems),
    omitted: scan.summary.omitted,
    hasVex: inputs.vex.length > 0,
    blindSpots: blindSpotsOf(scan),
  };

  const state = await reviseProject(bucket, projectId(name), async (stored) => {
    if (request.admits?.(stored) === false) return undefined;
    const before = stored ?? emptyProject(name, upload.at);
    const folder = folderOf(bucket, before.project);
    const contents = [
      bytes,
      ...files.map((file) => Buffer.from(file.bytes.buffer, file.bytes.byteOffset, file.bytes.length)),
    ];
    const [inventory = "", ...originals] = await mapConcurrently(contents, 8, (content) => folder.put(content));
    Object.assign(upload, { inventory, originals });

    const entry = { upload, keys: encodeHashes(hashes), blindSpots: upload.blindSpots };
    upload.isOfKeptVersion = isKeptOlderVersion(before.project, version) ? true : undefined;
    const project = {
      ...withDetails(before.project, request.about ?? {}, upload.at),
      inForce: inForceWith(before.project, entry),
    };
    const scanned = await scanInForce(context, project, [{ upload, scan }]);
    return settle(context, { ...before, project, uploads: [...before.uploads, upload] }, scanned);
  });
  return { upload, scan: withTriage(scan, state?.triage ?? [], iso(now)) };
}
