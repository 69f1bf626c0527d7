// Reads the S3 listing of the bucket of NixOS releases.
import { messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";
import { type Fetcher, shortUrlName } from "../http/fetcher.js";

export interface Release {
  name: string;
  /** The abbreviated commit hash. */
  revision: string;
  publishedAt: string | null;
}

interface Listing {
  /** The names of the folders, one for each series or release. */
  folders: string[];
  /** When each file was last modified, by name. A release has a file of its folder's name, which dates it. */
  fileTimes: Map<string, string | null>;
}

interface ListingPage extends Listing {
  /** The continuation token, if another page follows. */
  next: string | null;
}

/** Fetches every page of a listing. A mirror's file has no further pages, so it must be complete. */
export async function fetchListing(fetcher: Fetcher, url: string): Promise<Listing> {
  const name = shortUrlName(url);
  const listing: Listing = { folders: [], fileTimes: new Map() };
  let token: string | null = "";
  while (token !== null) {
    const bytes = await fetcher.require(token === "" ? url : `${url}&continuation-token=${encodeURIComponent(token)}`);
    const page = await parseListingPage(name, bytes);
    listing.folders.push(...page.folders);
    for (const [file, time] of page.fileTimes) listing.fileTimes.set(file, time);
    if (page.next !== null && (!url.includes("?") || page.next === token))
      throw new BadDownload(`${name} is cut short: it is only one page of the listing`);
    token = page.next;
  }
  return listing;
}

async function parseListingPage(name: string, bytes: Buffer): Promise<ListingPage> {
  rejectEmptyOrHtml(name, bytes);
  const { SaxesParser } = await import("saxes");
  const parser = new SaxesParser({ xmlns: false, position: false });
  const page: ListingPage = { folders: [], fileTimes: new Map(), next: null };
  const path: string[] = [];
  let file = "";
  parser.on("opentag", (tag) => {
    if (path.length === 0 && tag.name !== "ListBucketResult") throw new Error(`it is a ${tag.name}`);
    path.push(tag.name);
  });
  parser.on("closetag", () => path.pop());
  parser.on("text", (value) => {
    const element = path.slice(1).join("/");
    if (element === "CommonPrefixes/Prefix") page.folders.push(lastSegment(value));
    if (element === "Contents/Key") file = lastSegment(value);
    if (element === "Contents/LastModified") page.fileTimes.set(file, instant(value));
    if (element === "NextContinuationToken") page.next = value;
  });
  try {
    parser.write(decodeText(bytes)).close();
  } catch (error) {
    throw new BadDownload(`${name} is cut short or is not a bucket listing: ${messageOf(error)}`);
  }
  return page;
}

function lastSegment(key: string): string {
  return key.replace(/\/$/, "").split("/").at(-1) ?? "";
}

/**
 * Returns a series' releases, oldest first. They are sorted by the commit count in their names, since as text .590
 * would follow .1183. Betas are left out, because they are not releases of the series yet.
 */
export function releasesIn({ folders, fileTimes }: Listing): Release[] {
  const numbered = [...new Set(folders)].flatMap((name) => {
    const [, count, revision] = /^nixos-\d\d\.\d\d\.(\d+)\.([\da-f]{7,40})$/.exec(name) ?? [];
    if (revision === undefined) return [];
    return [{ count: Number(count), release: { name, revision, publishedAt: fileTimes.get(name) ?? null } }];
  });
  return numbered.sort((a, b) => a.count - b.count).map(({ release }) => release);
}
