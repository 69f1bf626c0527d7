import { statSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { pipeline as chain, type Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { codeOf, messageOf, Refusal } from "../../domain/common/errors.js";
import { MINUTE, SECOND } from "../../domain/common/time.js";
import { BadDownload, Unreachable } from "../errors.js";
import type { Download, FileVersion, Resumption } from "./fetcher.js";
import { hashOfFile } from "./files.js";
import { followRedirects, type HttpReply } from "./redirects.js";

export interface HttpOptions {
  /** Throws for an address that must not be asked. */
  permit(url: URL): void;
  pauseFactor: number;
  signal?: AbortSignal;
  attempts?: number;
}

export interface HttpRequest {
  /** Sent to the first host only, never to one that it redirects to. */
  headers?: Record<string, string>;
  /** Statuses that mean "no such file": 404 unless given. */
  absentOn?: number[];
  /** Error statuses whose body is an answer. */
  answersOn?: number[];
  /** Statuses that this upstream uses for "slow down", besides 429. */
  throttledOn?: number[];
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
  /** Where its redirects led. */
  url: string;
  header: (name: string) => string | undefined;
  body: Buffer;
}

const MAX_SINGLE_BYTES = 32 << 20;
const MAX_DOWNLOAD_BYTES = 16 * 2 ** 30;
const LONGEST_WAIT = 5 * MINUTE;

// Honours HTTPS_PROXY and NO_PROXY. Its timeouts turn a stalled transfer into a retry.
let dispatcher: Dispatcher | undefined;

class Retry extends Unreachable {
  constructor(
    message: string,
    readonly after: number | null,
  ) {
    super(message);
  }
}

export class Http {
  constructor(private readonly options: HttpOptions) {}

  read(url: string, how: HttpRequest): Promise<Buffer | null> {
    return this.exchange(url, "GET", how, async (reply) => {
      if (!reply) return null;
      const body = await buffer(bodyOf(reply, url, how.maxBytes ?? MAX_DOWNLOAD_BYTES));
      try {
        how.check?.(body);
      } catch (error) {
        throw new Retry(messageOf(error), null);
      }
      return body;
    });
  }

  async once(url: string, { method, headers = {}, body, timeout }: SingleRequest): Promise<SingleReply> {
    const signal = AbortSignal.any([
      AbortSignal.timeout(timeout),
      ...(this.options.signal ? [this.options.signal] : []),
    ]);
    try {
      const reply = await this.follow(new URL(url), method ?? "GET", headers, { body, signal });
      return {
        status: reply.statusCode,
        url: reply.url,
        header: (name) => header(reply, name),
        body: await buffer(bodyOf(reply, url, MAX_SINGLE_BYTES)),
      };
    } catch (error) {
      throw error instanceof Refusal ? error : new Unreachable(`${shown(url)}: ${describe(error)}`);
    }
  }

  download(url: string, path: string, known: FileVersion | null, resumption: Resumption): Promise<Download> {
    let held = 0;
    const how = {
      answersOn: [206, 416],
      // Worked out anew for each attempt.
      get headers(): Record<string, string> {
        const { validator } = resumption;
        held = validator === undefined ? 0 : (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
        const rest = validator !== undefined && held > 0 && { range: `bytes=${held}-`, "if-range": validator };
        return { ...conditions(known), ...rest };
      },
    };
    return this.exchange<Download>(url, "GET", how, async (reply) => {
      if (!reply) return { kind: "absent" };
      if (reply.statusCode === 304 && known) return { kind: "unchanged", stamp: known };
      const [etag, lastModified] = [header(reply, "etag"), header(reply, "last-modified")];
      const goesOn = reply.statusCode === 206 && header(reply, "content-range")?.startsWith(`bytes ${held}-`) === true;
      if (!goesOn) {
        await rm(path, { force: true });
        // Ranges count the bytes as they are sent, so a download that is unpacked on its way cannot go on.
        const exact = reply.statusCode === 200 && header(reply, "content-encoding") !== "gzip";
        resumption.validator = !exact ? undefined : etag?.startsWith('"') ? etag : lastModified;
        await resumption.save?.();
        if (reply.statusCode !== 200) throw new Retry(`${shown(url)} answered HTTP ${reply.statusCode}`, 0);
      }
      const file = await open(path, "a");
      try {
        for await (const chunk of bodyOf(reply, url, MAX_DOWNLOAD_BYTES)) await file.appendFile(chunk);
      } finally {
        await file.close();
      }
      return { kind: "found", path, stamp: { sha256: await hashOfFile(path), etag, lastModified } };
    });
  }

  probe(url: string, known: FileVersion | null): Promise<"absent" | "unchanged" | "changed"> {
    return this.exchange(url, "HEAD", { headers: conditions(known) }, (reply) =>
      Promise.resolve(!reply ? "absent" : reply.statusCode === 304 ? "unchanged" : "changed"),
    );
  }

  /** Retries the request together with the reading of its body. `take` gets null for an absent file. */
  private async exchange<T>(
    url: string,
    method: "GET" | "HEAD",
    how: HttpRequest,
    take: (reply: HttpReply | null) => Promise<T>,
  ): Promise<T> {
    const { attempts = 5, pauseFactor, signal } = this.options;
    for (let attempt = 1; ; attempt++) {
      let reply: HttpReply | undefined;
      try {
        reply = await this.follow(new URL(url), method, how.headers ?? {});
        if ((how.absentOn ?? [404]).includes(reply.statusCode)) return await take(null);
        rejectStatus(reply, url, how);
        return await take(reply);
      } catch (error) {
        const final = error instanceof BadDownload || (error instanceof Unreachable && !(error instanceof Retry));
        if (final || codeOf(error) === "ENOSPC") throw error;
        const cause = error instanceof Retry ? error.message : `${shown(url)}: ${describe(error)}`;
        const wait =
          (error instanceof Retry ? error.after : null) ?? (how.firstRetryAfter ?? 2 * SECOND) * 2 ** (attempt - 1);
        if (attempt >= attempts || wait > LONGEST_WAIT || signal?.aborted) {
          throw new Unreachable(attempt > 1 ? `${cause} (${attempt} attempts)` : cause);
        }
        await sleep(wait * pauseFactor, undefined, { signal });
      } finally {
        await reply?.body.dump().catch(() => undefined);
      }
    }
  }

  private follow(
    first: URL,
    method: string,
    headers: Record<string, string>,
    { body, signal = this.options.signal }: { body?: string; signal?: AbortSignal } = {},
  ): Promise<HttpReply & { url: string }> {
    dispatcher ??= new EnvHttpProxyAgent({
      connectTimeout: 15 * SECOND,
      headersTimeout: 2 * MINUTE,
      bodyTimeout: MINUTE,
    });
    const portable = Object.fromEntries(
      Object.entries(headers).filter(([name]) => name.startsWith("if-") || name === "range"),
    );
    const send = (url: URL): Promise<HttpReply> => {
      this.options.permit(url);
      const sent = {
        "user-agent": "vulnlake",
        "accept-encoding": "range" in headers ? "identity" : "gzip",
        ...(url.origin === first.origin ? headers : portable),
      };
      return request(url, { method, headers: sent, body, dispatcher, signal });
    };
    return followRedirects(first, { send, mayRedirect: body === undefined, name: shown(first.href) });
  }
}

function header(reply: HttpReply, name: string): string | undefined {
  return [reply.headers[name]].flat()[0];
}

function conditions(known: FileVersion | null): Record<string, string> {
  if (known?.etag !== undefined) return { "if-none-match": known.etag };
  return known?.lastModified === undefined ? {} : { "if-modified-since": known.lastModified };
}

/** Without credentials or query, since the text ends up in `/sources`. */
function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

function describe(error: unknown): string {
  const cut = ["UND_ERR_SOCKET", "UND_ERR_RES_CONTENT_LENGTH_MISMATCH", "Z_BUF_ERROR"].includes(codeOf(error) ?? "");
  return cut ? `the download was cut short (${messageOf(error)})` : messageOf(error);
}

function rejectStatus(reply: HttpReply, url: string, how: HttpRequest): void {
  const status = reply.statusCode;
  if (status === 200 || status === 304 || how.answersOn?.includes(status)) return;
  // NVD explains a refusal in this header, and sends no body.
  const reason = header(reply, "message");
  const message = `${shown(url)} answered HTTP ${status}${reason === undefined ? "" : `: ${reason}`}`;
  const asked = requestedWait(reply);
  const throttled = status === 429 || how.throttledOn?.includes(status) || (status === 403 && asked !== null);
  throw throttled || status === 408 || status >= 500 ? new Retry(message, asked) : new Unreachable(message);
}

function requestedWait(reply: HttpReply): number | null {
  const retryAfter = header(reply, "retry-after");
  const reset =
    header(reply, "x-ratelimit-remaining") === "0" ? Number(header(reply, "x-ratelimit-reset")) * SECOND : NaN;
  const until =
    retryAfter === undefined
      ? reset
      : /^\d+$/.test(retryAfter)
        ? Date.now() + Number(retryAfter) * SECOND
        : Date.parse(retryAfter);
  return Number.isNaN(until) ? null : Math.max(0, until - Date.now());
}

async function* bodyOf(reply: HttpReply, url: string, maxBytes: number): AsyncGenerator<Buffer> {
  const zipped = header(reply, "content-encoding") === "gzip";
  const body: Readable = zipped ? chain(reply.body, createGunzip(), () => undefined) : reply.body;
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new BadDownload(`${shown(url)} is larger than the limit of ${maxBytes / 2 ** 20} MiB`);
    yield chunk;
  }
}
