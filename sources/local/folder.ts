// Finds and reads the advisory files in the operator's folder.
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { existsSync } from "node:fs";
import { extname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { sha256 } from "../../domain/common/canonical-json.js";
import { messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { BadDownload } from "../errors.js";
import type { RawRecord } from "../source.js";
import { parseYamlRecord } from "../formats/yaml-record.js";
import { identifyLocalAdvisory } from "./record.js";

export interface AdvisoryFile {
  /** Its path within the folder. */
  path: string;
  bytes: Buffer;
}

const ADVISORY_FILE = /\.(json|ya?ml)$/i;
const MAX_FILE_BYTES = 4 << 20;

/** Yields the paths of the advisory files below a folder. Hidden files and folders, such as `.git`, are passed over. */
async function* findFiles(folder: string, visited = new Set<string>()): AsyncGenerator<string> {
  // Links are followed, as a mounted ConfigMap needs, so a link to a parent must not be followed for ever.
  const target = await realpath(folder);
  if (visited.has(target)) return;
  visited.add(target);
  const names = await readdir(folder);
  for (const name of names.filter((one) => !one.startsWith(".")).sort()) {
    const path = join(folder, name);
    // A broken link matters only if it should lead to an advisory, or may have led to a folder.
    const isOtherFile = extname(name) !== "" && !ADVISORY_FILE.test(name);
    if (isOtherFile && !existsSync(path)) continue;
    const found = await stat(path);
    if (found.isDirectory()) yield* findFiles(path, visited);
    else if (!found.isFile() || !ADVISORY_FILE.test(name)) continue;
    else if (found.size <= MAX_FILE_BYTES) yield path;
    else throw new Error(`${name} is larger than the limit of ${MAX_FILE_BYTES >> 20} MiB`);
  }
}

/** Reads every advisory file. If one cannot be opened the whole read fails, so that it is not taken for deleted. */
export async function readAdvisoryFiles(folderUrl: string): Promise<AdvisoryFile[]> {
  const folder = fileURLToPath(folderUrl);
  const files: AdvisoryFile[] = [];
  try {
    for await (const path of findFiles(folder))
      files.push({ path: relative(folder, path), bytes: await readFile(path) });
  } catch (error) {
    // The message is shown in /sources, which must not tell where the folder is.
    throw new BadDownload(
      `the folder of --local-advisories cannot be read: ${messageOf(error).replaceAll(folder, ".")}`,
    );
  }
  return files;
}

export function digestOfFiles(files: readonly AdvisoryFile[]): string {
  return sha256(files.map(({ path, bytes }) => `${sha256(bytes)} ${path}`).join("\n"));
}

/** Returns the id in a file, or null for a file that will be quarantined. */
function idInFile({ bytes }: AdvisoryFile): string | null {
  try {
    return identifyLocalAdvisory(parseYamlRecord(decodeText(bytes))).id;
  } catch {
    return null;
  }
}

/** Names each file by its id, or by its path if it cannot be read. Throws if two files have the same id. */
export function asRecords(files: readonly AdvisoryFile[]): RawRecord[] {
  const pathsById = new Map<string, string>();
  return files.map((file) => {
    const name = idInFile(file) ?? file.path;
    const other = pathsById.get(name);
    if (other !== undefined) throw new BadDownload(`${other} and ${file.path} both have the id ${name}`);
    pathsById.set(name, file.path);
    return { name, bytes: () => file.bytes };
  });
}
