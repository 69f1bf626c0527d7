// When a finding has to be dealt with.
import { SEVERITIES, type Severity } from "../claims/severity.js";
import { badRequest } from "../common/errors.js";
import { isObject } from "../common/json.js";
import { DAY, iso } from "../common/time.js";

/** The days that a finding of each severity may stay open. */
export type Deadlines = Record<Severity, number>;

/** A finding without a severity may be any, so it gets the days of a high one. */
export const DEFAULT_DEADLINES: Deadlines = { critical: 7, high: 30, medium: 90, low: 180, unknown: 30 };

const MAX_DAYS = 3650;

/** Returns the earlier of a finding's deadline by its severity, and the date by which KEV wants it dealt with. */
export function dueAt(firstSeenAt: string, severity: Severity, kevDueAt: string | null, deadlines: Deadlines): string {
  const bySeverity = iso(Date.parse(firstSeenAt) + deadlines[severity] * DAY);
  return kevDueAt !== null && kevDueAt < bySeverity ? kevDueAt : bySeverity;
}

/** Reads the days for some severities, or throws. */
export function readDeadlines(given: unknown): Partial<Deadlines> {
  const isValid = ([severity, days]: [string, unknown]): boolean =>
    SEVERITIES.some((known) => known === severity) &&
    Number.isInteger(days) &&
    Number(days) >= 0 &&
    Number(days) <= MAX_DAYS;
  if (isObject(given) && Object.entries(given).every(isValid)) return given;
  throw badRequest(`Deadlines are whole days from 0 to ${MAX_DAYS}, each for one of ${SEVERITIES.join(", ")}`);
}
