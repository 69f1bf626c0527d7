import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../domain/common/errors.js";
import { note } from "../terminal/terminal.js";
import { IS_CHECKOUT, PACKAGE_ROOT } from "./package.js";

/** Where tools are installed: inside a checkout, or in the user's cache, as a package must not write to itself. */
export const TOOL_CACHE = IS_CHECKOUT
  ? join(PACKAGE_ROOT, ".cache")
  : join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "vulnlake");

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findOnPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).find(isExecutable);
}

/** Finds a program on `PATH` or in the cache. */
export function findInstalled(program: string, condaPackage: string): string | null {
  const cached = join(TOOL_CACHE, condaPackage, "bin", program);
  return findOnPath(program) ?? (isExecutable(cached) ? cached : null);
}

export const findInstaller = (): string | undefined => findOnPath("micromamba") ?? findOnPath("conda");

/** Finds a program on `PATH` or in the cache, or else installs it there from conda-forge. Returns null if all fail. */
export async function findProgram(program: string, condaPackage: string): Promise<string | null> {
  const prefix = join(TOOL_CACHE, condaPackage);
  const present = findInstalled(program, condaPackage);
  const installer = findInstaller();
  if (present !== null || installer === undefined) return present;
  note(`Installing ${condaPackage} from conda-forge into ${prefix}…`);
  try {
    await promisify(execFile)(installer, [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      condaPackage,
    ]);
  } catch (error) {
    note(`That failed: ${messageOf(error)}`);
  }
  return findInstalled(program, condaPackage);
}
