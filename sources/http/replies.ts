// Reads the headers and the body of an HTTP reply.
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { SECOND } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import type { HttpReply } from "./redirects.js";

/** Returns a header's first value. */
export function replyHeader(reply: HttpReply, name: string): string | undefined {
  return [reply.headers[name]].flat()[0];
}

/** Returns a URL without its credentials and query, for messages, since those end up in `/sources`. */
export function redactedUrl(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Returns how many milliseconds the server asks the client to wait, or null when it does not say. */
export function requestedWait(reply: HttpReply): number | null {
  const until = requestedRetryTime(reply);
  return Number.isNaN(until) ? null : Math.max(0, until - Date.now());
}

/** Reads `Retry-After`, which is seconds or a date, or else the end of a used-up rate limit. Returns NaN for neither. */
function requestedRetryTime(reply: HttpReply): number {
  const retryAfter = replyHeader(reply, "retry-after");
  if (retryAfter !== undefined)
    return /^\d+$/.test(retryAfter) ? Date.now() + Number(retryAfter) * SECOND : Date.parse(retryAfter);
  const isUsedUp = replyHeader(reply, "x-ratelimit-remaining") === "0";
  return isUsedUp ? Number(replyHeader(reply, "x-ratelimit-reset")) * SECOND : NaN;
}

/** Yields a reply's body, unpacked if it was sent with gzip. Throws once it passes `maxBytes`. */
export async function* streamReplyBody(reply: HttpReply, url: string, maxBytes: number): AsyncGenerator<Buffer> {
  const zipped = replyHeader(reply, "content-encoding") === "gzip";
  const body: Readable = zipped ? pipeline(reply.body, createGunzip(), () => undefined) : reply.body;
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new BadDownload(`${redactedUrl(url)} is larger than the limit of ${maxBytes / 2 ** 20} MiB`);
    yield chunk;
  }
}
