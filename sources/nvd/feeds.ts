import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { decodeText, nonEmptyLines } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { readGzipFile } from "../formats/gzip.js";
import { ArraySplitter } from "../formats/json-array.js";
import type { MirrorFolder } from "../http/mirror-folder.js";
import type { PartContext, RawRecord, SourceContext } from "../source.js";
import { nvdEntry } from "./record.js";

export interface FeedMeta {
  /** The hash of the unpacked JSON. */
  sha256: string;
  cutAt: string | null;
}

const MAX_FEED_BYTES = 4 * 2 ** 30;

export function feedUrl(context: SourceContext, feed: string, extension: string): string {
  return `${context.mirror ?? context.url("nvd-feeds")}/nvdcve-2.0-${feed}.${extension}`;
}

/**
 * Reads a feed's .meta file. Returns null when there is no such feed, and throws when a mirror has the feed without its
 * .meta file.
 */
export async function readMeta(context: SourceContext, feed: string): Promise<FeedMeta | null> {
  const name = `nvdcve-2.0-${feed}.meta`;
  const bytes = await context.fetcher.read(feedUrl(context, feed, "meta"));
  if (!bytes) {
    const orphan =
      context.mirror !== null && (await context.fetcher.probe(feedUrl(context, feed, "json.gz"), null)) !== "absent";
    if (orphan) throw new BadDownload(`${name} is missing, so its feed cannot be verified`);
    return null;
  }
  return parseMeta(name, bytes);
}

function parseMeta(name: string, bytes: Buffer): FeedMeta {
  rejectEmptyOrHtml(name, bytes);
  const lines = nonEmptyLines(decodeText(bytes));
  const field = (key: string): string | undefined =>
    lines
      .find((line) => line.toLowerCase().startsWith(`${key}:`))
      ?.slice(key.length + 1)
      .trim();
  const sha256 = field("sha256")?.toLowerCase() ?? "";
  if (!/^[0-9a-f]{64}$/.test(sha256)) throw new BadDownload(`${name} is cut short or damaged: it has no sha256 line`);
  return { sha256, cutAt: instant(field("lastmodifieddate")) };
}

/** Streams a feed's content, and throws at the end unless it is the feed that `meta` describes. */
async function* readVerifiedFeed(name: string, path: string, meta: FeedMeta): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  for await (const chunk of readGzipFile(name, path, MAX_FEED_BYTES)) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") !== meta.sha256) throw new BadDownload(`${name} does not match the SHA-256 in its .meta file`);
}

/** Downloads a feed and yields its records. The feed's hash is verified only after the last one. */
export async function* fetchFeedEntries(
  context: PartContext<unknown>,
  feed: string,
  meta: FeedMeta,
): AsyncGenerator<RawRecord> {
  const name = `nvdcve-2.0-${feed}.json.gz`;
  const download = await context.fetcher.refresh(feedUrl(context, feed, "json.gz"), context.scratch(), null);
  if (download.kind !== "found") return;
  const splitter = new ArraySplitter(name, "vulnerabilities");
  let position = 0;
  for await (const chunk of readVerifiedFeed(name, download.path, meta))
    for (const item of splitter.push(chunk)) {
      position++;
      yield nvdEntry(item, `${feed} item ${position}`);
    }
  splitter.end();
}

/** Copies a feed and its .meta file into a mirror. The .meta file is written only once the feed matches it. */
export async function copyFeed(
  folder: MirrorFolder,
  context: SourceContext,
  feed: string,
  metaBytes: Buffer | null,
): Promise<void> {
  const name = `nvdcve-2.0-${feed}.json.gz`;
  const metaName = `nvdcve-2.0-${feed}.meta`;
  if (!metaBytes) throw new BadDownload(`${metaName} is missing (HTTP 404)`);
  const meta = parseMeta(metaName, metaBytes);
  let verification: Promise<void> | undefined;
  const verifyOnce = (_: string, path: string): Promise<void> => {
    verification ??= finished(Readable.from(readVerifiedFeed(name, path, meta)).resume());
    return verification;
  };
  const path = await folder.download(name, feedUrl(context, feed, "json.gz"), verifyOnce);
  // A new .meta file can be served before its feed is, so even an unchanged feed is verified against it.
  const previousMeta = await folder.read(metaName);
  if (!previousMeta?.equals(metaBytes)) await verifyOnce(name, path);
  await folder.write(metaName, metaBytes);
}
