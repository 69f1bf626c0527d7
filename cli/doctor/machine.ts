// Checks what Vulnlake needs of this machine. It installs nothing.
import { execFile } from "node:child_process";
import { constants, existsSync } from "node:fs";
import { access, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../domain/common/errors.js";
import { nonEmptyLines } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";
import type { Lifetime } from "../process/lifetime.js";
import { findInstalled, findInstaller, findOnPath } from "../process/tools.js";
import type { Settings } from "../settings/settings.js";
import { connectClient } from "../temporal/client.js";
import { findDownloaded } from "../temporal/program.js";
import type { Check } from "./check.js";

const OLDEST_NODE = "20.19";
const GIB = 2 ** 30;
/** A first load of every source needs this much room. Below the second figure, hardly any ingest can finish. */
const [ADVISED_GIB, LEAST_GIB] = [25, 1];

export function checkNode(version = process.versions.node): Check {
  if (version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0)
    return { name: "Node", status: "ok", detail: version };
  return {
    name: "Node",
    status: "failed",
    detail: `${version} is too old`,
    remedy: `Install Node ${OLDEST_NODE} or later.`,
  };
}

/** Runs a program that prints its version, which shows that it works here. */
async function checkProgram(name: string, path: string, remedy: string): Promise<Check> {
  try {
    const env = { ...process.env, SYFT_CHECK_FOR_APP_UPDATE: "false" };
    const { stdout } = await promisify(execFile)(path, ["--version"], { env, timeout: 20 * SECOND });
    return { name, status: "ok", detail: nonEmptyLines(stdout)[0] ?? path };
  } catch (error) {
    return {
      name,
      status: "failed",
      detail: `${path} does not run: ${nonEmptyLines(messageOf(error)).at(-1) ?? ""}`,
      remedy,
    };
  }
}

export async function checkTemporal(settings: Settings, lifetime: Lifetime): Promise<Check> {
  const name = "Temporal";
  const { temporal: address, offline } = settings;
  if (address !== null) {
    return connectClient(address, settings, lifetime).then(
      (): Check => ({ name, status: "ok", detail: `${address} answers` }),
      (error: unknown): Check => ({
        name,
        status: "failed",
        detail: messageOf(error),
        remedy: "Start that server, or leave --temporal out to use the built-in one.",
      }),
    );
  }
  const remedy = 'Run "conda install -c conda-forge temporalio-cli", or name a server with --temporal HOST:PORT.';
  const path = findInstalled("temporal", "temporalio-cli") ?? (await findDownloaded());
  if (path) return checkProgram(name, path, remedy);
  if (offline && !findInstaller()) return { name, status: "failed", detail: "its CLI is not installed", remedy };
  return { name, status: "warning", detail: "its CLI is not installed yet; the first ingest fetches it", remedy };
}

export async function checkSyft(): Promise<Check> {
  const remedy = 'Run "conda install -c conda-forge syft", or put syft on the PATH.';
  const path = findInstalled("syft", "syft");
  if (path) return checkProgram("Syft", path, remedy);
  return {
    name: "Syft",
    status: "warning",
    detail: "not installed; only scans of images and binaries need it",
    remedy,
  };
}

export async function checkGit(): Promise<Check> {
  const path = findOnPath("git");
  if (path) return checkProgram("git", path, "Install git again.");
  return { name: "git", status: "warning", detail: "not installed; only backfill needs it", remedy: "Install git." };
}

export async function checkDisk({ data }: Settings): Promise<Check> {
  const name = "Disk";
  let folder = data;
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    await access(`${folder}/`, constants.W_OK);
    const { bavail, bsize } = await statfs(folder);
    const free = (bavail * bsize) / GIB;
    const detail = `${free.toFixed(1)} GiB free for ${data}`;
    if (free >= ADVISED_GIB) return { name, status: "ok", detail };
    const remedy = `All sources need about ${ADVISED_GIB} GiB. Make room, choose another --data, or load less with --ecosystems.`;
    return { name, status: free < LEAST_GIB ? "failed" : "warning", detail, remedy };
  } catch (error) {
    const remedy = "Choose another --data, or mend the folder's permissions.";
    return { name, status: "failed", detail: `${data} cannot be written: ${messageOf(error)}`, remedy };
  }
}
