// A page of the release bucket's S3 listing.
import { messageOf } from "../../domain/common/errors.js";
import { decodeText } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectImpostor } from "../errors.js";

export interface Release {
  name: string;
  /** Abbreviated. */
  revision: string;
  publishedAt: string | null;
}

export async function readListing(
  name: string,
  bytes: Buffer,
): Promise<{ folders: string[]; pages: Map<string, string | null>; next: string | null }> {
  rejectImpostor(name, bytes);
  const { SaxesParser } = await import("saxes");
  const parser = new SaxesParser({ xmlns: false, position: false });
  const listing = { folders: [] as string[], pages: new Map<string, string | null>(), next: null as string | null };
  const path: string[] = [];
  let key = "";
  parser.on("opentag", (tag) => {
    if (path.push(tag.name) === 1 && tag.name !== "ListBucketResult") throw new Error(`it is a ${tag.name}`);
  });
  parser.on("closetag", () => path.pop());
  parser.on("text", (value) => {
    const [where, last = ""] = [path.slice(1).join("/"), value.replace(/\/$/, "").split("/").at(-1)];
    if (where === "CommonPrefixes/Prefix") listing.folders.push(last);
    if (where === "Contents/Key") key = last;
    if (where === "Contents/LastModified") listing.pages.set(key, instant(value));
    if (where === "NextContinuationToken") listing.next = value;
  });
  try {
    parser.write(decodeText(bytes)).close();
  } catch (error) {
    throw new BadDownload(`${name} is cut short or is not a bucket listing: ${messageOf(error)}`);
  }
  return listing;
}

/** Oldest first, by commit count: as text, .590 would follow .1183. Betas are not releases of the series yet. */
export function releasesIn(folders: readonly string[], pages: ReadonlyMap<string, string | null>): Release[] {
  const numbered = [...new Set(folders)].flatMap((name) => {
    const [, count, revision] = /^nixos-\d\d\.\d\d\.(\d+)\.([\da-f]{7,40})$/.exec(name) ?? [];
    return revision === undefined
      ? []
      : [{ count: Number(count), release: { name, revision, publishedAt: pages.get(name) ?? null } }];
  });
  return numbered.sort((a, b) => a.count - b.count).map(({ release }) => release);
}
