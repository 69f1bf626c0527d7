// A span is a stretch of an upstream project's versions. This file holds what can be done with spans.
import { compareUpstream } from "../matching/versions/upstream.js";

/** A missing end is open. */
export interface Span {
  from?: string;
  fromExcluded?: true;
  to?: string;
  toIncluded?: true;
  /** It is a single version. */
  exact?: true;
  /** `to` is only the start of the next series, as 2.5 is for `2.4.*`. No record names it as a version. */
  endsWithSeries?: true;
}

export function exactly(version: string): Span {
  return { from: version, to: version, toIncluded: true, exact: true };
}

/** Whether a span holds a version. Null when that cannot be told. One end that excludes the version settles it. */
export function holds({ from, fromExcluded, to, toIncluded }: Span, version: string): boolean | null {
  const againstStart = from === undefined ? 1 : compareUpstream(version, from);
  const againstEnd = to === undefined ? -1 : compareUpstream(version, to);
  if (againstStart !== null && againstStart < (fromExcluded ? 1 : 0)) return false;
  if (againstEnd !== null && againstEnd > (toIncluded ? 0 : -1)) return false;
  return againstStart === null || againstEnd === null ? null : true;
}

/** Orders two versions of one record. Unlike `compareUpstream`, it takes any version as equal to itself. */
export function compareBounds(a: string, b: string): number | null {
  if (a === b) return 0;
  const reversed = compareUpstream(b, a);
  return compareUpstream(a, b) ?? (reversed === null ? null : -reversed);
}

export function isBelow(a: string, b: string): boolean {
  return (compareBounds(a, b) ?? 0) < 0;
}

export function isEmpty({ from, fromExcluded, to, toIncluded }: Span): boolean {
  const order = from === undefined || to === undefined ? null : compareBounds(from, to);
  return order !== null && (order > 0 || (order === 0 && (fromExcluded ?? !toIncluded)));
}

/** What is left of a span without another. It stays whole where their ends cannot be ordered. */
export function without(span: Span, hole: Span): Span[] {
  const compare = (a: string | undefined, b: string | undefined, whenOpen: number): number | null =>
    a === undefined || b === undefined ? whenOpen : compareBounds(a, b);
  const holeStartToEnd = compare(hole.from, span.to, -1);
  const holeEndToStart = compare(hole.to, span.from, 1);
  if (holeStartToEnd === null || holeEndToStart === null) return [span];
  const startsAfter = holeStartToEnd > 0 || (holeStartToEnd === 0 && (hole.fromExcluded ?? !span.toIncluded));
  const endsBefore = holeEndToStart < 0 || (holeEndToStart === 0 && (span.fromExcluded ?? !hole.toIncluded));
  if (startsAfter || endsBefore) return [span];

  const { from, fromExcluded, ...end } = span;
  const before: Span = { from, fromExcluded, to: hole.from, toIncluded: hole.fromExcluded };
  const after: Span = { ...end, from: hole.to, fromExcluded: hole.toIncluded };
  const pieces = [...(hole.from === undefined ? [] : [before]), ...(hole.to === undefined ? [] : [after])];
  return pieces.filter((piece) => !isEmpty(piece));
}

export function describeSpan({ from, fromExcluded, to, toIncluded, exact }: Span): string {
  if (exact) return `=${from ?? ""}`;
  const ends = [from && `${fromExcluded ? ">" : ">="}${from}`, to && `${toIncluded ? "<=" : "<"}${to}`];
  return ends.filter(Boolean).join(", ") || "*";
}

/** Sorts by start, open ones first. Spans that cannot be ordered keep their places. */
export function byStart(a: Span, b: Span): number {
  if (a.from === undefined || b.from === undefined) return Number(a.from !== undefined) - Number(b.from !== undefined);
  return compareBounds(a.from, b.from) ?? 0;
}
