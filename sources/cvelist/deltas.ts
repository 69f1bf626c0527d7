import { readFile } from "node:fs/promises";
import { sha256 } from "../../domain/common/canonical-json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, iso, latest, MINUTE } from "../../domain/common/time.js";
import { rejectImpostor } from "../errors.js";
import { ZipArchive } from "../formats/zip.js";
import { type Fetcher, type FileVersion, shortUrlName } from "../http/fetcher.js";
import type { PartContext, PartOutcome, SourceContext } from "../source.js";
import { isRecordName } from "./baseline.js";
import { changedAfter, type DeltaRun, parseDeltaLog } from "./delta-log.js";
import { cvePath } from "./record.js";
import type { Asset } from "./releases.js";

export interface DeltaJob {
  since: string;
  /** Spares one request per record after a baseline. */
  archive: Asset | null;
}

export interface DeltaCursor {
  stamp?: FileVersion;
  /** Every run up to this one is in. */
  fetchTime?: string;
  /** Named by the log but not served yet: the file host's cache lags the log by minutes. */
  pending?: [id: string, dateUpdated: string | null][];
}

/** An archive is made from the last run before its hour, which can be some minutes old. */
export const OVERLAP = 30 * MINUTE;
const PARALLEL_REQUESTS = 8;
const MAX_PENDING = 1000;

export function deltaLogUrl(context: SourceContext): string {
  return `${context.url("cvelist")}/cves/deltaLog.json`;
}

export async function readDeltas(
  { since, archive }: DeltaJob,
  context: PartContext<DeltaCursor>,
): Promise<PartOutcome<DeltaCursor>> {
  const { fetcher, sink, cursor } = context;
  let from = since;
  if (archive) {
    const download = await fetcher.refresh(archive.url, context.scratch(), null);
    if (download.kind === "found") {
      await ZipArchive.with(shortUrlName(archive.url), download.path, (zip) => {
        for (const entry of zip.records(isRecordName)) sink.update(entry);
      });
    }
    from = iso(Date.parse(archive.cutAt) - OVERLAP);
  }
  const log = await fetcher.refresh(deltaLogUrl(context), context.scratch(), null);
  const runs = log.kind === "found" ? parseDeltaLog("deltaLog.json", await readFile(log.path)) : [];
  const wanted = new Map([...(cursor?.pending ?? []), ...changedAfter(runs, from)]);
  const pending: NonNullable<DeltaCursor["pending"]> = [];
  await mapConcurrently([...wanted], PARALLEL_REQUESTS, async ([id, dateUpdated]) => {
    const bytes = await fetcher.read(`${context.url("cvelist")}/${cvePath(id)}`, {
      check: (body) => rejectImpostor(`${id}.json`, body),
    });
    const stored = bytes && sink.update({ name: id, bytes: () => bytes });
    if (!bytes) sink.announce(id);
    const lags = !stored || (dateUpdated !== null && (stored.modifiedAt ?? "") < dateUpdated);
    // After two days a baseline has settled it.
    if (lags && dateUpdated !== null && context.now - Date.parse(dateUpdated) < 2 * DAY)
      pending.push([id, dateUpdated]);
  });
  const fetchTime = latest([since, runs.at(-1)?.fetchTime]) ?? since;
  return { cursor: { stamp: log.stamp, fetchTime, pending: pending.sort().slice(-MAX_PENDING) } };
}

/** A mirror holds no single records, so all that its delta files can say is that an id exists. */
export async function mirrorAnnouncements(
  fetcher: Fetcher,
  folder: string,
): Promise<{ ids: string[]; stamp: FileVersion } | null> {
  const runs: DeltaRun[] = [];
  for (const name of ["deltaLog.json", "delta.json"]) {
    const bytes = await fetcher.read(`${folder}/${name}`);
    if (bytes) runs.push(...parseDeltaLog(name, bytes));
  }
  const ids = [...changedAfter(runs, "").keys()];
  return runs.length === 0 ? null : { ids, stamp: { sha256: sha256(ids.join()) } };
}
