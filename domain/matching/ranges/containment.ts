// Step 2 of the range judge (judge.ts): tests whether an interval contains a version.
import type { Scheme } from "../versions/scheme.js";
import { type Bound, compareToBound, type Installed } from "./bounds.js";
import type { Interval } from "./intervals.js";

/** Where a version lies, or else the bound that it could not be ordered against. */
export type Containment = "inside" | "outside" | { unorderedBound: Bound };

/**
 * Tests a version against both bounds of an interval. It is inside only if it passes both. It is outside as soon as
 * one bound excludes it, even if it cannot be ordered against the other.
 */
export function testContainment(interval: Interval, installed: Installed, scheme: Scheme): Containment {
  const byStart = testStart(interval, installed, scheme);
  if (byStart === "outside") return "outside";
  const byEnd = testEnd(interval, installed, scheme);
  if (byEnd === "outside") return "outside";
  return byStart === "inside" ? byEnd : byStart;
}

/** Tests a version against an interval's start, which is itself inside. */
function testStart({ introduced }: Interval, installed: Installed, scheme: Scheme): Containment {
  if (!introduced) return "inside";
  const order = compareToBound(installed, introduced, scheme);
  if (order === null) return { unorderedBound: introduced };
  return order >= 0 ? "inside" : "outside";
}

/** Tests a version against an interval's end, which is itself inside only if it is `lastAffected`. */
function testEnd({ fixed, below, lastAffected }: Interval, installed: Installed, scheme: Scheme): Containment {
  const end = fixed ?? below ?? lastAffected;
  if (!end) return "inside";
  const order = compareToBound(installed, end, scheme);
  if (order === null) return { unorderedBound: end };
  const isInside = lastAffected ? order <= 0 : order < 0;
  return isInside ? "inside" : "outside";
}

/**
 * Tells whether a range has `limit` events and the version is at or above all of them, which puts it outside the
 * range. A limit that cannot be ordered against the version excludes nothing.
 */
export function isPastEveryLimit(limits: readonly Bound[], installed: Installed, scheme: Scheme): boolean {
  for (const limit of limits) {
    const order = compareToBound(installed, limit, scheme);
    if (order === null || order < 0) return false;
  }
  return limits.length > 0;
}
