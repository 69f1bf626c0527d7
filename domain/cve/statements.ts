// Reads the `versions` of one entry of a CVE record into spans, each with the status that the record gives it.
import type { Product, ProductVersion } from "../claims/claims.js";
import { isUpstreamVersion } from "../matching/versions/upstream.js";
import { isPlaceholder } from "./products.js";
import { compareBounds, exactly, isBelow, isEmpty, type Span } from "./spans.js";
import { afterSeries, single, spansInText, startOf, upTo } from "./version-text.js";

export interface RangeStatement extends Span {
  /** `unclear` is a span that the record may mean to call affected, and does not say so plainly. */
  status: "affected" | "unaffected" | "unknown" | "unclear";
}

export interface Statements {
  spans: RangeStatement[];
  /** True when some of the versions are text that could not be read. Commits are skipped, and do not count. */
  hasUnreadText: boolean;
}

function statusOf(written: string | null): RangeStatement["status"] {
  const status = written?.trim().toLowerCase();
  return status === "affected" || status === "unaffected" ? status : "unknown";
}

function isCommits({ version, lessThan, lessThanOrEqual, versionType }: ProductVersion): boolean {
  const last = (lessThan ?? lessThanOrEqual ?? version ?? "").trim();
  if (versionType?.toLowerCase() === "git") return !/^v?\d+\.\d/.test(last);
  return /^[\da-f]{12,40}$/i.test(last) && /[a-f]/i.test(last);
}

/** Reads an item that has only `version`, which may be one version or a sentence. Returns null if it cannot. */
function readLoneVersion(version: string, status: RangeStatement["status"]): RangeStatement[] | null {
  if (/^(\*|all|all versions|any)$/i.test(version)) return [{ status }];
  if (isPlaceholder(version)) return [];
  const spans = isUpstreamVersion(version) && !afterSeries(version) ? [single(version)] : spansInText(version);
  // A range that ends below its start has a typing error in one of them.
  return spans === null || spans.some(isEmpty) ? null : spans.map((span) => ({ ...span, status }));
}

/** Reads one item of `versions`, apart from its `changes`. Returns null for text that cannot be read. */
function readVersion(entry: ProductVersion): RangeStatement[] | null {
  const status = statusOf(entry.status);
  const writtenEnd = (entry.lessThan ?? entry.lessThanOrEqual)?.trim();
  if (writtenEnd === undefined) return readLoneVersion(entry.version?.trim() ?? "", status);

  // Some authors repeat in a bound the operator that its field already gives.
  const start = entry.version?.trim().replace(/^(>=|≥) ?/, "") ?? "";
  const end = writtenEnd.replace(/^(<=?|≤) ?|\.$/g, "");
  const isExclusive = entry.lessThan !== undefined && !/^(<=|≤)/.test(writtenEnd);
  // Some authors repeat the end as the start. With `lessThanOrEqual`, others write the same for one exact version.
  const repeatsEnd = start === end && !isPlaceholder(end);
  if (repeatsEnd && !isExclusive && status === "affected" && !afterSeries(end))
    return [
      { ...exactly(end), status },
      { to: end, status: "unclear" },
    ];
  const from = isPlaceholder(start) || (repeatsEnd && isExclusive) || !/\d/.test(start) ? undefined : startOf(start);
  // Records that were converted from the older format write "from 1.3.0 on" as below `1.3.0*`.
  const isEndless =
    isPlaceholder(end) || (isExclusive && end === `${start}*`) || (end.endsWith("*") && !afterSeries(end));
  const fromExcluded = entry.startExcluded;
  if (isEndless) return [{ from, fromExcluded, status }];
  // An end that is an address or a remark says only that the range ends somewhere.
  if (!/\d/.test(end) || end.includes("://")) return status === "affected" ? [{ from, status: "unclear" }] : [];
  const span = { from, fromExcluded, ...upTo(end, !isExclusive), status };
  return isEmpty(span) ? null : [span];
}

/** Tells whether a range ends at a patch release on a later branch than a version's, as 1.17.6 is for 1.16.10. */
function endsInFixOfLaterBranch({ to, toIncluded, endsWithSeries }: Span, version: string): boolean {
  const branch = /^v?(\d+\.\d+)\.[1-9]/.exec(to ?? "")?.[1];
  return branch !== undefined && !toIncluded && !endsWithSeries && isBelow(version, branch);
}

/** Splits a range at each change of status. Returns null when a change is at something that is no version. */
function splitAtChanges(
  range: RangeStatement,
  changes: NonNullable<ProductVersion["changes"]>,
): RangeStatement[] | null {
  const all = changes.map(({ at, status }) => ({ at: at?.trim() ?? "", status: statusOf(status) }));
  if (!all.every(({ at }) => isUpstreamVersion(at))) return null;
  all.sort((a, b) => compareBounds(a.at, b.at) ?? 0);
  // A fix below the start is that of an older branch, which the record does not describe.
  const isOlderFix = ({ at, status }: (typeof all)[number]): boolean =>
    status === "unaffected" && isBelow(at, range.from ?? at);
  const older = all.filter(isOlderFix).map(({ at }): RangeStatement => ({ to: at, status: "unclear" }));
  const steps = all.filter((step) => !isOlderFix(step));
  const spans: RangeStatement[] = range.status === "affected" ? older : [];
  let current: Pick<RangeStatement, "from" | "status"> = range;
  for (const [index, { at, status }] of steps.entries()) {
    const isPastEnd = range.to !== undefined && isBelow(range.to, at);
    spans.push(isPastEnd ? { ...range, ...current } : { from: current.from, to: at, status: current.status });
    // Several fixes in a row are those of several branches, so the range goes on to each of them.
    const next = steps[index + 1];
    const hasLaterFix = next ? next.status === status : endsInFixOfLaterBranch(range, at);
    const isBranchFix = current.status === "affected" && status === "unaffected" && hasLaterFix;
    if (status === "unaffected") spans.push({ ...exactly(at), status });
    if (!isBranchFix) current = { from: at, status };
  }
  return [...spans, { ...range, from: current.from, status: current.status }].filter((span) => !isEmpty(span));
}

/** Joins the two items in which the older record format gave the ends of one range. Returns null for any others. */
function joinHalves(first: RangeStatement, second: RangeStatement): RangeStatement | null {
  if (first.status !== second.status) return null;
  if (first.to === undefined && second.from === undefined) return { ...second, from: first.from };
  return first.from === undefined && second.to === undefined ? { ...first, from: second.from } : null;
}

/** Reads one item of `versions` with its `changes`. A single version that has changes is the start of a range. */
function readWithChanges(entry: ProductVersion): RangeStatement[] | null {
  const spans = readVersion(entry);
  const first = spans?.[0];
  if (!first || !entry.changes) return spans;
  return splitAtChanges(first.exact ? { from: first.from, status: first.status } : first, entry.changes);
}

export function statementsOf({ versions }: Product): Statements {
  const spans: RangeStatement[] = [];
  let hasUnreadText = false;
  for (const [index, entry] of versions.entries()) {
    if (isCommits(entry)) continue;
    const split = readWithChanges(entry);
    hasUnreadText ||= split === null;
    const mayBeHalf = [entry, versions[index - 1]].some((one) => one?.lessThan === "unspecified");
    const last = spans.at(-1);
    const joined = mayBeHalf && last && split?.[0] ? joinHalves(last, split[0]) : null;
    if (joined) spans.splice(-1, 1, joined);
    else spans.push(...(split ?? []));
  }
  return { spans, hasUnreadText };
}
