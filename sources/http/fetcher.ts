import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { BadDownload, Unreachable } from "../errors.js";
import type { Download, FileStart, FileVersion, ProbeResult, Resumption } from "./download.js";
import * as files from "./files.js";
import type { HttpOptions, HttpRequest, SingleReply, SingleRequest } from "./http.js";
import { downloadAndKeep } from "./kept-downloads.js";
import { isIP } from "node:net";
import { isPublicAddress } from "./guarded.js";

export interface FetcherOptions extends Omit<HttpOptions, "permit"> {
  offline: boolean;
  /** A mirror's URL, which may be asked even when offline. */
  mirror: string | null;
  /** A folder that outlives a failed attempt. Downloads go there, and not to the path that the caller gives. */
  downloads?: string;
}

const MAX_IN_MEMORY_BYTES = 256 << 20;

/** Returns the last two segments of a URL's path, for messages. */
export function shortUrlName(url: string): string {
  return decodeURIComponent(new URL(url).pathname).split("/").filter(Boolean).slice(-2).join("/") || url;
}

/**
 * The one way to upstream bytes, for `file:` and `http(s):` URLs alike.
 * "Absent" is a result. "Could not ask" is always an `Unreachable` error.
 */
export class Fetcher {
  constructor(private readonly options: FetcherOptions) {}

  /** Reads a whole file into memory. Returns null when it does not exist. */
  async read(url: string, request: HttpRequest = {}): Promise<Buffer | null> {
    this.refuseUntrusted(url);
    if (isFile(url)) {
      const path = await files.locate(url);
      return path === null ? null : readFile(path);
    }
    const http = await this.loadHttp();
    return http.read(url, { maxBytes: MAX_IN_MEMORY_BYTES, ...request });
  }

  /** Like `read`, for a file that has to exist. */
  async require(url: string, request?: HttpRequest): Promise<Buffer> {
    const bytes = await this.read(url, request);
    return bytes ?? throwMissing(url);
  }

  /** Sends one HTTP request without retries, and returns its reply whatever the status. */
  async once(url: string, request: SingleRequest): Promise<SingleReply> {
    const http = await this.loadHttp();
    return http.once(url, request);
  }

  /** Downloads a file to `path`, unless it is local or is still the version `known`. */
  async download(url: string, path: string, known: FileVersion | null, resumption: Resumption = {}): Promise<Download> {
    const result = isFile(url) ? await files.inspect(url) : await this.downloadOverHttp(url, path, known, resumption);
    const isKnown = result.kind === "found" && result.stamp.sha256 === known?.sha256;
    return isKnown ? { kind: "unchanged", stamp: result.stamp } : result;
  }

  /** Like `download`, for a file that has to exist. */
  async refresh(
    url: string,
    path: string,
    known: FileVersion | null,
    resumption?: Resumption,
  ): Promise<Exclude<Download, { kind: "absent" }>> {
    const result = await this.download(url, path, known, resumption);
    return result.kind === "absent" ? throwMissing(url) : result;
  }

  /**
   * Reads a live file into memory, or with `bytes` only its start. Returns null if it is still the version `known`.
   * A server may send the whole file all the same.
   */
  async readStart(url: string, known: FileVersion | null, bytes?: number): Promise<FileStart | null> {
    const http = await this.loadHttp();
    const result = await http.readStart(url, known, { bytes, maxBytes: MAX_IN_MEMORY_BYTES });
    if (result === "absent") throwMissing(url);
    return result === "unchanged" || result.stamp.sha256 === known?.sha256 ? null : result;
  }

  /** Compares a file with `known` without downloading it. "changed" may turn out wrong; the other answers may not. */
  async probe(url: string, known: FileVersion | null): Promise<ProbeResult> {
    if (!isFile(url)) {
      const http = await this.loadHttp();
      return http.probe(url, known);
    }
    if (known === null) return (await files.locate(url)) === null ? "absent" : "changed";
    const file = await files.inspect(url);
    if (file.kind === "absent") return "absent";
    return file.stamp.sha256 === known.sha256 ? "unchanged" : "changed";
  }

  /** Lists the names in a folder. Over HTTP these are the links of its index page, if it has one. */
  async list(url: string): Promise<string[]> {
    if (isFile(url)) return files.list(url);
    const page = await this.read(`${url}/`, { absentOn: [403, 404] });
    const links = [...(page?.toString().matchAll(/href="(?:[^"?]*\/)?([^"/?.][^"/?]*)\/?"/gi) ?? [])];
    return [...new Set(links.map(([, name = ""]) => decodeLink(name)))];
  }

  /**
   * Returns a fetcher for following a third party's links. Beside the origin of `start`, or for a folder on disk what
   * is in it, it asks only public HTTPS addresses.
   */
  trustingOnly(start: string): Fetcher {
    return new Fetcher({ ...this.options, trustedOrigin: isFile(start) ? start : new URL(start).origin });
  }

  /** Says why a link may not be followed, or returns undefined if it may. */
  whyRefused(link: string): string | undefined {
    const { trustedOrigin } = this.options;
    if (trustedOrigin === undefined || link.startsWith(`${trustedOrigin}/`)) return undefined;
    const { origin, protocol, hostname } = new URL(link);
    const host = hostname.replace(/^\[|\]$/g, "");
    const isPublic = protocol === "https:" && (isIP(host) ? isPublicAddress(host) : !/(^|\.)localhost$/.test(host));
    return origin === trustedOrigin || isPublic
      ? undefined
      : `its link to ${protocol}//${hostname} is not a public HTTPS address`;
  }

  private refuseUntrusted(link: string): void {
    const refusal = this.whyRefused(link);
    if (refusal !== undefined) throw new Unreachable(refusal);
  }

  /** Waits for a time that is scaled by `pauseFactor`. */
  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds * this.options.pauseFactor, undefined, { signal: this.options.signal });
  }

  private async downloadOverHttp(
    url: string,
    path: string,
    known: FileVersion | null,
    resumption: Resumption,
  ): Promise<Download> {
    const http = await this.loadHttp();
    const folder = this.options.downloads;
    if (folder === undefined) return http.download(url, path, known, resumption);
    return downloadAndKeep({ folder, url }, known, (...request) => http.download(url, ...request));
  }

  /** Loads the HTTP client on first use. A mirror on disk, and every command that only reads, can do without it. */
  private async loadHttp(): Promise<import("./http.js").Http> {
    const { Http } = await import("./http.js");
    return new Http({ ...this.options, permit: (url) => this.permit(url) });
  }

  /** Throws for an address that must not be asked. */
  permit(url: URL): void {
    const { offline, mirror } = this.options;
    this.refuseUntrusted(url.href);
    if (offline && (mirror === null || url.origin !== new URL(mirror).origin)) {
      throw new Unreachable(`${url.host} was not asked, because Vulnlake is offline`);
    }
  }
}

/** Decodes percent escapes. Unlike `decodeURIComponent`, it does not throw for a malformed one. */
function decodeLink(name: string): string {
  return new URLSearchParams(`n=${name.replaceAll("+", "%2B")}`).get("n") ?? name;
}

function isFile(url: string): boolean {
  return url.startsWith("file:");
}

function throwMissing(url: string): never {
  throw new BadDownload(`${shortUrlName(url)} is missing${isFile(url) ? "" : ` at ${new URL(url).host} (HTTP 404)`}`);
}
