// Lays out tables of plain text.
import { printable } from "./text.js";

/** Lays out a table as lines. Columns of numbers are aligned to the right, and null is shown as a dash. */
export function table(
  headings: string[],
  rows: (string | number | null)[][],
  show: (value: number) => string = (value) => value.toLocaleString("en-US"),
): string[] {
  const cells = [headings, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? show(cell) : printable(cell ?? "-"))),
  );
  const widths = headings.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const numeric = headings.map((_, column) => rows.some((row) => typeof row[column] === "number"));
  const pad = (cell: string, column: number): string =>
    numeric[column] ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return cells.map((row) => row.map(pad).join("  ").trimEnd());
}
