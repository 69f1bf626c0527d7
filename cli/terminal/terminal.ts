import { printable } from "../../domain/common/text.js";
import { SECOND } from "../../domain/common/time.js";
import { jsonChunks } from "../../domain/common/json-chunks.js";

const ERASE_LINE = "\r\x1b[K";
/** When standard error is not a terminal, lines of progress are written at most this often. */
const LOGGED_PROGRESS_EVERY = 5 * SECOND;

let isProgressShown = false;
let loggedAt = Date.now() - LOGGED_PROGRESS_EVERY + SECOND;

/** Shows a line of progress on standard error. On a terminal, it replaces the one before. */
export function progress(line: string): void {
  if (process.stderr.isTTY) {
    process.stderr.write(ERASE_LINE + printable(line).slice(0, Math.max(20, process.stderr.columns - 1)));
    isProgressShown = true;
  } else if (Date.now() - loggedAt >= LOGGED_PROGRESS_EVERY) {
    loggedAt = Date.now();
    note(line);
  }
}

export function clearProgress(): void {
  if (isProgressShown) process.stderr.write(ERASE_LINE);
  isProgressShown = false;
}

/** Writes a command's answer to standard output. Each line is made safe for a terminal. */
export function say(...lines: string[]): void {
  clearProgress();
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function sayJson(value: unknown): void {
  clearProgress();
  for (const chunk of jsonChunks(value, 2)) process.stdout.write(chunk);
  process.stdout.write("\n");
}

/** Writes a remark that is not part of the answer to standard error. */
export function note(line: string): void {
  clearProgress();
  process.stderr.write(`${printable(line)}\n`);
}

export function terminalWidth(): number {
  return process.stdout.isTTY ? Math.min(140, Math.max(50, process.stdout.columns - 1)) : 110;
}

/** Breaks text into lines of at most `width` characters, at spaces where it can. */
export function wrapped(prose: string, width: number): string[] {
  return (
    printable(prose)
      .trim()
      .match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S{1,${width}}`, "gu")) ?? []
  );
}
