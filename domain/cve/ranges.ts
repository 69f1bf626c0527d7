// Works out from a CVE record's entries which versions are affected and which fix the flaw. The dossier, the web page
// and the Nixpkgs verdicts all use this one result, so that they agree.
//
// The steps, in order:
//   1. Read each entry into spans that have a status (statements.ts).
//   2. Apply the entry's default status, and take out what it calls unaffected (`readEntry`).
//   3. Join the entries, and take out the versions that the fix of an older branch clears (branches.ts).
//   4. Find the fix that follows each affected span (`findFixes`).
import type { Product } from "../claims/claims.js";
import { withoutFixedBranches } from "./branches.js";
import { platformsOf } from "./products.js";
import {
  byStart,
  compareBounds,
  describeSpan,
  contains,
  isRange,
  isSingleVersion,
  type Span,
  subtract,
} from "./spans.js";
import { type RangeStatement, statementsOf } from "./statements.js";

export interface Fix {
  version: string;
  /** True when the record calls it unaffected or advises it, and false when it is only the exclusive end of a range. */
  isStated: boolean;
}

export interface Ranges {
  /** The spans that the record calls affected, lowest first. */
  affected: Span[];
  /** The spans that it may mean to call affected, without saying so plainly. */
  unclear: Span[];
  /** The spans that it calls unknown. */
  unknown: Span[];
  /** The spans that it explicitly calls unaffected. */
  unaffected: Span[];
  /** Why a version outside all those spans cannot be called unaffected, or null if it can. */
  whyOthersUnknown: "unreadable_range" | "not_stated" | "single_versions" | null;
  /** The fixes, lowest first. Each follows an affected span, and lies in none. */
  fixes: Fix[];
  platforms?: string[];
}

interface EntryRanges extends Omit<Ranges, "fixes" | "platforms"> {
  product: Product;
}

/** Above this many spans or fixes, the steps that compare each with every other are skipped. */
const MAX_SPANS_TO_RECONCILE = 200;

/** Returns the first version after a span, if the record names it, as a list of one or none. */
function exclusiveEnd({ to, toIncluded, endsWithSeries }: Span): string[] {
  return to === undefined || toIncluded || endsWithSeries ? [] : [to];
}

const inclusiveStarts = (spans: readonly Span[]): string[] =>
  spans.flatMap(({ from, fromExcluded }) => (from === undefined || fromExcluded ? [] : [from]));

/**
 * Returns the spans that `defaultStatus: affected` adds, and whether they settle every other version. They never go
 * past a stated fix, unless the record also says where the unaffected span that starts at that fix ends.
 */
function affectedByDefault(affected: Span[], unaffected: Span[]): { spans: Span[]; coversTheRest: boolean } {
  const finalFixes = [
    ...affected.flatMap(exclusiveEnd),
    ...inclusiveStarts(unaffected.filter(({ exact, to }) => exact ?? to === undefined)),
  ];
  if (finalFixes.length > 0) return { spans: finalFixes.map((to) => ({ to })), coversTheRest: true };
  if (unaffected.some(isRange) || affected.length === 0) return { spans: [{}], coversTheRest: true };
  // Authors who list the affected versions seldom mean the default to hold above them, and do not say where it ends.
  const [lowest] = affected.toSorted(byStart);
  return { spans: lowest?.from === undefined ? [] : [{ to: lowest.from, endsWithSeries: true }], coversTheRest: false };
}

/**
 * Takes what an entry calls unaffected out of its affected spans. A single unaffected version within a span that has no
 * end is taken as its fix, and ends it.
 */
function withoutUnaffected(affected: Span[], unaffected: Span[]): Span[] {
  const singles = inclusiveStarts(unaffected.filter(isSingleVersion));
  const closed = affected.flatMap((span) => {
    const fixes = span.to === undefined ? singles.filter((version) => contains(span, version) === true) : [];
    return fixes.length > 0 ? fixes.map((to) => ({ ...span, to })) : [span];
  });
  let spans = closed;
  for (const hole of unaffected.filter(isRange))
    spans = spans.flatMap((span) => (span.exact ? [span] : subtract(span, hole)));
  return spans;
}

/** Tells whether an entry lists no version, or only placeholders, so that its default status covers all versions. */
function listsNoVersion({ versions }: Product): boolean {
  return versions.every(({ version }) => /^(0|\*)?$/.test(version ?? ""));
}

/** Reads one entry. Returns null if it says nothing that could be ordered, as when it is made only of commits. */
function readEntry(product: Product): EntryRanges | null {
  const { spans, hasUnreadText } = statementsOf(product);
  const defaultStatus = product.defaultStatus?.trim().toLowerCase();
  const affectsEveryVersion = defaultStatus === "affected" && listsNoVersion(product);
  if (spans.length === 0 && !hasUnreadText && !affectsEveryVersion) return null;

  const withStatus = (wanted: RangeStatement["status"]): Span[] =>
    spans.filter(({ status }) => status === wanted).map(({ status: _, ...span }) => span);
  const stated = withStatus("affected");
  const unaffected = withStatus("unaffected");
  const unclear = withStatus("unclear");

  // Where some versions could not be read, it is not known which ones are left for the default.
  const appliesDefault = defaultStatus === "affected" && !hasUnreadText;
  const byDefault = appliesDefault ? affectedByDefault([...stated, ...unclear], unaffected) : null;

  const whyOthersUnknown = (): Ranges["whyOthersUnknown"] => {
    if (hasUnreadText) return "unreadable_range";
    if (defaultStatus === "unknown" || byDefault?.coversTheRest === false) return "not_stated";
    const hasOnlySingleVersions = unclear.length === 0 && stated.every(isSingleVersion);
    return defaultStatus === undefined && hasOnlySingleVersions ? "single_versions" : null;
  };
  return {
    product,
    affected: withoutUnaffected([...stated, ...(byDefault?.spans ?? [])], unaffected),
    unclear: withoutUnaffected(unclear, unaffected.filter(isRange)),
    unknown: withStatus("unknown"),
    unaffected,
    whyOthersUnknown: whyOthersUnknown(),
  };
}

/** Leaves out the spans that lie entirely within another. Of two that cover the same versions, the first stays. */
function withoutRedundant(spans: Span[]): Span[] {
  const distinct = [...new Map(spans.map((span) => [describeSpan(span), span])).values()];
  const ranges = distinct.filter(isRange);
  const isWithinAnother = (span: Span, at: number): boolean =>
    ranges.some(
      (other) =>
        other !== span &&
        subtract(span, other).length === 0 &&
        (distinct.indexOf(other) < at || subtract(other, span).length > 0),
    );
  return ranges.length > MAX_SPANS_TO_RECONCILE ? distinct : distinct.filter((span, at) => !isWithinAnother(span, at));
}

/** Returns the first two numbers of a version, such as 2.4 for 2.4.7. */
const branchOf = (version: string): string | undefined => /\d+\.\d+/.exec(version)?.[0];
const byVersion = (a: string, b: string): number => compareBounds(a, b) ?? 0;

/**
 * Returns the fix of each affected span, lowest first. That is the span's exclusive end or, failing that, the next
 * version which the record calls unaffected or advises. A version that is itself affected is never a fix.
 */
function findFixes(affected: Span[], unaffectedVersions: readonly string[], advised: readonly string[]): Fix[] {
  const isClear = (version: string): boolean => !affected.some((span) => contains(span, version) === true);
  const hasOneRange = affected.filter(isRange).length <= 1;

  const fixAfter = (span: Span): Fix[] => {
    const [end] = exclusiveEnd(span);
    if (end !== undefined) {
      return [{ version: end, isStated: unaffectedVersions.includes(end) || advised.includes(end) }];
    }
    const { to } = span;
    if (to === undefined) return [];
    // Advice may name the fixes of other products and branches too, so it counts only on the span's own branch.
    const advisedForSpan = advised.filter((version) => hasOneRange || branchOf(version) === branchOf(to));
    const [next] = [...unaffectedVersions, ...advisedForSpan]
      .filter((version) => (compareBounds(version, to) ?? -1) >= 0 && isClear(version))
      .sort(byVersion);
    return next === undefined ? [] : [{ version: next, isStated: true }];
  };

  const distinct = new Map(affected.flatMap(fixAfter).map((fix) => [fix.version, fix]));
  const fixes = [...distinct.values()].filter(({ version }) => isClear(version));
  return fixes.sort((a, b) => byVersion(a.version, b.version));
}

/** Takes out of the affected spans what the fixes of older branches clear (step 3). */
function separateBranches(affected: Span[], unaffected: Span[]): { affected: Span[]; unclear: Span[] } {
  const fixes = new Set([...affected.flatMap(exclusiveEnd), ...inclusiveStarts(unaffected.filter(isSingleVersion))]);
  return withoutFixedBranches(affected, fixes.size > MAX_SPANS_TO_RECONCILE ? [] : [...fixes]);
}

/** Returns why the versions that no entry names are unknown. `affecting` are the entries that call some affected. */
function whyUnnamedUnknown(entries: EntryRanges[], affecting: EntryRanges[]): Ranges["whyOthersUnknown"] {
  const firstReason = (among: EntryRanges[]) => among.find((entry) => entry.whyOthersUnknown)?.whyOthersUnknown;
  // A record that names only its fix has left out what is affected.
  if (affecting.length === 0) return firstReason(entries) ?? "not_stated";
  const isAnyUnreadable = entries.some((entry) => entry.whyOthersUnknown === "unreadable_range");
  return firstReason(affecting) ?? (isAnyUnreadable ? "unreadable_range" : null);
}

/**
 * Reads the entries that one author gives for one project. Returns null when none of them says anything that could be
 * ordered. `advised` holds the versions that the record's advice says to upgrade to.
 */
export function readRanges(products: readonly Product[], advised: readonly string[] = []): Ranges | null {
  const entries = products.flatMap((product) => readEntry(product) ?? []);
  if (entries.length === 0) return null;
  const stated = entries.flatMap((entry) => entry.affected);
  const unaffected = entries.flatMap((entry) => entry.unaffected);
  const branches = separateBranches(stated, unaffected);
  const affected = withoutRedundant(branches.affected).sort(byStart);

  // An entry that only calls a sibling product or platform unaffected says nothing about the others.
  const affecting = entries.filter((entry) => entry.affected.length + entry.unclear.length > 0);
  const relevant = affecting.length > 0 ? affecting : entries;
  return {
    affected,
    unclear: withoutRedundant([...entries.flatMap((entry) => entry.unclear), ...branches.unclear]),
    unknown: entries.flatMap((entry) => entry.unknown),
    unaffected: relevant.flatMap((entry) => entry.unaffected),
    whyOthersUnknown: whyUnnamedUnknown(entries, affecting),
    fixes: findFixes(affected, inclusiveStarts(unaffected), advised),
    platforms: platformsOf(relevant.map(({ product }) => product)),
  };
}

/** Writes the affected ranges for people to read, followed by the unclear ones, which are labelled as such. */
export function describeRanges({ affected, unclear }: Ranges): string[] {
  const open = unclear.filter(({ to }) => to === undefined).map((span) => `${describeSpan(span)}, end not stated`);
  const bounded = unclear.filter(({ to }) => to !== undefined).map((span) => `possibly ${describeSpan(span)}`);
  return [...affected.map(describeSpan), ...open, ...bounded];
}
