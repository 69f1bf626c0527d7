// One source's folder of a mirror that is being written. A file gets its name only when it is whole and checked.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Refusal } from "../../domain/common/errors.js";
import { ZipArchive } from "../formats/zip.js";
import type { Fetcher, FileVersion, Resumption } from "./fetcher.js";
import { hashOfFile, headOfData } from "./files.js";
import { UNFINISHED } from "./mirror.js";

interface FileState {
  url: string;
  stamp?: FileVersion;
  /** Of the version whose start is on disk. */
  validator?: string;
}

export type Check = (name: string, path: string) => unknown;

export class MirrorFolder {
  readonly report = { updated: 0, unchanged: 0, bytes: 0, errors: [] as string[] };

  constructor(
    private readonly root: string,
    private readonly fetcher: Fetcher,
  ) {}

  /** One run over the source. */
  async fill(work: () => Promise<unknown>): Promise<void> {
    if (!existsSync(this.root)) await this.markUnfinished();
    await this.attempt(work);
    if (this.report.errors.length === 0) await rm(join(this.root, UNFINISHED), { force: true });
  }

  /** A failure is reported, and keeps no other file from being fetched. */
  async attempt(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.report.errors.push(error.message);
    }
  }

  /** Asks only for what has changed, and goes on where an earlier download stopped. Gives the file's path. */
  async download(name: string, url: string, check?: Check): Promise<string> {
    const [path, draft] = [join(this.root, name), this.hidden(name, "part")];
    await mkdir(dirname(path), { recursive: true });
    const noted = await this.recall<FileState>(name);
    const { stamp, validator } = noted?.url === url ? noted : {};
    if (!existsSync(path)) await this.markUnfinished();
    const known = stamp && existsSync(path) && (await hashOfFile(path)) === stamp.sha256 ? stamp : undefined;
    const resumption: Resumption = {
      validator,
      save: () => this.remember(name, { url, stamp: known, validator: resumption.validator }),
    };
    const got = await this.fetcher.refresh(url, draft, known ?? null, resumption);
    try {
      if (got.kind === "found") {
        await (name.endsWith(".zip") ? ZipArchive.with(name, draft, () => undefined) : headOfData(name, draft));
        await check?.(name, draft);
        this.report.bytes += (await stat(draft)).size;
        await rename(draft, path);
      }
    } finally {
      await rm(draft, { force: true });
    }
    this.report[got.kind === "found" ? "updated" : "unchanged"]++;
    await this.remember(name, { url, stamp: got.stamp });
    return path;
  }

  async write(name: string, content: Buffer | string): Promise<void> {
    const [path, bytes] = [join(this.root, name), Buffer.from(content)];
    const same = (await this.read(name))?.equals(bytes);
    this.report[same ? "unchanged" : "updated"]++;
    if (same) return;
    this.report.bytes += bytes.length;
    await this.place(path, bytes);
  }

  async read(name: string): Promise<Buffer | null> {
    return existsSync(join(this.root, name)) ? readFile(join(this.root, name)) : null;
  }

  /** What the last run noted about a file. Losing it only costs a download. */
  recall<T>(name: string): Promise<T | null> {
    return readFile(this.hidden(name, "state"), "utf8")
      .then((json) => JSON.parse(json) as T)
      .catch(() => null);
  }

  remember(name: string, state: object): Promise<void> {
    return this.place(this.hidden(name, "state"), Buffer.from(JSON.stringify(state)));
  }

  private markUnfinished(): Promise<void> {
    return this.place(join(this.root, UNFINISHED), Buffer.from('Run "vulnlake mirror" again to fetch the rest.\n'));
  }

  /** Out of the folders that an ingest lists. */
  private hidden(name: string, extension: string): string {
    return join(this.root, `.${encodeURIComponent(name)}.${extension}`);
  }

  private async place(path: string, bytes: Buffer): Promise<void> {
    const draft = this.hidden(randomUUID(), "draft");
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, bytes);
    await rename(draft, path);
  }
}
