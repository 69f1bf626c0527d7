// The one reading of a CVE record's versions. The dossier and the page show it, and the Nixpkgs verdicts judge by it.
import type { Product } from "../claims/claims.js";
import { withoutFixedBranches } from "./branches.js";
import { platformsOf } from "./products.js";
import { byStart, compareBounds, describeSpan, holds, isBelow, type Span, without } from "./spans.js";
import { type RangeStatement, statementsOf } from "./statements.js";

export interface Fix {
  version: string;
  /** The record calls it unaffected, or advises it. Otherwise it is only the exclusive end of a range. */
  isStated: boolean;
}

export interface Ranges {
  /** Lowest first. */
  affected: Span[];
  /** What the record may mean to call affected. */
  unclear: Span[];
  /** What it calls unknown. */
  unknown: Span[];
  /** What it calls unaffected in so many words. */
  unaffected: Span[];
  /** Why a version in none of those cannot be called unaffected, or null if it can. */
  whyOthersUnknown: "unreadable_range" | "not_stated" | "single_versions" | null;
  /** Lowest first. Each follows an affected range, and lies in none. */
  fixes: Fix[];
  platforms?: string[];
}

type EntryRanges = Omit<Ranges, "fixes" | "platforms">;

const MAX_SPANS_TO_RECONCILE = 200;

/** The version at which a span stops being affected, where the record names one. */
function exclusiveEnd({ to, toIncluded, endsWithSeries }: Span): string[] {
  return to === undefined || toIncluded || endsWithSeries ? [] : [to];
}

const startsOf = (spans: readonly Span[]): string[] =>
  spans.flatMap(({ from, fromExcluded }) => (from === undefined || fromExcluded ? [] : [from]));

/** What `defaultStatus: affected` adds. It never reaches past a stated fix, unless the record ends that fix's own span. */
function affectedByDefault(affected: Span[], unaffected: Span[]): { spans: Span[]; coversTheRest: boolean } {
  const ranges = unaffected.filter(({ exact }) => !exact);
  const lastingFixes = [
    ...affected.flatMap(exclusiveEnd),
    ...startsOf(unaffected.filter(({ exact, to }) => exact ?? to === undefined)),
  ];
  if (lastingFixes.length > 0) return { spans: lastingFixes.map((to) => ({ to })), coversTheRest: true };
  if (ranges.length > 0 || affected.length === 0) return { spans: [{}], coversTheRest: true };
  // Authors who list the affected versions seldom mean the default to hold above them, and do not say where it ends.
  const [lowest] = affected.toSorted(byStart);
  return { spans: lowest?.from === undefined ? [] : [{ to: lowest.from, endsWithSeries: true }], coversTheRest: false };
}

/** Takes what an entry calls unaffected out of its affected ranges. One version after an open range is its fix. */
function withoutUnaffected(affected: Span[], unaffected: Span[]): Span[] {
  const singles = startsOf(unaffected.filter(({ exact }) => exact));
  const closed = affected.flatMap((span) => {
    const fixes = span.to === undefined ? singles.filter((version) => holds(span, version) === true) : [];
    return fixes.length > 0 ? fixes.map((to) => ({ ...span, to })) : [span];
  });
  let spans = closed;
  for (const hole of unaffected.filter(({ exact }) => !exact))
    spans = spans.flatMap((span) => (span.exact ? [span] : without(span, hole)));
  return spans;
}

/** Null for an entry that says nothing that could be ordered, such as one made only of commits. */
function readEntry(product: Product): EntryRanges | null {
  const { spans, hasUnreadText } = statementsOf(product);
  const withStatus = (wanted: RangeStatement["status"]): Span[] =>
    spans.filter(({ status }) => status === wanted).map(({ status: _, ...span }) => span);
  const stated = withStatus("affected");
  const unaffected = withStatus("unaffected");
  const unclear = withStatus("unclear");
  const otherwise = product.defaultStatus?.trim().toLowerCase();
  const saysEverything =
    otherwise === "affected" && product.versions.every(({ version }) => /^(0|\*)?$/.test(version ?? ""));
  if (spans.length === 0 && !hasUnreadText && !saysEverything) return null;

  // The default cannot be placed beside versions that could not be read.
  const byDefault =
    otherwise === "affected" && !hasUnreadText ? affectedByDefault([...stated, ...unclear], unaffected) : null;
  const affected = withoutUnaffected([...stated, ...(byDefault?.spans ?? [])], unaffected);
  let whyOthersUnknown: Ranges["whyOthersUnknown"] = null;
  if (otherwise === undefined && unclear.length === 0 && stated.every(({ exact }) => exact))
    whyOthersUnknown = "single_versions";
  if (otherwise === "unknown" || byDefault?.coversTheRest === false) whyOthersUnknown = "not_stated";
  if (hasUnreadText) whyOthersUnknown = "unreadable_range";
  const stillUnclear = withoutUnaffected(
    unclear,
    unaffected.filter(({ exact }) => !exact),
  );
  return { affected, unclear: stillUnclear, unknown: withStatus("unknown"), unaffected, whyOthersUnknown };
}

/** Leaves out the spans that another one holds entirely. */
function withoutRepeats(spans: Span[]): Span[] {
  const distinct = [...new Map(spans.map((span) => [describeSpan(span), span])).values()];
  const ranges = distinct.filter(({ exact }) => !exact);
  const isWithinAnother = (span: Span, at: number): boolean =>
    ranges.some(
      (other) =>
        other !== span &&
        without(span, other).length === 0 &&
        (distinct.indexOf(other) < at || without(other, span).length > 0),
    );
  return ranges.length > MAX_SPANS_TO_RECONCILE ? distinct : distinct.filter((span, at) => !isWithinAnother(span, at));
}

/** A version is a fix only if it follows an affected range: as its end, or as the next that is called unaffected. */
function fixesOf(affected: Span[], candidates: readonly string[], advised: readonly string[]): Fix[] {
  const isClear = (version: string): boolean => !affected.some((span) => holds(span, version) === true);
  const lowestAbove = (end: string, versions: readonly string[]): string[] =>
    versions
      .filter((version) => !isBelow(version, end) && compareBounds(version, end) !== null && isClear(version))
      .sort((a, b) => compareBounds(a, b) ?? 0)
      .slice(0, 1);
  // Advice may name the fixes of other products and branches too, so it counts only on the range's own branch.
  const branchOf = (version: string): string | undefined => /\d+\.\d+/.exec(version)?.[0];
  const hasOneRange = affected.filter(({ exact }) => !exact).length <= 1;
  const fixes = affected.flatMap((span): Fix[] => {
    const [end] = exclusiveEnd(span);
    if (end !== undefined) return [{ version: end, isStated: [...candidates, ...advised].includes(end) }];
    if (span.to === undefined) return [];
    const onBranch = advised.filter((version) => hasOneRange || branchOf(version) === branchOf(span.to ?? ""));
    return lowestAbove(span.to, [...candidates, ...onBranch]).map((version) => ({ version, isStated: true }));
  });
  const distinct = [...new Map(fixes.map((fix) => [fix.version, fix])).values()];
  return distinct.filter(({ version }) => isClear(version)).sort((a, b) => compareBounds(a.version, b.version) ?? 0);
}

/**
 * Reads the entries that one author gives for one project. Null when none of them says anything that could be ordered.
 * `advised` are the versions that the record's advice says to upgrade to.
 */
export function readRanges(products: readonly Product[], advised: readonly string[] = []): Ranges | null {
  const read = products.flatMap((product) => {
    const entry = readEntry(product);
    return entry ? [{ product, ...entry }] : [];
  });
  if (read.length === 0) return null;
  const stated = read.flatMap(({ affected }) => affected);
  const unaffected = read.flatMap((entry) => entry.unaffected);
  const branchFixes = [
    ...new Set([...stated.flatMap(exclusiveEnd), ...startsOf(unaffected.filter(({ exact }) => exact))]),
  ];
  const branches = withoutFixedBranches(stated, branchFixes.length > MAX_SPANS_TO_RECONCILE ? [] : branchFixes);
  const affected = withoutRepeats(branches.affected).sort(byStart);
  // An entry that only calls a sibling product or platform unaffected does not speak for the others.
  const affecting = read.filter((entry) => entry.affected.length + entry.unclear.length > 0);
  const speaking = affecting.length > 0 ? affecting : read;
  const unreadable = read.filter((entry) => entry.whyOthersUnknown === "unreadable_range");
  const whyUnknown = [...speaking, ...unreadable].find((entry) => entry.whyOthersUnknown)?.whyOthersUnknown;
  return {
    affected,
    unclear: withoutRepeats([...read.flatMap(({ unclear }) => unclear), ...branches.unclear]),
    unknown: read.flatMap(({ unknown }) => unknown),
    unaffected: speaking.flatMap((entry) => entry.unaffected),
    // A record that names only its fix has left out what is affected.
    whyOthersUnknown: whyUnknown ?? (affecting.length === 0 ? "not_stated" : null),
    fixes: fixesOf(affected, startsOf(unaffected), advised),
    platforms: platformsOf(speaking.map(({ product }) => product)),
  };
}

/** The ranges as people read them. What the record leaves open is marked as such. */
export function describeRanges({ affected, unclear }: Ranges): string[] {
  const open = unclear.filter(({ to }) => to === undefined).map((span) => `${describeSpan(span)}, end not stated`);
  const bounded = unclear.filter(({ to }) => to !== undefined).map((span) => `possibly ${describeSpan(span)}`);
  return [...affected.map(describeSpan), ...open, ...bounded];
}
