import { nameOf, type Stamp } from "../fetch/fetcher.js";
import { ZipArchive } from "../formats/zip.js";
import type { Outcome, ReadContext } from "../source.js";

export interface BaselineJob {
  url: string;
  /** Absent for a mirror's copy. */
  cutAt?: string;
}

export interface BaselineCursor {
  stamp?: Stamp;
  cutAt?: string;
}

/** The archive also holds `delta.json` and `deltaLog.json`. */
export function isRecordName(name: string): boolean {
  return /^CVE-/i.test(name);
}

export async function readBaseline(
  { url, cutAt }: BaselineJob,
  context: ReadContext<BaselineCursor>,
): Promise<Outcome<BaselineCursor>> {
  // Each day's baseline has its own address, so the last one's validators say nothing about it.
  const known = cutAt === undefined ? (context.cursor?.stamp ?? null) : null;
  const download = await context.fetcher.refresh(url, context.scratch(), known);
  const name = nameOf(url);
  const take = (archive: ZipArchive): Promise<void> =>
    context.intake.copy(name, archive.records(isRecordName), cutAt ?? null);
  if (download.kind === "found") {
    await ZipArchive.with(name, download.path, async (outer) => {
      // A release asset is a zip that holds the zip.
      const inner = outer.members.find(({ path }) => /(^|\/)cves\.zip$/i.test(path));
      if (!inner) return take(outer);
      const path = context.scratch();
      await outer.extract(inner, path);
      return ZipArchive.with(name, path, take);
    });
  }
  return { cursor: { stamp: download.stamp, cutAt } };
}
