import type { IncomingMessage } from "node:http";
import { badRequest, messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { ApiError } from "./errors.js";

const MAX_JSON_BYTES = 64 * 1024;

/** Reads a request's body, or throws a 413 if it exceeds `maxBytes`. `limit` words that size for the message. */
export async function readBody(request: IncomingMessage, maxBytes: number, limit: string): Promise<Buffer> {
  const tooLarge = (): ApiError => new ApiError(413, `The request body is larger than ${limit}`, { code: "TOO_LARGE" });
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw badRequest(`The request body did not arrive whole: ${messageOf(error)}`);
  }
  if (bytes <= maxBytes) return Buffer.concat(chunks);
  // The rest is thrown away, so that a client that is still sending gets to read the refusal.
  request.resume();
  throw tooLarge();
}

/**
 * Reads a small body as JSON, and returns undefined if it is empty. The content type is ignored, because `curl --data`
 * labels JSON as a form.
 */
export async function readJsonBody(request: IncomingMessage, maxBytes = MAX_JSON_BYTES): Promise<unknown> {
  const text = decodeText(await readBody(request, maxBytes, `${maxBytes / 1024} KiB`));
  try {
    return text.trim() === "" ? undefined : JSON.parse(text);
  } catch (error) {
    throw badRequest(`The request body is not valid JSON: ${messageOf(error)}`);
  }
}
