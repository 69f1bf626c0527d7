// Writes one source's folder of a mirror. A file gets its name only when it is complete and has been checked.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Refusal } from "../../domain/common/errors.js";
import { ZipArchive } from "../formats/zip.js";
import type { FileVersion, Resumption } from "./download.js";
import type { Fetcher } from "./fetcher.js";
import { hashFile, readCheckedHead } from "./files.js";

/** This file is in a source's folder while "vulnlake mirror" has yet to fetch some of the source's files. */
export const UNFINISHED_MARKER = "unfinished.txt";

/** What is saved about a file's download from one run to the next. */
interface FileState {
  url: string;
  stamp?: FileVersion;
  /** Identifies the version of which a partial download is on disk. */
  validator?: string;
}

/** Throws when the downloaded file at `path` is not valid. */
export type DownloadCheck = (name: string, path: string) => unknown;

export class MirrorFolder {
  readonly report = { updated: 0, unchanged: 0, bytes: 0, errors: [] as string[] };

  constructor(
    private readonly root: string,
    private readonly fetcher: Fetcher,
  ) {}

  /** Runs a source's copy. A new folder is marked as unfinished until a run ends without errors. */
  async fill(work: () => Promise<unknown>): Promise<void> {
    if (!existsSync(this.root)) await this.markUnfinished();
    await this.attempt(work);
    if (this.report.errors.length === 0) await rm(join(this.root, UNFINISHED_MARKER), { force: true });
  }

  /** Runs one step of a copy. A refusal goes into the report, so that it keeps no other file from being fetched. */
  async attempt(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.report.errors.push(error.message);
    }
  }

  /** Downloads a file if it has changed, resuming an earlier download that stopped. Returns the file's path. */
  async download(name: string, url: string, check?: DownloadCheck): Promise<string> {
    const path = join(this.root, name);
    const draft = this.hiddenPath(name, "part");
    await mkdir(dirname(path), { recursive: true });
    const saved = await this.readState<FileState>(name);
    const { stamp, validator } = saved?.url === url ? saved : {};
    if (!existsSync(path)) await this.markUnfinished();
    const known = stamp && existsSync(path) && (await hashFile(path)) === stamp.sha256 ? stamp : undefined;
    const resumption: Resumption = {
      validator,
      save: () => this.saveState(name, { url, stamp: known, validator: resumption.validator }),
    };
    const result = await this.fetcher.refresh(url, draft, known ?? null, resumption);
    try {
      if (result.kind === "found") {
        // Opening a zip checks its directory.
        if (name.endsWith(".zip")) await ZipArchive.with(name, draft, () => undefined);
        else await readCheckedHead(name, draft);
        await check?.(name, draft);
        const { size } = await stat(draft);
        this.report.bytes += size;
        await rename(draft, path);
      }
    } finally {
      await rm(draft, { force: true });
    }
    this.report[result.kind === "found" ? "updated" : "unchanged"]++;
    await this.saveState(name, { url, stamp: result.stamp });
    return path;
  }

  /** Writes a file, unless it already has this content. */
  async write(name: string, content: Buffer | string): Promise<void> {
    const bytes = Buffer.from(content);
    const existing = await this.read(name);
    if (existing?.equals(bytes)) {
      this.report.unchanged++;
      return;
    }
    this.report.updated++;
    this.report.bytes += bytes.length;
    await this.writeAtomically(join(this.root, name), bytes);
  }

  remove(name: string): Promise<void> {
    return rm(join(this.root, name), { force: true });
  }

  async read(name: string): Promise<Buffer | null> {
    return existsSync(join(this.root, name)) ? readFile(join(this.root, name)) : null;
  }

  /** Reads what the last run saved about a file, or null when that cannot be read. Losing it only costs a download. */
  readState<T>(name: string): Promise<T | null> {
    return readFile(this.hiddenPath(name, "state"), "utf8")
      .then((json) => JSON.parse(json) as T)
      .catch(() => null);
  }

  /** Saves state about a file for the next run. */
  saveState(name: string, state: object): Promise<void> {
    return this.writeAtomically(this.hiddenPath(name, "state"), Buffer.from(JSON.stringify(state)));
  }

  private markUnfinished(): Promise<void> {
    return this.writeAtomically(
      join(this.root, UNFINISHED_MARKER),
      Buffer.from('Run "vulnlake mirror" again to fetch the rest.\n'),
    );
  }

  /** Returns the path of a working file. Its name starts with a dot, so an ingest does not list it. */
  private hiddenPath(name: string, extension: string): string {
    return join(this.root, `.${encodeURIComponent(name)}.${extension}`);
  }

  private async writeAtomically(path: string, bytes: Buffer): Promise<void> {
    const draft = this.hiddenPath(randomUUID(), "draft");
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, bytes);
    await rename(draft, path);
  }
}
