// A distribution's record lists every build in its range, and a kernel's lists are most of its bytes. Such a list says
// nothing that the range does not, so it need not be stored for matching.
import type { AffectedEntry } from "../../claims/claims.js";
import { sha256 } from "../../common/canonical-json.js";
import type { Scheme } from "../versions/scheme.js";
import { type Bound, Installed } from "./bounds.js";
import { testContainment } from "./containment.js";
import { parsedRangesOf } from "./intervals.js";

/** A list's lowest and highest versions, or null if one of its versions cannot be ordered. */
type Extremes = [lowest: string, highest: string] | null;

function findExtremes(versions: readonly string[], scheme: Scheme): Extremes {
  const parsed = versions.map((text) => ({ text, key: new Installed(text).keyIn(scheme) }));
  if (parsed.some(({ key }) => key === null)) return null;
  const lowest = parsed.reduce((best, one) => (scheme.compare(one.key, best.key) < 0 ? one : best));
  const highest = parsed.reduce((best, one) => (scheme.compare(one.key, best.key) > 0 ? one : best));
  return [lowest.text, highest.text];
}

// Thousands of records repeat each list, so the extremes are remembered by the list's hash.
const MAX_REMEMBERED = 50_000;
const remembered = new Map<string, Extremes>();

function extremesOf(versions: readonly string[], scheme: Scheme): Extremes {
  const key = sha256(`${scheme.name}\n${versions.join("\n")}`);
  const known = remembered.get(key);
  if (known !== undefined) return known;
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  const extremes = findExtremes(versions, scheme);
  remembered.set(key, extremes);
  return extremes;
}

/** Whether one of an entry's intervals is sure to contain every version that the entry lists. */
export function isListCovered(entry: Pick<AffectedEntry, "ranges" | "versions">, scheme: Scheme | undefined): boolean {
  // Where bounds have rules of their own, a version between two that are inside may still be outside.
  if (entry.versions.length === 0 || !scheme || scheme.compareToBound || scheme.ordersAnyText) return false;
  return parsedRangesOf(entry, scheme).some((range) => {
    if (range.kind === "every_version") return true;
    if (range.kind !== "intervals" || range.scheme !== scheme || range.limits.length > 0) return false;
    const extremes = extremesOf(entry.versions, scheme);
    return range.intervals.some((interval) => {
      const hasOrderedBounds = Object.values(interval).every((bound: Bound | null) => bound?.key !== null);
      return (
        hasOrderedBounds &&
        extremes?.every((text) => testContainment(interval, new Installed(text), scheme) === "inside")
      );
    });
  });
}
