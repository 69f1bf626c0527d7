// A project that keeps several branches fixes a flaw in each. Records often write that as ranges which overlap, such
// as "below 22.1.5" and "below 23.0.7", although 22.1.5 is not meant to be affected.
import { contains, type Span, subtract } from "./spans.js";

function numbersOf(version: string): string[] {
  return /^v?(\d{1,9}(?:\.\d{1,9}(?!\d))*)/.exec(version)?.[1]?.split(".") ?? [];
}

/** Returns the first version after all those that start with some numbers, such as 22.2 for 22.1. */
function afterPrefix(numbers: readonly string[]): string {
  return [...numbers.slice(0, -1), Number(numbers.at(-1)) + 1].join(".");
}

/**
 * Returns the versions that a fix clears within a range that ends on a later branch. The rest of the fix's own series
 * is surely fixed, and the later series of its branch may be. Returns null when `fix` and `end` are on one branch.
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

/** Tells whether a fix lies inside a range. One that starts the range does not count: the flaw came back there. */
function liesInside(range: Span, fix: string): boolean {
  return contains(range, fix) === true && contains({ to: range.from ?? "0", toIncluded: true }, fix) !== true;
}

/** Takes each branch's fixed versions out of the ranges that cover them. Those that only may be fixed are `unclear`. */
export function withoutFixedBranches(ranges: Span[], fixes: readonly string[]): { affected: Span[]; unclear: Span[] } {
  const unclear: Span[] = [];
  const affected = ranges.flatMap((range) => {
    const end = range.to;
    if (range.exact || end === undefined) return [range];
    const cleared = fixes.filter((fix) => liesInside(range, fix)).flatMap((fix) => clearedBy(fix, end) ?? []);
    let pieces = [range];
    for (const { surely, maybe } of cleared) {
      pieces = pieces.flatMap((piece) => subtract(piece, surely));
      if (!maybe) continue;
      pieces = pieces.flatMap((piece) => subtract(piece, maybe));
      unclear.push(maybe);
    }
    return pieces;
  });
  return { affected, unclear };
}
