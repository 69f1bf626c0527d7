// Sends an answer that is too large to join into one buffer.
import { pipeline, Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { createGzip } from "node:zlib";
import type { Context } from "koa";
import { totalLength } from "../../domain/common/json-chunks.js";
import type { ChunkedReply, Reply } from "./reply.js";
import { STALLED_AFTER } from "./request-body.js";

const MAX_JOINED_BYTES = 1 << 20;

export function isForStreaming(reply: Reply): reply is ChunkedReply {
  return "chunks" in reply && totalLength(reply.chunks) > MAX_JOINED_BYTES;
}

/** Yields the chunks, and lets other requests in between. A fast client would otherwise keep the thread to itself. */
async function* takingTurns(chunks: Uint8Array[]): AsyncGenerator<Uint8Array> {
  for (const chunk of chunks) {
    yield chunk;
    await setImmediate();
  }
}

/** Sends a reply as fast as the client takes it, compressed if the client accepts gzip. */
export function stream(ctx: Context, { chunks, type, status = 200, headers = {} }: ChunkedReply): void {
  ctx.status = status;
  ctx.set({ ...headers, "Cache-Control": "no-store", Vary: "Accept-Encoding, Origin" });
  ctx.set("Content-Type", `${type}; charset=utf-8`);
  const { res } = ctx;
  res.setTimeout(STALLED_AFTER, () => res.destroy());

  const body = Readable.from(takingTurns(chunks), { objectMode: false });
  const compresses = ctx.get("accept-encoding") !== "" && ctx.acceptsEncodings("gzip", "identity") === "gzip";
  if (compresses) {
    ctx.set("Content-Encoding", "gzip");
    ctx.body = pipeline(body, createGzip({ level: 1, chunkSize: 64 << 10 }), () => undefined);
  } else {
    ctx.body = body;
    ctx.length = totalLength(chunks);
  }
}
