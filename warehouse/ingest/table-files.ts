// Stages the files of the tables that arrive whole, such as one day's scores.
import type { Segment } from "../../buckets/generations/manifest.js";
import { sha256 } from "../../domain/common/canonical-json.js";
import { latest } from "../../domain/common/time.js";
import { BadDownload } from "../../sources/errors.js";
import type { TableFile } from "../../sources/source.js";
import type { TableDataset } from "../datasets/dataset.js";
import type { NewFile } from "../datasets/files.js";
import type { DatasetWriter, ReportProgress } from "../datasets/writer.js";

export interface WrittenTableFile {
  file: NewFile;
  /** Tells its content from that of other files. */
  sha256: string;
}

/** Writes a table's file to the bucket. Throws for one without rows. */
export async function writeTableFile(
  writer: DatasetWriter,
  table: TableDataset,
  { name, label, rows, rowsAre }: TableFile,
  progress: ReportProgress,
): Promise<WrittenTableFile> {
  if ("csv" in rows) {
    const file = await writer.keepCsv(table, rows.csv, rows.count);
    return { file: { ...file, label }, sha256: sha256(rows.csv) };
  }
  const tableWriter = writer.table(table);
  for await (const batch of rows) {
    for (const row of batch) tableWriter.add(row as Record<string, unknown>);
    progress(tableWriter.size);
  }
  const file = await writer.flushTable(table);
  if (!file) throw new BadDownload(`${name} is empty: it holds no ${rowsAre}`);
  return { file: { ...file, label }, sha256: file.sha256 };
}

type LabelledFile = Pick<Segment, "label" | "rows">;

/** Returns how many rows a new file should about have: those of the file that it replaces, or of the date before. */
export function expectedRows(table: TableDataset, held: readonly LabelledFile[], label: string): number {
  const earlier = held.map((file) => file.label ?? "").filter((other) => other <= label);
  const comparable = table.wholeFiles === "series" ? latest(earlier) : label;
  return held.findLast((file) => file.label === comparable)?.rows ?? 0;
}

/** Whether a new file describes the present, and is not an earlier date of a series. */
export function isNewestFile(table: TableDataset, held: readonly LabelledFile[], label: string): boolean {
  return table.wholeFiles !== "series" || held.every((file) => (file.label ?? "") <= label);
}
