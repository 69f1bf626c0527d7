import type { Context } from "koa";
import { hash } from "node:crypto";
import { promisify } from "node:util";
import { brotliCompress, constants, gzip } from "node:zlib";
import { iso } from "../../domain/common/time.js";
import type { Reply } from "./reply.js";

/** An answer up to its `timestamp`, which alone differs between two sendings. */
export interface Rendered {
  /** For an envelope, its end is room for the timestamp. */
  bytes: Buffer;
  stamped: boolean;
  type: string;
  etag: string;
  cacheControl: string;
  headers: Record<string, string>;
}

const stampOf = (now: number): string => `,"timestamp":"${iso(now)}"}`;
const STAMP_BYTES = stampOf(0).length;
const WORTH_COMPRESSING = 1024;

const [gzipped, brotlied] = [promisify(gzip), promisify(brotliCompress)];

export function render(reply: Reply, cacheControl: string, success = true): Rendered {
  const stamped = !("document" in reply || "text" in reply);
  const pieces =
    "text" in reply
      ? [reply.text]
      : "document" in reply
        ? [typeof reply.document === "string" ? reply.document : JSON.stringify(reply.document)]
        : [
            `{"success":${String(success)},`,
            ...("spliced" in reply ? reply.spliced : [JSON.stringify(reply.members).slice(1, -1)]),
          ];
  let length = 0;
  for (const piece of pieces) length += typeof piece === "string" ? Buffer.byteLength(piece) : piece.length;
  const bytes = Buffer.allocUnsafe(length + (stamped ? STAMP_BYTES : 0));
  let at = 0;
  for (const piece of pieces) at += typeof piece === "string" ? bytes.write(piece, at) : piece.copy(bytes, at);
  // Weak, since it stands for every encoding and timestamp of the same answer.
  return {
    bytes,
    stamped,
    type: `${"type" in reply ? reply.type : "application/json"}; charset=utf-8`,
    etag: `W/"${hash("sha1", bytes.subarray(0, length), "base64url")}"`,
    cacheControl,
    headers: reply.headers ?? {},
  };
}

/** `shared` says that others hold the same bytes, so the timestamp goes into a copy. */
export function bodyOfReply({ bytes, stamped }: Rendered, now: number, shared = false): Buffer {
  const body = shared && stamped ? Buffer.from(bytes) : bytes;
  if (stamped) body.write(stampOf(now), body.length - STAMP_BYTES, "latin1");
  return body;
}

export async function send(
  ctx: Context,
  status: number,
  rendered: Rendered,
  now: number,
  shared = false,
): Promise<void> {
  const { res } = ctx;
  for (const [name, value] of Object.entries(rendered.headers)) res.setHeader(name, value);
  res.setHeader("Cache-Control", rendered.cacheControl);
  res.setHeader("Vary", "Accept-Encoding, Origin");
  if (status === 200 && ctx.method !== "POST") {
    res.setHeader("ETag", rendered.etag);
    // Not `ctx.fresh`, which ignores the tag after `Cache-Control: no-cache`, and `fetch` sends that with every tag.
    const offered = ctx.req.headers["if-none-match"];
    if (offered === "*" || offered?.includes(rendered.etag.slice(2))) {
      ctx.status = 304;
      return;
    }
  }
  let body = bodyOfReply(rendered, now, shared);
  const negotiable = body.length >= WORTH_COMPRESSING && ctx.req.headers["accept-encoding"] !== undefined;
  const encoding = negotiable && ctx.acceptsEncodings("gzip", "br", "identity");
  if (encoding === "gzip" || encoding === "br") {
    res.setHeader("Content-Encoding", encoding);
    body = await (encoding === "gzip"
      ? gzipped(body, { level: 4 })
      : brotlied(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 3 } }));
  }
  res.setHeader("Content-Type", rendered.type);
  ctx.status = status;
  ctx.body = body;
}
