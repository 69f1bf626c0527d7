import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { shortUrlName } from "../http/fetcher.js";
import type { PartContext } from "../source.js";

export interface ZipCursor {
  /** The version of `all.zip` that was last read. */
  stamp?: FileVersion;
}

/** Reads an ecosystem's zip as a full copy, unless it is unchanged. Returns the zip's version. */
export async function readZip(
  url: string,
  context: PartContext<ZipCursor>,
  cutAt: string | null,
  listedIds?: () => Iterable<string>,
): Promise<FileVersion> {
  const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamp ?? null);
  const name = shortUrlName(url);
  if (download.kind === "found")
    await ZipArchive.with(name, download.path, (zip) => context.sink.copy(name, zip.records(), cutAt, listedIds));
  return download.stamp;
}
