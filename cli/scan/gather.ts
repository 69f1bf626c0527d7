// Gathers the files of a scan: those that are named, those in named folders, and what Syft and Nix say of the rest.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { BadInput, Refusal } from "../../domain/common/errors.js";
import { counted } from "../../domain/common/text.js";
import type { FilesScan } from "../../domain/scan/result.js";
import type { InputFile } from "../../features/scans/inputs/file-set.js";
import type { LockFormat } from "../../features/scans/inputs/format.js";
import { relatedPaths } from "../../features/scans/inputs/kinds.js";
import type { Settings } from "../settings/settings.js";
import { describeReadError, MAX_FILE_BYTES, readBytes } from "./inputs.js";
import { nixClosureOf } from "./nix.js";
import { isForSyft, sbomOfFile, sbomOfImage, sbomOfRootFileSystem } from "./syft.js";
import { walk } from "./walk.js";

const MAX_FILES = 10_000;
const MAX_TOTAL_BYTES = 512 << 20;
const MAX_SKIPPED = 1000;
const NO_BYTES = new Uint8Array(0);

function isWithin(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return below !== ".." && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

const withSlashes = (path: string): string => path.split(sep).join("/");

/** Returns a path as reports show it: from the working folder if it is within that, and otherwise as it was given. */
function shownPath(path: string): string {
  return posix.normalize(withSlashes(isWithin(".", path) ? relative(".", path) : path));
}

class Gatherer {
  readonly files = new Map<string, InputFile>();
  readonly skipped: NonNullable<FilesScan["skipped"]> = [];
  private bytes = 0;

  add(file: InputFile): void {
    const earlier = this.files.get(file.path);
    if (earlier && !earlier.isContext) return;
    this.files.set(file.path, file);
    this.bytes += file.bytes.length;
    const advice = "Scan it in parts, or leave some out with --exclude.";
    if (this.files.size > MAX_FILES)
      throw new Refusal(`The scan has more than ${counted(MAX_FILES, "file")}. ${advice}`);
    if (this.bytes > MAX_TOTAL_BYTES)
      throw new Refusal(`The files of the scan are larger than ${MAX_TOTAL_BYTES >> 20} MiB. ${advice}`);
  }

  /**
   * Reads a file that the user did not name. A repository may be someone else's, so no link or include in it may lead
   * to a file outside it and outside the working folder.
   */
  private readFound(path: string, onDisk: string, top: string): InputFile {
    try {
      const real = realpathSync(onDisk);
      if (![top, "."].some((folder) => isWithin(realpathSync(folder), real)))
        throw new BadInput("unsupported", "It links to a file outside the scanned folder.");
      const stats = statSync(real);
      if (!stats.isFile()) throw new BadInput("unsupported", "It is not a regular file.");
      if (stats.size > MAX_FILE_BYTES)
        throw new BadInput("too_large", `It is larger than ${MAX_FILE_BYTES >> 20} MiB.`);
      return { path, bytes: readFileSync(real) };
    } catch (error) {
      return { path, bytes: NO_BYTES, problem: describeReadError(error) };
    }
  }

  /** Adds the files that tell more about one, and those that they name in turn. `base` is what its path starts from. */
  private addRelated(file: InputFile, base: string, top: string): void {
    const pending: { file: InputFile; format?: LockFormat }[] = [{ file }];
    for (const next of pending) {
      const { paths, format } = relatedPaths(next.file, next.format);
      for (const path of paths.filter((one) => !this.files.has(one) && existsSync(resolve(base, one)))) {
        const related = this.readFound(path, resolve(base, path), top);
        if (related.problem !== undefined) continue;
        this.add({ ...related, isContext: true });
        // Only a requirements file and a pom.xml lead to more files of their own format.
        if (format?.related && !/(package|composer)\.json$|\.toml$|Pipfile$|go\.(mod|work)$/.test(path))
          pending.push({ file: related, format });
      }
    }
  }

  addFolder(folder: string, isOnlyPath: boolean, excluded: readonly string[]): void {
    // A repository that is scanned from elsewhere has its paths shown from its own top.
    const base = isOnlyPath && !isWithin(".", folder) ? folder : ".";
    const shown = (path: string): string => (base === "." ? shownPath(join(folder, path)) : path) || ".";
    const { found, skipped } = walk(folder, excluded, shown);
    for (const { path, reason } of skipped.slice(0, MAX_SKIPPED))
      this.skipped.push({ path: path.endsWith("/") ? shown(path).replace(/\/?$/, "/") : shown(path), reason });
    const added = found.map(({ path, wants, problem }) => {
      const file =
        wants === "bytes"
          ? this.readFound(shown(path), join(folder, path), folder)
          : { path: shown(path), bytes: NO_BYTES, problem };
      this.add(file);
      return file;
    });
    for (const file of added) this.addRelated(file, base, folder);
  }

  async addNamed(path: string, settings: Settings): Promise<void> {
    if (path === "-") {
      this.add({ path: "standard input", bytes: await readBytes(path), isNamed: true });
    } else if (isForSyft(path)) {
      this.add({ path: shownPath(path), bytes: await sbomOfFile(path, settings), isNamed: true });
    } else {
      const file = { path: shownPath(path), bytes: await readBytes(path), isNamed: true };
      this.add(file);
      this.addRelated(file, ".", dirname(path));
    }
  }
}

export async function gatherFiles(paths: readonly string[], settings: Settings) {
  const { image, rootfs, "nix-closure": closure } = settings;
  if (paths.length === 0 && (image ?? rootfs ?? closure) === null)
    throw new Refusal('Name what to scan, as in "vulnlake scan .", or give --image, --rootfs or --nix-closure.');
  const gatherer = new Gatherer();
  for (const path of paths) {
    const isFolder = path !== "-" && existsSync(path) && statSync(path).isDirectory();
    if (isFolder) gatherer.addFolder(path, paths.length === 1, settings.exclude ?? []);
    else await gatherer.addNamed(path, settings);
  }
  if (image !== null) gatherer.add({ path: image, bytes: await sbomOfImage(image, settings), isNamed: true });
  if (rootfs !== null)
    gatherer.add({ path: shownPath(rootfs), bytes: await sbomOfRootFileSystem(rootfs, settings), isNamed: true });
  if (closure !== null) gatherer.add({ path: closure, bytes: await nixClosureOf(closure), isNamed: true });
  return { files: [...gatherer.files.values()], skipped: gatherer.skipped };
}
