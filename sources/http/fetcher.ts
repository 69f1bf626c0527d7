import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { BadDownload, Unreachable } from "../errors.js";
import * as files from "./files.js";
import type { HttpOptions, HttpRequest, SingleReply, SingleRequest } from "./http.js";

/** What tells one version of a file from another. */
export interface FileVersion {
  sha256: string;
  etag?: string;
  lastModified?: string;
}

/** Lets a download go on from the bytes that are at its path already. */
export interface Resumption {
  /** Names the version that those bytes are of. */
  validator?: string;
  /** Called when that has changed, before any byte is written. */
  save?: () => Promise<void>;
}

export type Download =
  { kind: "absent" } | { kind: "unchanged"; stamp: FileVersion } | { kind: "found"; path: string; stamp: FileVersion };

export interface FetcherOptions extends Omit<HttpOptions, "permit"> {
  offline: boolean;
  /** A mirror's URL, which may be asked even when offline. */
  mirror: string | null;
}

const MAX_IN_MEMORY_BYTES = 256 << 20;

/** The last part of a URL with its folder, for messages. */
export function shortUrlName(url: string): string {
  return decodeURIComponent(new URL(url).pathname).split("/").filter(Boolean).slice(-2).join("/") || url;
}

/**
 * The one way to upstream bytes, for `file:` and `http(s):` URLs alike.
 * "Absent" is a result. "Could not ask" is always an `Unreachable` error.
 */
export class Fetcher {
  constructor(private readonly options: FetcherOptions) {}

  async read(url: string, request: HttpRequest = {}): Promise<Buffer | null> {
    if (!isFile(url)) return (await this.http()).read(url, { maxBytes: MAX_IN_MEMORY_BYTES, ...request });
    const path = await files.locate(url);
    return path === null ? null : readFile(path);
  }

  async require(url: string, request?: HttpRequest): Promise<Buffer> {
    return (await this.read(url, request)) ?? missing(url);
  }

  async once(url: string, request: SingleRequest): Promise<SingleReply> {
    return (await this.http()).once(url, request);
  }

  /** Fetches to `path`, unless the file is local or still is what `known` describes. */
  async download(url: string, path: string, known: FileVersion | null, resumption: Resumption = {}): Promise<Download> {
    const got = isFile(url)
      ? await files.inspect(url)
      : await (await this.http()).download(url, path, known, resumption);
    return got.kind === "found" && got.stamp.sha256 === known?.sha256 ? { kind: "unchanged", stamp: got.stamp } : got;
  }

  /** Like `download`, for a file that has to exist. */
  async refresh(
    url: string,
    path: string,
    known: FileVersion | null,
    resumption?: Resumption,
  ): Promise<Exclude<Download, { kind: "absent" }>> {
    const got = await this.download(url, path, known, resumption);
    return got.kind === "absent" ? missing(url) : got;
  }

  /** What can be told without a download. "changed" may turn out to be wrong; the other two may not. */
  async probe(url: string, known: FileVersion | null): Promise<"absent" | "unchanged" | "changed"> {
    if (!isFile(url)) return (await this.http()).probe(url, known);
    if (known === null) return (await files.locate(url)) === null ? "absent" : "changed";
    const got = await files.inspect(url);
    return got.kind === "absent" ? "absent" : got.stamp.sha256 === known.sha256 ? "unchanged" : "changed";
  }

  /** The names in a folder. Over HTTP these are the links of its index page, if it has one. */
  async list(url: string): Promise<string[]> {
    if (isFile(url)) return files.list(url);
    const page = await this.read(`${url}/`, { absentOn: [403, 404] });
    const links = [...(page?.toString().matchAll(/href="(?:[^"?]*\/)?([^"/?.][^"/?]*)\/?"/gi) ?? [])];
    return links.map(([, name = ""]) => new URLSearchParams(`n=${name.replaceAll("+", "%2B")}`).get("n") ?? name);
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds * this.options.pauseFactor, undefined, { signal: this.options.signal });
  }

  // Loaded on first use: a mirror on disk, and every command that only reads, can do without it.
  private async http(): Promise<import("./http.js").Http> {
    const { Http } = await import("./http.js");
    return new Http({ ...this.options, permit: (url) => this.permit(url) });
  }

  /** Throws for an address that must not be asked. */
  permit(url: URL): void {
    const { offline, mirror } = this.options;
    if (offline && (mirror === null || url.origin !== new URL(mirror).origin)) {
      throw new Unreachable(`${url.host} was not asked, because Vulnlake is offline`);
    }
  }
}

function isFile(url: string): boolean {
  return url.startsWith("file:");
}

function missing(url: string): never {
  throw new BadDownload(`${shortUrlName(url)} is missing${isFile(url) ? "" : ` at ${new URL(url).host} (HTTP 404)`}`);
}
