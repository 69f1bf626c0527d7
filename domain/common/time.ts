export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)(?:[T ]((?:[01]\d|2[0-3]):[0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?\s?(?:Z|UTC|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;

export function iso(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

export function isoDate(milliseconds: number): string {
  return iso(milliseconds).slice(0, 10);
}

/**
 * Reads an ISO 8601 date or date-time, and returns it as `YYYY-MM-DDTHH:MM:SS.sssZ`, which sorts as text. Returns null
 * for anything else. A time without a zone is taken as UTC, whereas `Date` would assume the machine's zone.
 */
export function instant(value: unknown): string | null {
  const match = typeof value === "string" ? TIMESTAMP.exec(value.trim()) : null;
  if (!match) return null;
  const [, date = "", clock = "00:00", seconds = "00", fraction = "", sign, hours = "0", minutes = "0"] = match;
  const written = `${date}T${clock}:${seconds}.${fraction.padEnd(3, "0").slice(0, 3)}Z`;
  if (!isCalendarDate(date)) return null;
  if (!sign) return written;
  const shifted = iso(Date.parse(written) - Number(`${sign}1`) * (Number(hours) * HOUR + Number(minutes) * MINUTE));
  return shifted.length === written.length ? shifted : null;
}

/** Returns the UTC date of anything that `instant` accepts. */
export function dateOf(value: unknown): string | null {
  return instant(value)?.slice(0, 10) ?? null;
}

function isCalendarDate(date: string): boolean {
  const month = Number(date.slice(5, 7));
  const day = Number(date.slice(8));
  if (month < 1 || month > 12 || day < 1) return false;
  // Date rolls February 30 over into March.
  return day <= 28 || new Date(date).getUTCDate() === day;
}

/** Like `instant`, but a bare date stands for the end of that UTC day. */
export function instantOrEndOfDay(value: string): string | null {
  const trimmed = value.trim();
  return instant(trimmed.length === 10 ? `${trimmed}T23:59:59.999Z` : trimmed);
}

export function latest(instants: Iterable<string | null | undefined>): string | null {
  let newest: string | null = null;
  for (const candidate of instants) if (candidate && (newest === null || candidate > newest)) newest = candidate;
  return newest;
}

export function describeDuration(milliseconds: number): string {
  if (milliseconds >= 2 * DAY) return `${Math.floor(milliseconds / DAY)} days`;
  if (milliseconds >= 2 * HOUR) return `${Math.floor(milliseconds / HOUR)} hours`;
  return `${Math.max(0, Math.floor(milliseconds / MINUTE))} min`;
}

/** Reads a number of hours, days or weeks, such as `36h`, as milliseconds. Returns null for anything else. */
export function durationOf(text: string): number | null {
  const [, count, unit] = /^(\d+)\s*([hdw])$/i.exec(text) ?? [];
  return unit === undefined ? null : Number(count) * ({ h: HOUR, d: DAY }[unit.toLowerCase()] ?? 7 * DAY);
}
