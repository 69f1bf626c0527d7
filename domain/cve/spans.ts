// A span is an interval of an upstream project's versions. This file tests, subtracts, sorts and describes spans.
import { compareUpstream } from "../matching/versions/upstream.js";

/** An interval of versions. It is unbounded on the side where `from` or `to` is missing. */
export interface Span {
  from?: string;
  fromExcluded?: true;
  to?: string;
  toIncluded?: true;
  /** True when the span is a single version. */
  exact?: true;
  /** True when `to` is only the start of the next series, as 2.5 is for `2.4.*`, and no record names it. */
  endsWithSeries?: true;
}

export function exactly(version: string): Span {
  return { from: version, to: version, toIncluded: true, exact: true };
}

/**
 * Tells whether a span contains a version, or returns null if that cannot be told. One bound that excludes the version
 * settles it, even if the other cannot be ordered.
 */
export function contains({ from, fromExcluded, to, toIncluded }: Span, version: string): boolean | null {
  const againstStart = from === undefined ? 1 : compareUpstream(version, from);
  const againstEnd = to === undefined ? -1 : compareUpstream(version, to);
  if (againstStart !== null && againstStart < (fromExcluded ? 1 : 0)) return false;
  if (againstEnd !== null && againstEnd > (toIncluded ? 0 : -1)) return false;
  return againstStart === null || againstEnd === null ? null : true;
}

/**
 * Orders two versions of one record, or returns null. Unlike `compareUpstream`, it takes any text as equal to itself.
 */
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

/** Returns what is left of a span after `hole` is taken out. It stays whole if their bounds cannot be ordered. */
export function subtract(span: Span, hole: Span): Span[] {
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

/** Sorts spans by their start, unbounded ones first. Spans that cannot be ordered keep their places. */
export function byStart(a: Span, b: Span): number {
  if (a.from === undefined || b.from === undefined) return Number(a.from !== undefined) - Number(b.from !== undefined);
  return compareBounds(a.from, b.from) ?? 0;
}

export const isSingleVersion = ({ exact }: Span): boolean => exact === true;
export const isRange = ({ exact }: Span): boolean => !exact;
