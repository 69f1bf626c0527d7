import { printable } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";

const ERASE_LINE = "\r\x1b[K";
/** Where lines cannot be rewritten, progress is this far apart. */
const LOGGED_PROGRESS_EVERY = 5 * SECOND;

let showing = false;
let loggedAt = Date.now() - LOGGED_PROGRESS_EVERY + SECOND;

export function progress(line: string): void {
  if (process.stderr.isTTY) {
    process.stderr.write(ERASE_LINE + printable(line).slice(0, Math.max(20, process.stderr.columns - 1)));
    showing = true;
  } else if (Date.now() - loggedAt >= LOGGED_PROGRESS_EVERY) {
    loggedAt = Date.now();
    note(line);
  }
}

export function clearProgress(): void {
  if (showing) process.stderr.write(ERASE_LINE);
  showing = false;
}

/** The answer, on standard output. Each line is made safe for a terminal. */
export function say(...lines: string[]): void {
  clearProgress();
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function sayJson(value: unknown): void {
  clearProgress();
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** A remark beside the answer, on standard error. */
export function note(line: string): void {
  clearProgress();
  process.stderr.write(`${printable(line)}\n`);
}

/** Columns of numbers are aligned to the right. */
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

export function terminalWidth(): number {
  return process.stdout.isTTY ? Math.min(140, Math.max(50, process.stdout.columns - 1)) : 110;
}

export function wrapped(prose: string, width: number): string[] {
  return (
    printable(prose)
      .trim()
      .match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S{1,${width}}`, "gu")) ?? []
  );
}
