// Gives a branch's commits times that never decrease. A commit's own time comes from its maker's clock, which may be wrong.
import { DAY } from "../common/time.js";

/** A commit is dated ahead if this many that follow it are all more than a day earlier. */
const WITNESSES = 5;

function isDatedAhead(times: readonly number[], index: number, now: number): boolean {
  const time = times[index] ?? 0;
  const following = times.slice(index + 1, index + 1 + WITNESSES);
  const previous = times[index - 1] ?? -Infinity;
  const isOutlier = following.length === WITNESSES && following.every((next) => previous <= next && next < time - DAY);
  return time > now + DAY || isOutlier;
}

/**
 * Returns the time from which each commit counts, oldest first. One that is dated before its parent gets the parent's
 * time. One that is dated ahead gets the next commit's, so that it does not hold back all that follow.
 */
export function orderedTimes(times: readonly number[], now: number): number[] {
  const corrected = [...times];
  for (let index = times.length - 1; index >= 0; index--) {
    if (isDatedAhead(times, index, now)) corrected[index] = corrected[index + 1] ?? now;
  }
  let newest = -Infinity;
  return corrected.map((time) => (newest = Math.max(newest, time)));
}
