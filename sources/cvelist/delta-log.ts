import { cveId } from "../../domain/claims/ids.js";
import { isObject, objects } from "../../domain/common/json.js";
import { instant, latest } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";

export type CveChange = [id: string, dateUpdated: string | null];

/** One run of the CVE List's publisher: the ids that it changed, each with the `dateUpdated` that it then had. */
export interface DeltaRun {
  fetchTime: string;
  changes: CveChange[];
}

/** Parses `deltaLog.json`, or `delta.json`, which is a single run. Returns the runs, oldest first. */
export function parseDeltaLog(name: string, bytes: Buffer): DeltaRun[] {
  const log = parseJsonFile(name, bytes);
  const runs = (Array.isArray(log) ? log : [log]).map((run: unknown): DeltaRun => {
    const fetchTime = isObject(run) ? instant(run.fetchTime) : null;
    if (!isObject(run) || fetchTime === null) throw new BadDownload(`${name} has an entry without a fetchTime`);
    const changes = [...objects(run.new), ...objects(run.updated)].flatMap((change): CveChange[] => {
      const id = cveId(change.cveId);
      return id === null ? [] : [[id, instant(change.dateUpdated)]];
    });
    return { fetchTime, changes };
  });
  return runs.sort((a, b) => Date.parse(a.fetchTime) - Date.parse(b.fetchTime));
}

/** Returns the ids that the runs after `since` changed, each with its latest `dateUpdated`. */
export function changedAfter(runs: readonly DeltaRun[], since: string): Map<string, string | null> {
  const changed = new Map<string, string | null>();
  for (const { fetchTime, changes } of runs) {
    if (fetchTime <= since) continue;
    for (const [id, dateUpdated] of changes) changed.set(id, latest([changed.get(id), dateUpdated]));
  }
  return changed;
}
