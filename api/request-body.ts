import type { IncomingMessage } from "node:http";
import { messageOf } from "../domain/errors.js";
import { decodeText } from "../domain/text.js";
import { ApiError, badRequest } from "./errors.js";

const MAX_BODY_BYTES = 64 * 1024;

/** The body as JSON, whatever its content type says: `curl --data` calls it a form. Undefined when it is empty. */
export async function readJsonBody(request: IncomingMessage): Promise<unknown> {
  const tooLarge = new ApiError(
    413,
    `The request body is larger than ${MAX_BODY_BYTES / 1024} KiB`,
    { code: "BODY_TOO_LARGE" },
    { Connection: "close" },
  );
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if ((bytes += chunk.length) > MAX_BODY_BYTES) throw tooLarge;
      chunks.push(chunk);
    }
    const text = decodeText(Buffer.concat(chunks));
    return text.trim() === "" ? undefined : JSON.parse(text);
  } catch (error) {
    throw error instanceof ApiError ? error : badRequest(`The request body is not valid JSON: ${messageOf(error)}`);
  }
}
