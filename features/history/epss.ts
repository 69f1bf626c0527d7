// Reads EPSS scores as they were on a past day, from the days that were observed or backfilled.
import { LRUCache } from "lru-cache";
import type { Manifest } from "../../buckets/generations/manifest.js";
import { object, text } from "../../domain/common/json.js";
import { compareText } from "../../domain/common/lists.js";
import { DAY } from "../../domain/common/time.js";
import { filesByLabel, type LabelledSegment } from "../../warehouse/datasets/files.js";
import { type Generation, perGeneration } from "../../warehouse/generations/generation.js";
import { readCurrentRecord } from "../../warehouse/ledger/records.js";
import { Database, parquet } from "../../warehouse/sql/database.js";
import { EPSS } from "../exploitation/datasets.js";
import {
  epssBlocksQuery,
  type EpssScore,
  indexedEpssDays,
  readIndexedEpss,
  scoreInBlocks,
} from "../exploitation/epss.js";
import { isBeforeObservation } from "./archives.js";
import { UPSTREAM_EPSS } from "./datasets.js";

/** The upstream has missed some days, so the last day before such a gap stands for it. */
const MAX_GAP = 7 * DAY;

export interface EpssDay extends LabelledSegment {
  basis: "observed" | "upstream_history";
}

export interface EpssPoint extends EpssScore {
  basis: EpssDay["basis"];
  model: string | null;
  /** Set when the point before it came from another model, so that the step between them is no rise or fall. */
  modelChanged?: true;
}

function listDays(manifest: Manifest): EpssDay[] {
  const backfilled = filesByLabel(manifest, UPSTREAM_EPSS).map((file): EpssDay => ({
    ...file,
    basis: "upstream_history",
  }));
  const observed = filesByLabel(manifest, EPSS).map((file): EpssDay => ({ ...file, basis: "observed" }));
  const byDate = new Map([...backfilled, ...observed].map((day) => [day.label, day]));
  return [...byDate.values()].sort((a, b) => compareText(a.label, b.label));
}

/** Returns every stored day, oldest first. */
export const epssDays = perGeneration(({ manifest }) => listDays(manifest));

/** Returns the day whose scores stood at a time, if the store has it. */
export function epssDayAt(generation: Generation, time: string): EpssDay | null {
  const day = epssDays(generation).findLast(({ label }) => label <= time);
  if (!day) return null;
  const isRecent = Date.parse(time.slice(0, 10)) - Date.parse(day.label) <= MAX_GAP;
  const wasNewestStored = day.basis === "observed" && !isBeforeObservation(generation.manifest, "epss", time);
  return isRecent || wasNewestStored ? day : null;
}

const isIndexed = ({ manifest }: Generation, { key }: EpssDay): boolean =>
  indexedEpssDays(manifest).some((indexed) => indexed.key === key);

/** Returns the model that scored an observed day. */
export function observedModel(generation: Generation, date: string): string | null {
  return text(object(readCurrentRecord(generation, "epss", date)).model);
}

async function queryScores(generation: Generation, id: string, days: EpssDay[]) {
  if (days.length === 0) return [];
  const model = days[0]?.basis === "observed" ? "NULL" : "model";
  return generation.query<EpssScore & { model: string | null }>(
    `SELECT epss, percentile, score_date::VARCHAR AS date, ${model} AS model
     FROM ${parquet(days.map(generation.pathOf))} WHERE cve_id = $1`,
    [id],
  );
}

/** Reads a CVE's score on each of some days that has one, oldest first. */
export async function readEpssPoints(generation: Generation, id: string, days: EpssDay[]): Promise<EpssPoint[]> {
  const backfilled = days.filter(({ basis }) => basis === "upstream_history");
  const indexed = days.filter((day) => day.basis === "observed" && isIndexed(generation, day));
  const older = days.filter((day) => day.basis === "observed" && !indexed.includes(day));
  const observed = [
    ...indexed.flatMap(({ label }) => readIndexedEpss(generation, id, label) ?? []),
    ...(await queryScores(generation, id, older)),
  ];
  const archived = await queryScores(generation, id, backfilled);
  const points = [
    ...observed.map((score): EpssPoint => ({
      ...score,
      basis: "observed",
      model: observedModel(generation, score.date),
    })),
    ...archived.map((score): EpssPoint => ({ ...score, basis: "upstream_history" })),
  ].sort((a, b) => compareText(a.date, b.date));
  return points.map((point, index) =>
    index > 0 && points[index - 1]?.model !== point.model ? { ...point, modelChanged: true } : point,
  );
}

/** The scores of one day, for a scan. */
export interface ScoresOfDay extends Pick<EpssDay, "basis"> {
  date: string;
  scoreOf(id: string): number | null;
}

async function loadBlocks(generation: Generation, day: EpssDay): Promise<Map<string, string>> {
  const query = epssBlocksQuery(parquet([await generation.fetch(day)]));
  // A scan opens no tables, so the generation's own database cannot be used.
  const database = await Database.open({ threads: "1" });
  try {
    const rows = await database.rows<{ key: string; block: string }>(query);
    return new Map(rows.map(({ key, block }) => [key, block]));
  } finally {
    database.close();
  }
}

/** A day takes about 7 MB. */
const loadedDays = new LRUCache<string, Map<string, string>>({ max: 2 });

/** Loads the scores that stood at a time. Returns null if the store has no such day. */
export async function loadScoresAt(generation: Generation, time: string): Promise<ScoresOfDay | null> {
  const day = epssDayAt(generation, time);
  if (!day) return null;
  const { label: date, basis, key } = day;
  if (isIndexed(generation, day))
    return { date, basis, scoreOf: (id) => readIndexedEpss(generation, id, date)?.epss ?? null };
  const blocks = loadedDays.get(key) ?? (await loadBlocks(generation, day));
  loadedDays.set(key, blocks);
  return { date, basis, scoreOf: (id) => scoreInBlocks((block) => blocks.get(block) ?? null, id, date)?.epss ?? null };
}
