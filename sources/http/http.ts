import { statSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { codeOf, messageOf, Refusal } from "../../domain/common/errors.js";
import { isPresent } from "../../domain/common/lists.js";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import { BadDownload, Unreachable } from "../errors.js";
import type { Download, FileStart, FileVersion, ProbeResult, Resumption } from "./download.js";
import { hashFile } from "./files.js";
import { followRedirects, type HttpReply } from "./redirects.js";
import { redactedUrl, replyHeader, requestedWait, streamReplyBody } from "./replies.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { getOrCompute } from "../../domain/matching/memoize.js";
import { publicLookup } from "./guarded.js";

export interface HttpOptions {
  /** Throws for an address that must not be asked. */
  permit(url: URL): void;
  pauseFactor: number;
  signal?: AbortSignal;
  attempts?: number;
  /** If set, any other origin must resolve to public addresses. */
  trustedOrigin?: string;
}

export interface HttpRequest {
  /** These are sent to the first host only, never to one that it redirects to. */
  headers?: Record<string, string>;
  /** Statuses that mean "no such file": 404 unless given. */
  absentOn?: number[];
  /** Error statuses whose body is an answer. */
  answersOn?: number[];
  /** Statuses that this upstream uses for "slow down", besides 429. */
  throttledOn?: number[];
  /** The milliseconds before the first retry, unless the server names a wait. It doubles with each attempt. */
  firstRetryAfter?: number;
  maxBytes?: number;
  /** Throws for a body that is broken, which is then fetched again. */
  check?: (body: Buffer) => void;
}

/** One request that is not retried, for callers that judge the status themselves. */
export interface SingleRequest {
  method?: "POST" | "PATCH";
  headers?: Record<string, string>;
  body?: string;
  timeout: number;
}

export interface SingleReply {
  status: number;
  /** The URL that its redirects led to. */
  url: string;
  header: (name: string) => string | undefined;
  body: Buffer;
}

const MAX_SINGLE_BYTES = 32 << 20;
const MAX_DOWNLOAD_BYTES = 16 * 2 ** 30;
const LONGEST_WAIT = 5 * MINUTE;

// The connection pool honours HTTPS_PROXY and NO_PROXY. Its timeouts turn a stalled transfer into a retry.
const dispatchers = new Map<boolean, Dispatcher>();

function dispatcherFor({ onlyPublic }: { onlyPublic: boolean }): Dispatcher {
  const timeouts = { connectTimeout: 15 * SECOND, headersTimeout: 2 * MINUTE, bodyTimeout: MINUTE };
  const options = onlyPublic ? { ...timeouts, connect: { lookup: publicLookup } } : timeouts;
  return getOrCompute(dispatchers, onlyPublic, () => new EnvHttpProxyAgent(options), null);
}

/** A failure that is worth another attempt. `after` is the milliseconds to wait, or null for the usual back-off. */
class Retry extends Unreachable {
  constructor(
    message: string,
    readonly after: number | null,
  ) {
    super(message);
  }
}

/** The HTTP half of `Fetcher`, which describes its methods. It adds retries, redirects and resumed downloads. */
export class Http {
  constructor(private readonly options: HttpOptions) {}

  read(url: string, rules: HttpRequest): Promise<Buffer | null> {
    return this.exchange(url, "GET", rules, async (reply) => {
      if (!reply) return null;
      const body = await buffer(streamReplyBody(reply, url, rules.maxBytes ?? MAX_DOWNLOAD_BYTES));
      try {
        rules.check?.(body);
      } catch (error) {
        throw new Retry(messageOf(error), null);
      }
      return body;
    });
  }

  async once(url: string, { method, headers = {}, body, timeout }: SingleRequest): Promise<SingleReply> {
    const signal = AbortSignal.any([AbortSignal.timeout(timeout), this.options.signal].filter(isPresent));
    try {
      const reply = await this.follow(new URL(url), method ?? "GET", headers, { body, signal });
      return {
        status: reply.statusCode,
        url: reply.url,
        header: (name) => replyHeader(reply, name),
        body: await buffer(streamReplyBody(reply, url, MAX_SINGLE_BYTES)),
      };
    } catch (error) {
      throw error instanceof Refusal ? error : new Unreachable(`${redactedUrl(url)}: ${describeFailure(error)}`);
    }
  }

  download(url: string, path: string, known: FileVersion | null, resumption: Resumption): Promise<Download> {
    let bytesOnDisk = 0;
    const rules = {
      answersOn: [206, 416],
      // This is a getter so that each attempt asks for the bytes after those that are on disk by then.
      get headers(): Record<string, string> {
        const { validator } = resumption;
        bytesOnDisk = validator === undefined ? 0 : (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
        const rangeHeaders = validator !== undefined &&
          bytesOnDisk > 0 && { range: `bytes=${bytesOnDisk}-`, "if-range": validator };
        return { ...conditionalHeaders(known), ...rangeHeaders };
      },
    };
    return this.exchange<Download>(url, "GET", rules, async (reply) => {
      if (!reply) return { kind: "absent" };
      if (reply.statusCode === 304 && known) return { kind: "unchanged", stamp: known };
      const etag = replyHeader(reply, "etag");
      const lastModified = replyHeader(reply, "last-modified");
      const resumes =
        reply.statusCode === 206 && replyHeader(reply, "content-range")?.startsWith(`bytes ${bytesOnDisk}-`);
      if (!resumes) {
        await rm(path, { force: true });
        resumption.validator = resumeValidator(reply);
        await resumption.save?.();
        if (reply.statusCode !== 200) throw new Retry(`${redactedUrl(url)} answered HTTP ${reply.statusCode}`, 0);
      }
      const file = await open(path, "a");
      try {
        for await (const chunk of streamReplyBody(reply, url, MAX_DOWNLOAD_BYTES)) await file.appendFile(chunk);
      } finally {
        await file.close();
      }
      return { kind: "found", path, stamp: { sha256: await hashFile(path), etag, lastModified } };
    });
  }

  readStart(
    url: string,
    known: FileVersion | null,
    { bytes: wanted, maxBytes }: { bytes: number | undefined; maxBytes: number },
  ): Promise<FileStart | "absent" | "unchanged"> {
    const headers = { ...conditionalHeaders(known), ...(wanted !== undefined && { range: `bytes=0-${wanted - 1}` }) };
    return this.exchange(url, "GET", { headers, answersOn: [206] }, async (reply) => {
      if (!reply) return "absent";
      if (reply.statusCode === 304) return "unchanged";
      const bytes = await buffer(streamReplyBody(reply, url, maxBytes));
      const isWhole = reply.statusCode === 200 || bytes.length < (wanted ?? 0);
      const validators = { etag: replyHeader(reply, "etag"), lastModified: replyHeader(reply, "last-modified") };
      return { bytes, isWhole, stamp: { sha256: sha256(bytes), ...validators } };
    });
  }

  probe(url: string, known: FileVersion | null): Promise<ProbeResult> {
    return this.exchange<ProbeResult>(url, "HEAD", { headers: conditionalHeaders(known) }, (reply) => {
      if (!reply) return "absent";
      return reply.statusCode === 304 ? "unchanged" : "changed";
    });
  }

  /** Retries the request together with the reading of its body. `take` gets null for an absent file. */
  private async exchange<T>(
    url: string,
    method: "GET" | "HEAD",
    rules: HttpRequest,
    take: (reply: HttpReply | null) => Promise<T> | T,
  ): Promise<T> {
    const { attempts = 5, pauseFactor, signal } = this.options;
    for (let attempt = 1; ; attempt++) {
      let reply: HttpReply | undefined;
      try {
        reply = await this.follow(new URL(url), method, rules.headers ?? {});
        if ((rules.absentOn ?? [404]).includes(reply.statusCode)) return await take(null);
        rejectStatus(reply, url, rules);
        return await take(reply);
      } catch (error) {
        if (isPermanent(error)) throw error;
        const cause = error instanceof Retry ? error.message : `${redactedUrl(url)}: ${describeFailure(error)}`;
        const backOff = (rules.firstRetryAfter ?? 2 * SECOND) * 2 ** (attempt - 1);
        const wait = error instanceof Retry ? (error.after ?? backOff) : backOff;
        if (attempt >= attempts || wait > LONGEST_WAIT || signal?.aborted) {
          throw new Unreachable(attempt > 1 ? `${cause} (${attempt} attempts)` : cause);
        }
        await sleep(wait * pauseFactor, undefined, { signal });
      } finally {
        await reply?.body.dump().catch(() => undefined);
      }
    }
  }

  /** Sends a request and follows its redirects. Another origin gets only the conditional and range headers. */
  private follow(
    first: URL,
    method: string,
    headers: Record<string, string>,
    { body, signal = this.options.signal }: { body?: string; signal?: AbortSignal } = {},
  ): Promise<HttpReply & { url: string }> {
    const crossOriginHeaders = Object.fromEntries(
      Object.entries(headers).filter(([name]) => name.startsWith("if-") || name === "range"),
    );
    const send = (url: URL): Promise<HttpReply> => {
      this.options.permit(url);
      const sent = {
        "user-agent": "vulnlake",
        "accept-encoding": "range" in headers ? "identity" : "gzip",
        ...(url.origin === first.origin ? headers : crossOriginHeaders),
      };
      const { trustedOrigin = url.origin } = this.options;
      const dispatcher = dispatcherFor({ onlyPublic: url.origin !== trustedOrigin });
      return request(url, { method, headers: sent, body, dispatcher, signal });
    };
    return followRedirects(first, { send, mayRedirect: body === undefined, name: redactedUrl(first.href) });
  }
}

/** Whether another attempt would be of no use. */
function isPermanent(error: unknown): boolean {
  if (error instanceof Retry) return false;
  return error instanceof BadDownload || error instanceof Unreachable || codeOf(error) === "ENOSPC";
}

/** Returns the `If-Range` value with which this reply's download could be resumed, if it can be. */
function resumeValidator(reply: HttpReply): string | undefined {
  // Ranges count the bytes as they are sent, so a download that is unpacked on its way cannot be resumed.
  if (reply.statusCode !== 200 || replyHeader(reply, "content-encoding") === "gzip") return undefined;
  const etag = replyHeader(reply, "etag");
  const isStrong = etag?.startsWith('"');
  return isStrong ? etag : replyHeader(reply, "last-modified");
}

function conditionalHeaders(known: FileVersion | null): Record<string, string> {
  if (known?.etag !== undefined) return { "if-none-match": known.etag };
  return known?.lastModified === undefined ? {} : { "if-modified-since": known.lastModified };
}

function describeFailure(error: unknown): string {
  const cut = ["UND_ERR_SOCKET", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH", "Z_BUF_ERROR"].includes(codeOf(error) ?? "");
  return cut ? `the download was cut short (${messageOf(error)})` : messageOf(error);
}

/** Throws for a status that is not an answer: `Retry` when the fault may be temporary, and otherwise `Unreachable`. */
function rejectStatus(reply: HttpReply, url: string, rules: HttpRequest): void {
  const status = reply.statusCode;
  if (status === 200 || status === 304 || rules.answersOn?.includes(status)) return;
  // NVD explains a refusal in this header, and sends no body.
  const reason = replyHeader(reply, "message");
  const message = `${redactedUrl(url)} answered HTTP ${status}${reason === undefined ? "" : `: ${reason}`}`;
  const asked = requestedWait(reply);
  const throttled = status === 429 || rules.throttledOn?.includes(status) || (status === 403 && asked !== null);
  throw throttled || status === 408 || status >= 500 ? new Retry(message, asked) : new Unreachable(message);
}
