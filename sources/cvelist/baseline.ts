import { ZipArchive } from "../formats/zip.js";
import type { FileVersion } from "../http/download.js";
import { shortUrlName } from "../http/fetcher.js";
import type { PartContext, PartOutcome } from "../source.js";

export interface BaselineJob {
  url: string;
  /** The time whose state the baseline holds. It is absent for a mirror's copy. */
  cutAt?: string;
}

export interface BaselineCursor {
  stamp?: FileVersion;
  cutAt?: string;
}

/** Tells records from the archive's other files, such as `delta.json` and `deltaLog.json`. */
export function isRecordName(name: string): boolean {
  return /^CVE-/i.test(name);
}

/** Reads the archive of all records as a full copy, unless it is unchanged. */
export async function readBaseline(
  { url, cutAt }: BaselineJob,
  context: PartContext<BaselineCursor>,
): Promise<PartOutcome<BaselineCursor>> {
  // Each day's baseline has its own address, so the last one's validators say nothing about it.
  const known = cutAt === undefined ? (context.cursor?.stamp ?? null) : null;
  const download = await context.fetcher.refresh(url, context.scratch(), known);
  const name = shortUrlName(url);
  const copyRecords = (archive: ZipArchive): Promise<void> =>
    context.sink.copy(name, archive.records(isRecordName), cutAt ?? null);
  if (download.kind === "found") {
    await ZipArchive.with(name, download.path, async (outer) => {
      // A release asset is a zip that holds the zip.
      const inner = outer.find(/(^|\/)cves\.zip$/i);
      if (!inner) return copyRecords(outer);
      const path = context.scratch();
      await outer.extract(inner, path);
      return ZipArchive.with(name, path, copyRecords);
    });
  }
  return { cursor: { stamp: download.stamp, cutAt } };
}
