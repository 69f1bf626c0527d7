// Plans and stores the EPSS days from before the store's first one, from the upstream or from a folder of its files.
import { readdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { messageOf, Refusal } from "../../../domain/common/errors.js";
import { compareText, mapConcurrently } from "../../../domain/common/lists.js";
import { DAY, isoDate } from "../../../domain/common/time.js";
import type { ArchiveRequest } from "../../../domain/history/request.js";
import { dateInName, fileNameOf, FIRST_DAY, readDayFile } from "../../../sources/epss/day-files.js";
import { checkDay } from "../../../sources/epss/store-day.js";
import { BadDownload } from "../../../sources/errors.js";
import { isRemote } from "../../../sources/git/repository.js";
import { Fetcher } from "../../../sources/http/fetcher.js";
import { filesByLabel, type NewFile } from "../../../warehouse/datasets/files.js";
import { DatasetWriter } from "../../../warehouse/datasets/writer.js";
import { EPSS } from "../../exploitation/datasets.js";
import type { JobContext } from "../../job-context.js";
import { firstObservedAt, storedArchives } from "../archives.js";
import { UPSTREAM_EPSS } from "../datasets.js";
import { type ArchivePlan, PROBLEMS_NAMED, type StepResult, stepResults } from "./step.js";

const DAYS_PER_STEP = 20;

interface DayFile {
  date: string;
  url: string;
}

export interface DaysStep {
  kind: "days";
  days: DayFile[];
}

async function daysInFolder(folder: string): Promise<DayFile[]> {
  const paths = await readdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new Refusal(`${folder} is not a folder that the worker can read: ${messageOf(error)}`);
  });
  const days = paths.sort().flatMap((path) => {
    const date = dateInName(basename(path));
    return date === null ? [] : [{ date, url: pathToFileURL(join(folder, path)).href }];
  });
  if (days.length === 0) throw new Refusal(`${folder} has no file with a name like ${fileNameOf("2024-01-13")}.`);
  return [...new Map(days.map((day) => [day.date, day])).values()].sort((a, b) => compareText(a.date, b.date));
}

function daysAtUrl(url: string): DayFile[] {
  const count = Math.floor((Date.now() - Date.parse(FIRST_DAY)) / DAY) + 1;
  const dates = Array.from({ length: count }, (_, index) => isoDate(Date.parse(FIRST_DAY) + index * DAY));
  return dates.map((date) => ({ date, url: `${url}/${fileNameOf(date)}` }));
}

/** Returns the days that were asked for, that lie before the store's first observation, and that it lacks. */
export async function missingDays(manifest: Manifest, { location, since }: ArchiveRequest): Promise<DayFile[]> {
  const offered = isRemote(location) ? daysAtUrl(location) : await daysInFolder(location);
  const stored = new Set(
    [EPSS, UPSTREAM_EPSS].flatMap((table) => filesByLabel(manifest, table)).map(({ label }) => label),
  );
  const first = since?.slice(0, 10) ?? "";
  const end = firstObservedAt(manifest, "epss")?.slice(0, 10) ?? isoDate(Date.now() + DAY);
  return offered.filter(({ date }) => date >= first && date < end && !stored.has(date));
}

export async function planDays(
  { store }: JobContext,
  manifest: Manifest,
  request: ArchiveRequest,
): Promise<ArchivePlan> {
  // The newest days come first, since they are the most asked for.
  const days = (await missingDays(manifest, request)).reverse();
  const steps = Array.from({ length: Math.ceil(days.length / DAYS_PER_STEP) }, (_, index): DaysStep => {
    return { kind: "days", days: days.slice(index * DAYS_PER_STEP, (index + 1) * DAYS_PER_STEP) };
  });
  const staged = await mapConcurrently(steps, 4, (step) => store.keepJson(step, STAGING));
  return { name: "daily files", from: null, through: null, notes: [], steps: staged };
}

/** Stores one day. Returns null if the upstream has no file for it, and throws `BadDownload` for a broken one. */
async function storeDay(fetcher: Fetcher, writer: DatasetWriter, { date, url }: DayFile) {
  // The files are in a bucket that answers 403 for a name that it lacks.
  const bytes = await fetcher.read(url, { absentOn: [403, 404] });
  if (!bytes) return null;
  const name = basename(url);
  const path = writer.scratch();
  await writeFile(path, bytes);
  const day = await readDayFile(name, path);
  checkDay(name, day);
  if (day.date !== date) throw new BadDownload(`${name} holds the scores of ${day.date}`);
  const lines = [...day.scores].map(
    ([id, { epss, percentile }]) => `${id},${date},${epss},${percentile ?? ""},${day.model ?? ""}\n`,
  );
  const file = await writer.keepCsv(UPSTREAM_EPSS, Buffer.from(lines.join("")), lines.length);
  return { file: { ...file, label: date }, unreadable: day.unreadable.length };
}

export async function readDays(context: JobContext, manifest: Manifest, { days }: DaysStep): Promise<StepResult> {
  const { store, access, signal, progress } = context;
  const fetcher = new Fetcher({ offline: false, mirror: null, pauseFactor: access.pauseFactor, signal });
  const files: NewFile[] = [];
  const problems: string[] = [];
  const counts = { read: 0, stored: 0, skipped: 0 };
  for (const [index, day] of days.entries()) {
    progress(index + 1);
    try {
      const stored = await DatasetWriter.with(store, { layer: 0 }, (writer) => storeDay(fetcher, writer, day));
      if (!stored) continue;
      files.push(stored.file);
      counts.read++;
      counts.stored += stored.file.rows;
      counts.skipped += stored.unreadable;
    } catch (error) {
      if (!(error instanceof BadDownload)) throw error;
      counts.skipped++;
      problems.push(error.message);
    }
  }
  const results = stepResults(manifest, storedArchives(manifest), files);
  return { counts, problems: problems.slice(0, PROBLEMS_NAMED), results };
}
