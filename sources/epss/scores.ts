import { cveId } from "../../domain/claims/ids.js";
import { dateOf } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";

export interface ScoreDay {
  date: string;
  model: string | null;
  scores: Map<string, { epss: number; percentile: number | null }>;
  unreadable: { line: number; text: string }[];
}

function splitCells(line: string, separator: string): string[] {
  const cells = line.split(separator);
  if (separator === "," && !/[\s"]/.test(line)) return cells;
  // A spreadsheet adds quotes and spaces. When the separator is not a comma, it may also write decimal commas.
  return cells.map((cell) => cell.replaceAll('"', "").replace(",", ".").trim());
}

function probability(cell: string | undefined): number | null {
  const value = cell === undefined || cell === "" ? NaN : Number(cell);
  return value >= 0 && value <= 1 ? value : null;
}

/**
 * Parses one day's CSV. The oldest files have no percentile, and no comment line with a date: for those, `namedDate` is
 * the date in the file's name.
 */
export function parseScores(name: string, csv: string, namedDate: string | null): ScoreDay {
  const lines = csv.split(/\r\n?|\n/);
  const headerAt = lines.findIndex((line) => /(^|[,;\t])\s*"?cve"?\s*([,;\t]|$)/i.test(line));
  const comment = lines.slice(0, Math.max(0, headerAt)).join();
  const header = (lines[headerAt] ?? "").toLowerCase();
  const separator = [";", "\t"].find((candidate) => header.includes(candidate)) ?? ",";
  const columns = splitCells(header, separator);
  const idAt = columns.indexOf("cve");
  const epssAt = columns.indexOf("epss");
  const percentileAt = columns.indexOf("percentile");
  if (idAt < 0 || epssAt < 0) throw new BadDownload(`${name} has no "cve,epss" header`);
  const date = dateOf(/score_date:\s*(\d{4}-\d\d-\d\d)/i.exec(comment)?.[1]) ?? namedDate;
  if (date === null) throw new BadDownload(`${name} does not state its score_date`);

  const day: ScoreDay = {
    date,
    model: /model_version:\s*([\w.-]+)/i.exec(comment)?.[1] ?? null,
    scores: new Map(),
    unreadable: [],
  };
  for (let at = headerAt + 1; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const cells = splitCells(line, separator);
    const id = cveId(cells[idAt]);
    const epss = probability(cells[epssAt]);
    const percentile = probability(cells[percentileAt]);
    if (id !== null && epss !== null) day.scores.set(id, { epss, percentile });
    else if (cells.some((cell) => cell !== "")) day.unreadable.push({ line: at + 1, text: line });
  }
  return day;
}
