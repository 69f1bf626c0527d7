import { readFile, writeFile } from "node:fs/promises";
import { object, text } from "../../domain/common/json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { DAY, HOUR, instant, isoDate, latest } from "../../domain/common/time.js";
import type { FileVersion } from "../http/download.js";
import type { PartContext, Source } from "../source.js";
import { FILE_NAME, fileNameOf, readDayFile } from "./day-files.js";
import { storeDay } from "./store-day.js";
import { failureOf, Unreachable } from "../errors.js";

interface Job {
  /** The names of a mirror's files, oldest first. It is absent for the live upstream. */
  files?: string[];
}

interface Cursor {
  stamps: Record<string, FileVersion>;
  newestDay: string | null;
  /** The earlier days that are still to be fetched. */
  missedDays?: string[];
}

const CURRENT = "epss_scores-current.csv.gz";
const MAX_DAYS_CAUGHT_UP = 30;
const PART = "scores";

export const epss: Source<Job, Cursor> = {
  name: "epss",
  parserVersion: 1,
  claims: { scoreDay: (record) => text(object(record).date) ?? "" },
  about: {
    title: "Exploit Prediction Scoring System",
    homepage: "https://www.first.org/epss",
    licence: "Free to use, with credit",
    credit: "EPSS scores by FIRST (https://www.first.org/epss).",
  },
  // One file a day, at no fixed hour. Asking again costs one conditional request.
  every: 3 * HOUR,
  tolerance: { staleAfter: 2 * DAY, silentAfter: 4 * DAY },

  // The record is a day's summary. Its scores are kept as a Parquet file.
  identify(record) {
    const id = text(object(record).date) ?? "";
    return { id, record, modifiedAt: instant(id), warnings: [] };
  },

  async plan(context) {
    const { fetcher, mirror } = context;
    if (mirror === null) return [{ part: PART, job: {} }];
    const listed = (await fetcher.list(mirror)).filter((name) => FILE_NAME.test(name)).sort();
    const names = listed.length > 0 ? listed : [CURRENT];
    const stamps = context.cursor(PART)?.stamps ?? {};
    const states = await mapConcurrently(names, 4, (name) => fetcher.probe(`${mirror}/${name}`, stamps[name] ?? null));
    const files = names.filter((_, index) => states[index] !== "absent");
    if (files.length === 0) return null;
    return [states.includes("changed") ? { part: PART, job: { files } } : { part: PART }];
  },

  // Each day is also kept under its date, so a mirror that is updated daily gathers a history.
  async copy(folder, context) {
    const path = await folder.download(CURRENT, `${context.url("epss")}/${CURRENT}`, readDayFile);
    const { date } = await readDayFile(CURRENT, path);
    const bytes = await readFile(path);
    await folder.write(fileNameOf(date), bytes);
  },

  async read({ files }, context) {
    const lastStoredDay = context.cursor?.newestDay ?? null;
    const cursor: Cursor = { stamps: {}, newestDay: lastStoredDay };
    let release: string | null | undefined;
    for (const name of files ?? [CURRENT]) {
      const url = `${context.mirror ?? context.url("epss")}/${name}`;
      const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamps[name] ?? null);
      cursor.stamps[name] = download.stamp;
      if (download.kind === "unchanged") continue;
      const day = await readDayFile(name, download.path);

      await storeDay(context.sink, name, day);
      cursor.newestDay = latest([cursor.newestDay, day.date]);
      if (cursor.newestDay === day.date) release = day.model;
    }
    if (files || lastStoredDay === null || cursor.newestDay === null) return { cursor, release };

    // The newest day is stored first, so that no fault in an earlier one can hold it up.
    const missed = daysBetween(lastStoredDay, cursor.newestDay);
    const { missedDays, failure } = await catchUp(
      context,
      [...(context.cursor?.missedDays ?? []), ...missed],
      cursor.newestDay,
    );
    return { cursor: { ...cursor, missedDays }, release, failure };
  },
};

/** Returns the dates between two others, both excluded. */
function daysBetween(after: string, until: string): string[] {
  const days: string[] = [];
  for (let time = Date.parse(after) + DAY; time < Date.parse(until); time += DAY) days.push(isoDate(time));
  return days;
}

/** Fetches and stores one day, unless the upstream does not have it. */
async function fetchDay(context: PartContext<Cursor>, date: string): Promise<void> {
  const name = fileNameOf(date);
  // The files are in a bucket that answers 403 for a name that it lacks.
  const bytes = await context.fetcher.read(`${context.url("epss")}/${name}`, { absentOn: [403, 404] });
  if (!bytes) return;
  const path = context.scratch();
  await writeFile(path, bytes);
  await storeDay(context.sink, name, await readDayFile(name, path));
}

/** Fetches the recent days among `dates`. Returns those that could not be asked for, and skips a damaged one for good. */
async function catchUp(
  context: PartContext<Cursor>,
  dates: string[],
  newestDay: string,
): Promise<{ missedDays?: string[]; failure?: string }> {
  const earliest = isoDate(Date.parse(newestDay) - MAX_DAYS_CAUGHT_UP * DAY);
  const wanted = dates.filter((date) => date >= earliest);
  let failure: string | undefined;
  const missedDays: string[] = [];
  for (const date of wanted) {
    try {
      await fetchDay(context, date);
    } catch (error) {
      const message = failureOf(error);
      // A day that was missed before is a gap in the past, and must not make today's scores look behind.
      if (!context.cursor?.missedDays?.includes(date)) failure = message;
      if (error instanceof Unreachable) missedDays.push(date);
    }
  }
  return { missedDays: missedDays.length > 0 ? missedDays : undefined, failure };
}
