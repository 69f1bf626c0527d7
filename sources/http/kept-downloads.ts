// Keeps a part's downloads until the part has been read, so that another attempt need not fetch them again.
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256 } from "../../domain/common/canonical-json.js";
import { BadDownload } from "../errors.js";
import type { Download, FileVersion, Resumption } from "./download.js";

/** What is known of a kept file: `stamp` once it is whole, and `validator` while it can be resumed. */
interface Note {
  stamp?: FileVersion;
  validator?: string;
}

type Downloader = (path: string, known: FileVersion | null, resumption: Resumption) => Promise<Download>;

async function readNote(path: string): Promise<Note> {
  try {
    return existsSync(path) ? (JSON.parse(await readFile(`${path}.json`, "utf8")) as Note) : {};
  } catch {
    // The process ended before the note was written, so the file is fetched again.
    return {};
  }
}

/** Downloads a file into a folder of kept downloads. It reuses a whole copy that is current, and resumes a cut one. */
export async function downloadAndKeep(
  { folder, url }: { folder: string; url: string },
  known: FileVersion | null,
  download: Downloader,
): Promise<Download> {
  await mkdir(folder, { recursive: true });
  const path = join(folder, sha256(url).slice(0, 16));
  const writeNote = (note: Note): Promise<void> => writeFile(`${path}.json`, JSON.stringify(note));
  const { stamp, validator } = await readNote(path);

  const resumption: Resumption = { validator, save: () => writeNote({ validator: resumption.validator }) };
  const result = await download(path, stamp ?? known, resumption);
  if (result.kind === "found") await writeNote({ stamp: result.stamp });
  return result.kind === "unchanged" && stamp ? { kind: "found", path, stamp } : result;
}

/**
 * Runs one attempt to read a part, and removes its downloads if it succeeds. Files that were refused are fetched once
 * more, in case they were damaged on the way. After that they are fetched only when the upstream changes them.
 */
export async function withKeptDownloads<T>(folder: string, attempt: (folder: string) => Promise<T>): Promise<T> {
  const removeAll = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const refusedBefore = join(folder, "refused");
  try {
    const result = await attempt(folder);
    await removeAll();
    return result;
  } catch (error) {
    if (error instanceof BadDownload && existsSync(folder) && !existsSync(refusedBefore)) {
      await removeAll();
      await mkdir(folder, { recursive: true });
      await writeFile(refusedBefore, "");
    }
    throw error;
  }
}
