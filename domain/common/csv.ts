/** A spreadsheet runs text that starts like a formula, so such text gets a leading apostrophe. Numbers stay numbers. */
export function csvLine(cells: readonly unknown[]): string {
  const fields = cells.map((cell) => {
    if (cell === null) return "";
    if (typeof cell === "number" || typeof cell === "boolean") return String(cell);
    const value = typeof cell === "string" ? cell : JSON.stringify(cell);
    // Always quoted, since some spreadsheets also split at semicolons.
    return `"${(/^([\t\r]|\s*[=+\-@＝＋－＠])/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
  });
  return `${fields.join()}\r\n`;
}
