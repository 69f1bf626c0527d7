// When things were observed. Observation times never decrease, so one wrong clock must not carry them into the future.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { DAY, HOUR, iso, latest } from "../../domain/common/time.js";
import type { ObservationTime } from "../../domain/cve/history.js";

/** Workers' clocks may differ by this much without one of them counting as wrong. */
const TOLERATED_SKEW = HOUR;

/** Whether the newest observation lies in the future. A clock that is behind the upstreams' own stamps cannot tell. */
function isMisdated({ observedAt, sources }: Manifest, now: number): boolean {
  const parts = Object.values(sources).flatMap((source) => Object.values(source.parts));
  const isClockBehind = (latest(parts.map(({ newestAt }) => newestAt)) ?? "") > iso(now + 2 * DAY);
  return observedAt !== null && observedAt > iso(now + TOLERATED_SKEW) && !isClockBehind;
}

/** If earlier observations are dated in the future, records that they had been made by now, and goes on from now. */
export function withClockCorrected(next: Manifest, now: number): Manifest {
  if (!isMisdated(next, now)) return next;
  const time = iso(now);
  const corrected = structuredClone(next);
  for (const part of Object.values(corrected.sources).flatMap(({ parts }) => Object.values(parts))) {
    for (const field of ["firstLoadedAt", "loadedAt", "checkedAt"] as const)
      if ((part[field] ?? "") > time) part[field] = time;
  }
  return { ...corrected, observedAt: time, misdated: [...(next.misdated ?? []), { before: next.generation, time }] };
}

/** The time to record for what a generation observes. `--now` can set it back, but never forward. */
export function observationTime(next: Manifest, asked: string, backfilled: boolean): ObservationTime {
  const now = iso(Date.now());
  const time = asked < now ? asked : now;
  return { generation: next.generation, timestamp: latest([time, next.observedAt]) ?? time, backfilled };
}

/** Gives the test of whether something had been observed by a time. */
export function observedBy(
  { misdated = [] }: Manifest,
  time: string,
): (moment: Omit<ObservationTime, "backfilled">) => boolean {
  const knownBefore = Math.max(
    0,
    ...misdated.filter((correction) => correction.time <= time).map(({ before }) => before),
  );
  return ({ generation, timestamp }) => timestamp <= time || generation < knownBefore;
}
