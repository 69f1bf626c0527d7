/** Tells a reader that a dataset cannot be read until it is rebuilt. */
export function outdatedMessage(dataset: string): string {
  return `Another release derived this store's ${dataset}. A worker derives it again at its next ingest, or run "vulnlake rebuild".`;
}

/** Finds that message in an error of DuckDB's, where the view of an outdated table raises it. */
export function outdatedMessageIn(error: string): string | undefined {
  return /^Invalid Input Error: (Another release derived .*)/.exec(error)?.[1];
}
