import type { IncomingMessage } from "node:http";
import { badRequest, messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { ApiError } from "./errors.js";
import { SECOND } from "../../domain/common/time.js";
import type { Reservation } from "./memory-budget.js";

const MAX_JSON_BYTES = 64 * 1024;

/** A transfer that makes no progress for this long is ended, so that it cannot keep its memory. */
export const STALLED_AFTER = 30 * SECOND;

export interface BodyLimits {
  maxBytes: number;
  /** Words `maxBytes` for the message. */
  limit: string;
  memory?: Reservation;
}

/** Reads a request's body. Throws a 413 if it is too large, and a 503 if other requests have used up the memory. */
export async function readBody(request: IncomingMessage, { maxBytes, limit, memory }: BodyLimits): Promise<Buffer> {
  const admit = (bytes: number): void => {
    if (bytes > maxBytes) throw new ApiError(413, `The request body is larger than ${limit}`, { code: "TOO_LARGE" });
    memory?.growTo(bytes);
  };
  admit(Number(request.headers["content-length"] ?? 0));

  const chunks: Buffer[] = [];
  let bytes = 0;
  const stalled = setTimeout(() => request.destroy(new Error("it stalled")), STALLED_AFTER);
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      stalled.refresh();
      bytes += chunk.length;
      admit(bytes);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (!(error instanceof ApiError)) throw badRequest(`The request body did not arrive whole: ${messageOf(error)}`);
    // The rest is thrown away, so that a client that is still sending gets to read the refusal.
    request.resume();
    throw error;
  } finally {
    clearTimeout(stalled);
  }
}

/**
 * Reads a small body as JSON, and returns undefined if it is empty. The content type is ignored, because `curl --data`
 * labels JSON as a form.
 */
export async function readJsonBody(request: IncomingMessage, maxBytes = MAX_JSON_BYTES): Promise<unknown> {
  const text = decodeText(await readBody(request, { maxBytes, limit: `${maxBytes / 1024} KiB` }));
  try {
    return text.trim() === "" ? undefined : JSON.parse(text);
  } catch (error) {
    throw badRequest(`The request body is not valid JSON: ${messageOf(error)}`);
  }
}

export async function parseForm(body: Uint8Array, contentType: string): Promise<FormData> {
  try {
    return await new Response(new Uint8Array(body), { headers: { "content-type": contentType } }).formData();
  } catch {
    throw badRequest("The form did not arrive whole.");
  }
}
