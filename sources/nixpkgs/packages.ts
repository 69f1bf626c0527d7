// Streams a channel's packages.json, which is too large to be parsed whole.
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createBrotliDecompress } from "node:zlib";
import { messageOf } from "../../domain/common/errors.js";
import { type JsonObject, object, objects, text, texts } from "../../domain/common/json.js";
import { vendorAndProduct } from "../../domain/nixpkgs/identity/subject.js";
import type { NixPackage } from "../../domain/nixpkgs/packages.js";
import { BadDownload } from "../errors.js";
import { ArraySplitter } from "../formats/json-array.js";
import { readCheckedHead } from "../http/files.js";

export type PackageRow = Omit<NixPackage, "channels"> & { version: string; known_vulnerabilities: string[] | null };

const MAX_BYTES = 4 * 2 ** 30;
const CHUNK_BYTES = 1 << 18;

/**
 * Streams the file's JSON. A download has usually been unpacked on its way, and a copy on disk has not. Brotli has no
 * signature, so whatever does not start like JSON is taken for it.
 */
async function* readUnpacked(name: string, path: string): AsyncGenerator<Buffer> {
  const head = await readCheckedHead(name, path);
  const stored = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const isPlain = /^\ufeff?\s*\{\s*"/.test(head.toString());
  const content = isPlain
    ? stored
    : pipeline(stored, createBrotliDecompress({ chunkSize: CHUNK_BYTES }), () => undefined);
  let bytes = 0;
  try {
    for await (const chunk of content as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) throw new BadDownload(`${name} unpacks to more than 4 GiB`);
      yield chunk;
    }
  } catch (error) {
    throw error instanceof BadDownload
      ? error
      : new BadDownload(`${name} is cut short, or is neither Brotli nor JSON: ${messageOf(error)}`);
  }
}

function rowOf(attr: string, entry: JsonObject): PackageRow {
  const meta = object(entry.meta);
  const urls = (...values: unknown[]): string[] => texts(values.flat());
  const known = texts(meta.knownVulnerabilities);
  return {
    attr,
    pname: text(entry.pname) ?? attr,
    version: text(entry.version) ?? "",
    description: text(meta.description),
    homepages: urls(meta.homepage),
    links: urls(meta.changelog, meta.downloadPage),
    cpe: vendorAndProduct(text(object(meta.identifiers).cpe) ?? ""),
    maintainers: texts(objects(meta.maintainers).map(({ github, name }) => github ?? name)),
    known_vulnerabilities: known.length > 0 ? known : null,
  };
}

/** Yields the file's packages in batches. */
export async function* packageRows(name: string, path: string): AsyncGenerator<PackageRow[]> {
  const splitter = new ArraySplitter(name, "packages");
  for await (const chunk of readUnpacked(name, path)) {
    const items = splitter.push(chunk);
    const attributes = splitter.takeKeys(items.length);
    try {
      yield items.map((item, at) => rowOf(attributes[at] ?? "", object(JSON.parse(item.toString()))));
    } catch (error) {
      throw error instanceof SyntaxError
        ? new BadDownload(`${name} has a package that is not JSON: ${error.message}`)
        : error;
    }
  }
  splitter.end();
}
