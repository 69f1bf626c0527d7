// Decides the times at which things are recorded as observed. These times never decrease, so without a correction one
// worker with a wrong clock would move all later observations into the future.
import type { Manifest } from "../../buckets/generations/manifest.js";
import { DAY, HOUR, iso, latest } from "../../domain/common/time.js";
import type { ObservationTime } from "../../domain/cve/history.js";

/** Workers' clocks may differ by this much without one of them counting as wrong. */
const TOLERATED_SKEW = HOUR;

/**
 * Tells whether the newest observation is dated in the future. If the upstreams' own dates are well ahead of `now`
 * too, it is this machine's clock that is wrong, and the answer is no.
 */
function isMisdated({ observedAt, sources }: Manifest, now: number): boolean {
  const parts = Object.values(sources).flatMap((source) => Object.values(source.parts));
  const isClockBehind = (latest(parts.map(({ newestAt }) => newestAt)) ?? "") > iso(now + 2 * DAY);
  return observedAt !== null && observedAt > iso(now + TOLERATED_SKEW) && !isClockBehind;
}

/** If earlier observations are dated in the future, records that they were made by `now`, and continues from there. */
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

/** Returns the time of a generation's observations. `--now` can set it back as far as the last one, but not ahead. */
export function observationTime(next: Manifest, asked: string, backfilled: boolean): ObservationTime {
  const now = iso(Date.now());
  const time = asked < now ? asked : now;
  return { generation: next.generation, timestamp: latest([time, next.observedAt]) ?? time, backfilled };
}

/** Returns a function that tells whether an observation had been made by `time`, allowing for clock corrections. */
export function observedBy(
  { misdated = [] }: Manifest,
  time: string,
): (observation: Omit<ObservationTime, "backfilled">) => boolean {
  const corrections = misdated.filter((correction) => correction.time <= time);
  // Generations below this one had been observed by `time`, whatever their timestamps say.
  const knownBefore = Math.max(0, ...corrections.map(({ before }) => before));
  return ({ generation, timestamp }) => timestamp <= time || generation < knownBefore;
}
