/** Matches text that a spreadsheet would run as a formula. */
const FORMULA_START = /^([\t\r]|\s*[=+\-@＝＋－＠])/;

/** Matches the control characters other than tabs and line ends. A terminal would act on them. */
const TERMINAL_CONTROLS = /(?![\t\r\n])\p{Cc}/gu;

function csvField(cell: unknown): string {
  if (cell === null) return "";
  if (typeof cell === "number" || typeof cell === "boolean") return String(cell);
  const value = (typeof cell === "string" ? cell : JSON.stringify(cell)).replace(TERMINAL_CONTROLS, "\ufffd");
  const safe = FORMULA_START.test(value) ? `'${value}` : value;
  // Text is always quoted, because some spreadsheets also split at semicolons.
  return `"${safe.replaceAll('"', '""')}"`;
}

/** Writes one line of CSV. Text that starts like a formula gets a leading apostrophe, and numbers stay numbers. */
export function csvLine(cells: readonly unknown[]): string {
  return `${cells.map(csvField).join()}\r\n`;
}
