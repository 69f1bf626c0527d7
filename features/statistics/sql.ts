// The pieces of SQL that the statistics share.
import { SEVERITIES } from "../../domain/claims/severity.js";

/** Counts the rows that meet a condition. The count is a DOUBLE, so that it arrives as a number and not a bigint. */
export const countWhere = (condition = "true"): string => `(count(*) FILTER (${condition}))::DOUBLE`;

/** Makes a struct with one count for each named condition. */
export function countEach(conditions: Record<string, string>): string {
  const members = Object.entries(conditions).map(([name, condition]) => `'${name}': ${countWhere(condition)}`);
  return `{${members.join(", ")}}`;
}

/** Makes a struct with one count for each of a column's values. */
export function countByValue(column: string, values: readonly string[]): string {
  return countEach(Object.fromEntries(values.map((value) => [value, `${column} = '${value}'`])));
}

export const SEVERITY_COUNTS = countByValue("severity", SEVERITIES);

/** Selects the CVEs that describe a flaw: not those that are rejected, withdrawn, reserved or awaiting ingest. */
export const IS_VALID_CVE = "availability IN ('published', 'partial')";
