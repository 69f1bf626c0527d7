import { cveIdsIn } from "../../domain/claims/ids.js";
import { counted } from "../../domain/common/text.js";
import { DAY, iso } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import type { RecordSink } from "../source.js";
import type { ScoreDay } from "./scores.js";

/** More bad lines than this mean another format, not a stray record. */
const MAX_UNREADABLE_LINES = 1000;

/** Throws for a day that is empty, is dated in the future or has too many unreadable lines. */
export function checkDay(name: string, { date, scores, unreadable }: ScoreDay): void {
  if (scores.size === 0) throw new BadDownload(`${name} is empty: it holds no scores`);
  if (date > iso(Date.now() + DAY)) throw new BadDownload(`${name} is dated ${date}, which is in the future`);
  if (unreadable.length > MAX_UNREADABLE_LINES) {
    throw new BadDownload(
      `${name} has ${counted(unreadable.length, "line")} that cannot be read, from line ${unreadable[0]?.line ?? 0} on`,
    );
  }
}

/** Stores one day's scores as a file of the `epss` table, and quarantines the lines that could not be read. */
export async function storeDay(sink: RecordSink, name: string, day: ScoreDay): Promise<void> {
  checkDay(name, day);
  const { date, model, scores, unreadable } = day;
  for (const { line, text } of unreadable) {
    const subject = cveIdsIn(text)[0] ?? `line ${line}`;
    sink.quarantine(`${date} ${subject}`, Buffer.from(text), "it is not cve,epss,percentile");
  }
  const lines = [...scores].map(([id, { epss, percentile }]) => `${id},${date},${epss},${percentile ?? ""}\n`);
  await sink.tableFile({
    name,
    table: "epss",
    label: date,
    rowsAre: "scores",
    rows: { csv: Buffer.from(lines.sort().join("")), count: scores.size },
    hasUnreadableRows: unreadable.length > 0,
    record: ({ rows, sha256 }) => ({ date, model, scores: rows, sha256 }),
  });
}
