/** Tells a reader that a dataset cannot be read until it is rebuilt. */
export function outdatedMessage(dataset: string): string {
  return `Another release derived this store's ${dataset}. A worker derives it again at its next ingest, or run "vulnlake rebuild".`;
}

/** Names the missing table that the view of an outdated one reads. */
export const standInName = (dataset: string): string => `outdated ${dataset}`;

/** Returns that message if an error of DuckDB's comes from reading or copying an outdated table. */
export function outdatedMessageIn(error: string): string | undefined {
  const dataset = /^Catalog Error: Table with name "?outdated (\w+)/.exec(error)?.[1];
  if (dataset !== undefined) return outdatedMessage(dataset);
  return /^Invalid Input Error: (Another release derived .*)/.exec(error)?.[1];
}
