// A project that keeps several branches fixes a flaw in each. Records often write that as ranges which overlap, such
// as "below 22.1.5" and "below 23.0.7", although 22.1.5 is not meant to be affected.
import { holds, type Span, without } from "./spans.js";

function numbersOf(version: string): string[] {
  return /^v?(\d{1,9}(?:\.\d{1,9}(?!\d))*)/.exec(version)?.[1]?.split(".") ?? [];
}

/** The first version after those that start with some numbers: 22.2 for 22.1. */
function afterPrefix(numbers: readonly string[]): string {
  return [...numbers.slice(0, -1), Number(numbers.at(-1)) + 1].join(".");
}

/**
 * The versions that a fix clears within a range that ends on a later branch. Its own series is surely fixed. The later
 * series of its branch may be. Null when the fix and the end are on one branch.
 */
function clearedBy(fix: string, end: string): { surely: Span; maybe: Span | null } | null {
  const numbers = numbersOf(fix);
  const ofEnd = numbersOf(end);
  const differAt = numbers.findIndex((number, at) => Number(number) !== Number(ofEnd[at] ?? 0));
  // A patch level, as in 8.2p8, is one more step below the numbers.
  const seriesLength = /^v?[\d.]+$/.test(fix) ? numbers.length - 1 : numbers.length;
  if (differAt < 0 || differAt >= seriesLength) return null;
  const afterSeries = afterPrefix(numbers.slice(0, seriesLength));
  const afterBranch = afterPrefix(numbers.slice(0, differAt + 1));
  return {
    surely: { from: fix, to: afterSeries },
    maybe: afterSeries === afterBranch ? null : { from: afterSeries, to: afterBranch },
  };
}

/** Takes each branch's fixed versions out of the ranges that reach over them. */
export function withoutFixedBranches(ranges: Span[], fixes: readonly string[]): { affected: Span[]; unclear: Span[] } {
  const unclear: Span[] = [];
  const affected = ranges.flatMap((range) => {
    const end = range.exact ? undefined : range.to;
    // A range that starts at a fix says that the flaw came back there.
    const reachesOver = (fix: string): boolean =>
      holds(range, fix) === true && holds({ to: range.from ?? "0", toIncluded: true }, fix) !== true;
    let pieces = [range];
    for (const cleared of end === undefined
      ? []
      : fixes.filter(reachesOver).flatMap((fix) => clearedBy(fix, end) ?? [])) {
      const holes = cleared.maybe ? [cleared.surely, cleared.maybe] : [cleared.surely];
      for (const hole of holes) pieces = pieces.flatMap((piece) => without(piece, hole));
      if (cleared.maybe) unclear.push(cleared.maybe);
    }
    return pieces;
  });
  return { affected, unclear };
}
