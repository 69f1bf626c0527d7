// Lists a provider's folder in a mirror. It may be laid out as the provider has it, or as "vulnlake mirror" writes it.
import { sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import type { Fetcher } from "../http/fetcher.js";
import { type Listing, listDirectory } from "./listing.js";

/** "vulnlake mirror" writes all of a provider's keys into this one file. */
export const KEYS_FILE = "openpgp/keys.asc";
export const SIDE_FILES = ["sha512", "sha256", "asc"];

const MAX_DEPTH = 8;
const NOT_A_DOCUMENT = /\/(provider-metadata|aggregator|service|[^/]*(feed|category)-tlp-[^/]*|[^/]*-feed)\.json$/i;

async function filesUnder(fetcher: Fetcher, folder: string, depth = 0): Promise<string[]> {
  const names = depth === MAX_DEPTH ? [] : await fetcher.list(folder);
  const found = await mapConcurrently(names, 4, async (name) => {
    const url = `${folder}/${encodeURIComponent(name)}`;
    return /\.(json|asc|sha\d+|txt|csv|md)$/i.test(name) ? [url] : filesUnder(fetcher, url, depth + 1);
  });
  return found.flat();
}

/** Hashes a file on disk together with its hashes and its signature, since an edit need not change any index. */
async function versionOnDisk(fetcher: Fetcher, url: string): Promise<string> {
  const urls = [url, ...SIDE_FILES.map((extension) => `${url}.${extension}`)];
  const hashes = await mapConcurrently(urls, 1, async (one) => sha256((await fetcher.read(one)) ?? ""));
  return hashes.join();
}

export async function listMirrored(fetcher: Fetcher, folder: string): Promise<Listing> {
  const indexed = await listDirectory(fetcher, folder);
  const isOnDisk = folder.startsWith("file:");
  if (indexed && !isOnDisk) return { documents: indexed, keyUrls: [`${folder}/${KEYS_FILE}`] };

  const files = await filesUnder(fetcher, folder);
  const found = files.filter((url) => /\.json$/i.test(url) && !NOT_A_DOCUMENT.test(url));
  const urls = indexed?.map(({ url }) => url) ?? found;
  const documents = await mapConcurrently(urls, 4, async (url) => ({
    url,
    version: await versionOnDisk(fetcher, url),
  }));
  return { documents, keyUrls: files.filter((url) => /\/openpgp\/[^/]+$/i.test(url)) };
}
