import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { decodeText, nonEmptyLines } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectImpostor } from "../errors.js";
import { unpacked } from "../formats/gzip.js";
import { ArraySplitter } from "../formats/json-array.js";
import type { MirrorFolder } from "../http/mirror-folder.js";
import type { PartContext, RawRecord, SourceContext } from "../source.js";
import { nvdEntry } from "./record.js";

export interface FeedMeta {
  /** Of the unpacked JSON. */
  sha256: string;
  cutAt: string | null;
}

const MAX_FEED_BYTES = 4 * 2 ** 30;

export function feedUrl(context: SourceContext, feed: string, extension: string): string {
  return `${context.mirror ?? context.url("nvd-feeds")}/nvdcve-2.0-${feed}.${extension}`;
}

/** Null when there is no such feed. */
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
  rejectImpostor(name, bytes);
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

/** The feed's content. It throws at the end unless the feed is the one that `meta` describes. */
async function* verified(name: string, path: string, meta: FeedMeta): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  for await (const chunk of unpacked(name, path, MAX_FEED_BYTES)) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") !== meta.sha256) throw new BadDownload(`${name} does not match the SHA-256 in its .meta file`);
}

export async function* feedEntries(
  context: PartContext<unknown>,
  feed: string,
  meta: FeedMeta,
): AsyncGenerator<RawRecord> {
  const name = `nvdcve-2.0-${feed}.json.gz`;
  const download = await context.fetcher.refresh(feedUrl(context, feed, "json.gz"), context.scratch(), null);
  if (download.kind !== "found") return;
  const splitter = new ArraySplitter(name, "vulnerabilities");
  let position = 0;
  for await (const chunk of verified(name, download.path, meta))
    for (const item of splitter.push(chunk)) yield nvdEntry(item, `${feed} item ${++position}`);
  splitter.end();
}

export async function copyFeed(
  folder: MirrorFolder,
  context: SourceContext,
  feed: string,
  metaBytes: Buffer | null,
): Promise<void> {
  const [name, metaName] = [`nvdcve-2.0-${feed}.json.gz`, `nvdcve-2.0-${feed}.meta`];
  if (!metaBytes) throw new BadDownload(`${metaName} is missing (HTTP 404)`);
  const meta = parseMeta(metaName, metaBytes);
  let checking: Promise<void> | undefined;
  const check = (_: string, path: string): Promise<void> =>
    (checking ??= finished(Readable.from(verified(name, path, meta)).resume()));
  const path = await folder.download(name, feedUrl(context, feed, "json.gz"), check);
  // A new .meta file can be served before its feed is.
  if (!(await folder.read(metaName))?.equals(metaBytes)) await check(name, path);
  await folder.write(metaName, metaBytes);
}
