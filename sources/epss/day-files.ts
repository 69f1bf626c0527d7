// The names and the content of the daily files.
import { buffer } from "node:stream/consumers";
import { decodeText } from "../../domain/common/text.js";
import { dateOf } from "../../domain/common/time.js";
import { readGzipFile } from "../formats/gzip.js";
import { parseScores, type ScoreDay } from "./scores.js";

export const FIRST_DAY = "2021-04-14";
export const FILE_NAME = /^epss_scores-(\d{4}-\d\d-\d\d|current)\.csv(\.gz)?$/i;
const MAX_FILE_BYTES = 256 << 20;

export const fileNameOf = (date: string): string => `epss_scores-${date}.csv.gz`;

export const dateInName = (name: string): string | null => dateOf(FILE_NAME.exec(name)?.[1]);

export async function readDayFile(name: string, path: string): Promise<ScoreDay> {
  const csv = decodeText(await buffer(readGzipFile(name, path, MAX_FILE_BYTES)));
  return parseScores(name, csv, dateInName(name));
}
