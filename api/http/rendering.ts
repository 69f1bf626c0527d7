import type { Context } from "koa";
import { hash } from "node:crypto";
import { iso } from "../../domain/common/time.js";
import type { Reply } from "./reply.js";
import { jsonChunks } from "../../domain/common/json-chunks.js";
import { contentOf, isDeflated, type JsonPiece } from "../../features/cves/lookup.js";
import { compress, type DeflatedPart } from "./compression.js";

/** A serialised reply. It can be cached and sent many times, because only its `timestamp` changes. */
export interface Rendered {
  /** The body. If it has a timestamp, its last bytes are left free for that. */
  bytes: Buffer;
  hasTimestamp: boolean;
  deflated?: DeflatedPart;
  type: string;
  etag: string;
  cacheControl: string;
  headers: Record<string, string>;
}

const timestampMember = (now: number): string => `,"timestamp":"${iso(now)}"}`;
const TIMESTAMP_BYTES = timestampMember(0).length;
const MIN_COMPRESSED_BYTES = 1024;

/** Returns the pieces of a reply's body, in order. An envelope is left open, for its timestamp to close it. */
function bodyPieces(reply: Reply, success: boolean): JsonPiece[] {
  if ("chunks" in reply) return reply.chunks;
  if ("text" in reply) return [reply.text];
  if ("document" in reply)
    return [typeof reply.document === "string" ? reply.document : JSON.stringify(reply.document)];
  const members = "jsonPieces" in reply ? reply.jsonPieces : [JSON.stringify(reply.members).slice(1, -1)];
  return [`{"success":${String(success)},`, ...members];
}

/** Returns the whole envelope around some `data`, in chunks. */
export function envelopeChunks(data: object, now: number): Uint8Array[] {
  return envelopeChunksOf({ data }, now);
}

/** The same for an envelope that has more members than `data`. */
export function envelopeChunksOf(members: object, now: number): Uint8Array[] {
  return jsonChunks({ success: true, ...members, timestamp: iso(now) });
}

/** Writes text or bytes into a buffer, and returns how many bytes that took. */
function writeAt(buffer: Buffer, content: string | Uint8Array, offset: number): number {
  if (typeof content === "string") return buffer.write(content, offset);
  buffer.set(content, offset);
  return content.length;
}

/** Serialises a reply into one buffer, and computes its ETag. */
export function render(reply: Reply, cacheControl: string, success = true): Rendered {
  const hasTimestamp = "members" in reply || "jsonPieces" in reply;
  const pieces = bodyPieces(reply, success);
  let length = 0;
  for (const piece of pieces) length += Buffer.byteLength(contentOf(piece));

  const bytes = Buffer.allocUnsafe(length + (hasTimestamp ? TIMESTAMP_BYTES : 0));
  let deflated: DeflatedPart | undefined;
  let offset = 0;
  for (const piece of pieces) {
    const start = offset;
    offset += writeAt(bytes, contentOf(piece), offset);
    // The blocks are copied, so that a cached answer does not keep the whole stored value alive.
    if (isDeflated(piece)) deflated = { start, end: offset, blocks: Buffer.from(piece.deflated) };
  }

  return {
    bytes,
    hasTimestamp,
    deflated,
    type: `${"type" in reply ? reply.type : "application/json"}; charset=utf-8`,
    // The ETag is weak, because it is the same for every encoding and timestamp of an answer.
    etag: `W/"${hash("sha1", bytes.subarray(0, length), "base64url")}"`,
    cacheControl,
    headers: reply.headers ?? {},
  };
}

/**
 * Returns the body with its timestamp filled in. Pass `shared` when other requests hold the same bytes, so that the
 * timestamp is written into a copy.
 */
export function bodyWithTimestamp({ bytes, hasTimestamp }: Rendered, now: number, shared = false): Buffer {
  const body = shared && hasTimestamp ? Buffer.from(bytes) : bytes;
  if (hasTimestamp) body.write(timestampMember(now), body.length - TIMESTAMP_BYTES, "latin1");
  return body;
}

/**
 * Tells whether the client already holds the answer with this ETag. Koa's `ctx.fresh` would not do: it ignores the tag
 * when a request has `Cache-Control: no-cache`, which `fetch` sends with every tag.
 */
function clientHasCopy({ req }: Context, etag: string): boolean {
  const offered = req.headers["if-none-match"];
  return offered === "*" || (offered?.includes(etag.slice("W/".length)) ?? false);
}

function chooseEncoding(ctx: Context): string | false {
  const accepted = ctx.req.headers["accept-encoding"];
  if (accepted === undefined) return false;
  // Nearly every client sends a list that starts like this, so the header need not be parsed.
  return /^gzip(,|$)/.test(accepted) ? "gzip" : ctx.acceptsEncodings("gzip", "br", "identity");
}

/** Sends a rendered reply, compressed if the client accepts that, or a 304 if the client already has it. */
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
  if (!res.hasHeader("Vary")) res.setHeader("Vary", "Accept-Encoding, Origin");
  if (status === 200 && (ctx.method === "GET" || ctx.method === "HEAD")) {
    res.setHeader("ETag", rendered.etag);
    if (clientHasCopy(ctx, rendered.etag)) {
      ctx.status = 304;
      return;
    }
  }
  let body = bodyWithTimestamp(rendered, now, shared);
  const encoding = body.length >= MIN_COMPRESSED_BYTES && chooseEncoding(ctx);
  if (encoding === "gzip" || encoding === "br") {
    res.setHeader("Content-Encoding", encoding);
    body = await compress(body, encoding, rendered.deflated);
  }
  res.setHeader("Content-Type", rendered.type);
  ctx.status = status;
  ctx.body = body;
}
