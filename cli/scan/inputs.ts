import { createReadStream } from "node:fs";
import { BadInput, codeOf, messageOf, Refusal } from "../../domain/common/errors.js";
import { parseDocument } from "../../domain/sbom/document.js";

export const MAX_FILE_BYTES = 256 << 20;
export const MAX_COMPONENTS = 500_000;

async function readLimited(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const stream = path === "-" ? process.stdin : createReadStream(path, { highWaterMark: 1 << 22 });
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_FILE_BYTES) throw new BadInput("too_large", `It is larger than ${MAX_FILE_BYTES >> 20} MiB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function describeReadError(error: unknown): string {
  if (codeOf(error) === "ENOENT") return "There is no such file.";
  if (codeOf(error) === "EISDIR") return "It is a directory; name a JSON file.";
  return messageOf(error);
}

/** Reads a user's file, or standard input for `-`. Any problem with it is reported with the file's name. */
export async function readFileAs<T>(path: string, interpret: (bytes: Buffer) => T): Promise<T> {
  try {
    return interpret(await readLimited(path));
  } catch (error) {
    if (codeOf(error) === undefined && !(error instanceof Refusal)) throw error;
    throw new Refusal(`${path === "-" ? "standard input" : path}: ${describeReadError(error)}`);
  }
}

export const readBytes = (path: string): Promise<Buffer> => readFileAs(path, (bytes) => bytes);

/** Reads a user's JSON file. `advice` says what to give instead of another format. */
export function readInput<T>(path: string, interpret: (document: unknown) => T, advice?: string): Promise<T> {
  return readFileAs(path, (bytes) => interpret(parseDocument(bytes, advice)));
}
