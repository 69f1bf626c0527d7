import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { object, text } from "../../domain/common/json.js";
import { mapConcurrently } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { dateOf, DAY, HOUR, instant, isoDate, latest } from "../../domain/common/time.js";
import { unpacked } from "../formats/gzip.js";
import type { FileVersion } from "../http/fetcher.js";
import type { PartContext, Source } from "../source.js";
import { parseScores, type ScoreDay } from "./scores.js";
import { storeDay } from "./store-day.js";

interface Job {
  /** A mirror's files, oldest first. Absent for the live upstream. */
  files?: string[];
}

interface Cursor {
  stamps: Record<string, FileVersion>;
  newestDay: string | null;
}

const CURRENT = "epss_scores-current.csv.gz";
const FILE_NAME = /^epss_scores-(\d{4}-\d\d-\d\d|current)\.csv(\.gz)?$/i;
const MAX_FILE_BYTES = 256 << 20;
const MAX_DAYS_CAUGHT_UP = 30;
const part = "scores";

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
    if (mirror === null) return [{ part, job: {} }];
    const listed = (await fetcher.list(mirror)).filter((name) => FILE_NAME.test(name)).sort();
    const names = listed.length > 0 ? listed : [CURRENT];
    const stamps = context.cursor(part)?.stamps ?? {};
    const states = await mapConcurrently(names, 4, (name) => fetcher.probe(`${mirror}/${name}`, stamps[name] ?? null));
    const files = names.filter((_, index) => states[index] !== "absent");
    if (files.length === 0) return null;
    return [states.includes("changed") ? { part, job: { files } } : { part }];
  },

  // Each day is also kept under its date, so a mirror that is updated daily gathers a history.
  async copy(folder, context) {
    const path = await folder.download(CURRENT, `${context.url("epss")}/${CURRENT}`, readDay);
    await folder.write(`epss_scores-${(await readDay(CURRENT, path)).date}.csv.gz`, await readFile(path));
  },

  async read({ files }, context) {
    const before = context.cursor?.newestDay ?? null;
    const cursor: Cursor = { stamps: {}, newestDay: before };
    let release: string | null | undefined;
    for (const name of files ?? [CURRENT]) {
      const url = `${context.mirror ?? context.url("epss")}/${name}`;
      const download = await context.fetcher.refresh(url, context.scratch(), context.cursor?.stamps[name] ?? null);
      cursor.stamps[name] = download.stamp;
      if (download.kind === "unchanged") continue;
      const day = await readDay(name, download.path);
      if (!files && before !== null) await catchUp(context, before, day.date);
      await storeDay(context.sink, name, day);
      cursor.newestDay = latest([cursor.newestDay, day.date]);
      if (cursor.newestDay === day.date) release = day.model;
    }
    return { cursor, release };
  },
};

async function readDay(name: string, path: string): Promise<ScoreDay> {
  const csv = decodeText(await buffer(unpacked(name, path, MAX_FILE_BYTES)));
  return parseScores(name, csv, dateOf(FILE_NAME.exec(name)?.[1]));
}

/** Fetches the days that were missed. The upstream itself lacks some. */
async function catchUp(context: PartContext<Cursor>, after: string, until: string): Promise<void> {
  const end = Date.parse(until);
  for (let time = Math.max(Date.parse(after) + DAY, end - MAX_DAYS_CAUGHT_UP * DAY); time < end; time += DAY) {
    const name = `epss_scores-${isoDate(time)}.csv.gz`;
    const download = await context.fetcher.download(`${context.url("epss")}/${name}`, context.scratch(), null);
    if (download.kind === "found") await storeDay(context.sink, name, await readDay(name, download.path));
  }
}
