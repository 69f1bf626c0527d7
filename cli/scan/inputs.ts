import { createReadStream } from "node:fs";
import { BadInput, codeOf, messageOf, Refusal } from "../../domain/common/errors.js";
import { parseDocument } from "../../domain/sbom/document.js";

export const MAX_FILE_BYTES = 256 << 20;
export const MAX_COMPONENTS = 500_000;

async function readLimited(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (path === "-"
    ? process.stdin
    : createReadStream(path, { highWaterMark: 1 << 22 })) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_FILE_BYTES)
      throw new BadInput("too_large", `It is larger than ${MAX_FILE_BYTES >> 20} MiB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Reads a user's JSON file, or `-` for standard input. Whatever is wrong with it is told with its name. */
export async function readInput<T>(path: string, interpret: (document: unknown) => T, advice?: string): Promise<T> {
  try {
    return interpret(parseDocument(await readLimited(path), advice));
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined && !(error instanceof Refusal)) throw error;
    const why =
      code === "ENOENT"
        ? "There is no such file."
        : code === "EISDIR"
          ? "It is a directory; name a JSON file."
          : messageOf(error);
    throw new Refusal(`${path === "-" ? "standard input" : path}: ${why}`);
  }
}
