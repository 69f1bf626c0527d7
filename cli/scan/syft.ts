// Has Syft list the packages of an image, a root file system, an archive or a binary.
import { closeSync, createReadStream, createWriteStream, existsSync, mkdtempSync } from "node:fs";
import { openSync, readSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, gunzipSync } from "node:zlib";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { nonEmptyLines } from "../../domain/common/text.js";
import { isGzip } from "../../features/scans/inputs/sbom/document.js";
import { findProgram } from "../process/tools.js";
import type { Settings } from "../settings/settings.js";
import { note, progress } from "../terminal/terminal.js";
import { outputOf } from "./program-output.js";

/** Matches, in hexadecimal, the first bytes of a zip, an ELF, a Mach-O, a Windows program, xz, zstd, bzip2, deb or RPM. */
const MAGIC = /^(504b0304|7f454c46|c[ef]faedfe|cafebabe|4d5a|fd377a58|28b52ffd|425a68|213c6172|edabeedb)/;
const TAR_MAGIC_AT = 257;
const IMAGE_FILES = ["docker-archive", "oci-archive"];
const MAX_WARNINGS = 5;
const MAX_UNPACKED_GIB = 32;

const from = (...sources: string[]): string[] => sources.flatMap((source) => ["--from", source]);

function firstBytes(path: string): Buffer {
  const start = Buffer.alloc(4096);
  const descriptor = openSync(path, "r");
  try {
    return start.subarray(0, readSync(descriptor, start));
  } finally {
    closeSync(descriptor);
  }
}

/** Tells whether a file is an archive or a program. One that cannot be told is left to the readers, which say why. */
export function isForSyft(path: string): boolean {
  try {
    // A pipe can be read only once.
    if (!statSync(path).isFile()) return false;
    const packed = firstBytes(path);
    const start = isGzip(packed) ? gunzipSync(packed, { finishFlush: constants.Z_SYNC_FLUSH }) : packed;
    return (
      MAGIC.test(start.toString("hex", 0, 4)) || start.toString("latin1", TAR_MAGIC_AT, TAR_MAGIC_AT + 5) === "ustar"
    );
  } catch {
    return false;
  }
}

/** Writes a pattern of .gitignore as Syft wants it, which is from the top or at any depth. */
function asSyftPattern(pattern: string): string {
  const plain = pattern.replace(/\/$/, "");
  return plain.includes("/") && !plain.startsWith("*") ? `./${plain.replace(/^\.?\//, "")}` : `**/${plain}`;
}

/** Unpacks a gzip file into a folder. Syft would take a compressed image for a plain archive, and find nothing in it. */
async function gunzipInto(folder: string, path: string): Promise<string> {
  const unpacked = join(
    folder,
    basename(path)
      .replace(/\.gz$/i, "")
      .replace(/\.tgz$/i, ".tar"),
  );
  async function* withinLimit(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of chunks) {
      if ((bytes += chunk.length) > MAX_UNPACKED_GIB * 2 ** 30)
        throw new Error(`it has more than ${MAX_UNPACKED_GIB} GiB`);
      yield chunk;
    }
  }
  await pipeline(createReadStream(path), createGunzip(), withinLimit, createWriteStream(unpacked)).catch(
    (error: unknown) => {
      throw new Refusal(`${path} cannot be unpacked: ${messageOf(error)}.`);
    },
  );
  return unpacked;
}

const isGzipFile = (path: string): boolean => isAbsolute(path) && statSync(path).isFile() && isGzip(firstBytes(path));

async function runSyft(target: string, args: string[], { exclude }: Settings): Promise<Buffer> {
  const syft = await findProgram("syft", "syft");
  if (syft === null)
    throw new Refusal("This needs Syft. Put it on the PATH, or have micromamba or conda there to install it.");
  progress(`Listing the packages of ${target} with Syft…`);
  // Syft reads settings from its working folder, and a scanned repository must not be able to hide packages that way.
  const cwd = mkdtempSync(join(tmpdir(), "vulnlake-syft-"));
  const env = { ...process.env, SYFT_CHECK_FOR_APP_UPDATE: "false", SYFT_FILE_METADATA_SELECTION: "none", TMPDIR: cwd };
  const exclusions = (exclude ?? []).flatMap((pattern) => ["--exclude", asSyftPattern(pattern)]);
  try {
    const source = isGzipFile(target) ? ["--source-name", target, "--", await gunzipInto(cwd, target)] : ["--", target];
    const all = ["scan", "--output", "cyclonedx-json", "--select-catalogers=-file", ...args, ...exclusions, ...source];
    const { stdout, stderr } = await outputOf(syft, all, { cwd, env });
    const warnings = nonEmptyLines(stderr).filter((line) => !/no explicit name and version/.test(line));
    for (const warning of warnings.slice(0, MAX_WARNINGS)) note(`Syft: ${warning}`);
    return stdout;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Lists an image: a saved one, or one by its name. With --offline, a name is looked for only on this machine. */
export function sbomOfImage(image: string, settings: Settings): Promise<Buffer> {
  if (existsSync(image))
    return runSyft(resolve(image), statSync(image).isDirectory() ? from("oci-dir") : from(...IMAGE_FILES), settings);
  if (/^[./]|\.(tar|tgz|tar\.gz)$/.test(image)) throw new Refusal(`${image}: There is no such file.`);
  const namesItsSource = /^(docker|podman|registry):(?!\d|latest$)[^:]*[:/]/.test(image);
  if (namesItsSource) return runSyft(image, [], settings);
  return runSyft(image, from("docker", "podman", ...(settings.offline ? [] : ["registry"])), settings);
}

/** Lists what is installed under a folder. Links are followed as if the folder were the root. */
export function sbomOfRootFileSystem(folder: string, settings: Settings): Promise<Buffer> {
  const asInstalled = ["--override-default-catalogers", "image", "--base-path", folder];
  return runSyft(folder, [...from("dir"), ...asInstalled], settings);
}

/** Lists an archive or a program. An archive may be a saved image, and may hold what is installed or what is declared. */
export function sbomOfFile(path: string, settings: Settings): Promise<Buffer> {
  const everything = ["--override-default-catalogers", "image,directory"];
  return runSyft(resolve(path), [...from(...IMAGE_FILES, "file"), ...everything], settings);
}
