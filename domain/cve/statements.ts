// What one entry of a CVE record says about versions, as it was written: spans, each with a status.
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
  /** Some of its versions are text that could not be read. Commits are passed over, and do not count. */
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

/** An entry that has only `version`, which may be one version or a sentence. */
function readLoneVersion(version: string, status: RangeStatement["status"]): RangeStatement[] | null {
  if (/^(\*|all|all versions|any)$/i.test(version)) return [{ status }];
  if (isPlaceholder(version)) return [];
  const spans = isUpstreamVersion(version) && !afterSeries(version) ? [single(version)] : spansInText(version);
  // A range that ends below its start has a typing error in one of them.
  return spans === null || spans.some(isEmpty) ? null : spans.map((span) => ({ ...span, status }));
}

/** Null for text that cannot be read. */
function readVersion(entry: ProductVersion): RangeStatement[] | null {
  const status = statusOf(entry.status);
  const writtenEnd = (entry.lessThan ?? entry.lessThanOrEqual)?.trim();
  if (writtenEnd === undefined) return readLoneVersion(entry.version?.trim() ?? "", status);

  // Some authors repeat in a bound the sign that its field already gives.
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

/** Whether a range ends at a patch release of a later branch than some version's, as 1.17.6 is to 1.16.10. */
function endsInFixOfLaterBranch({ to, toIncluded, endsWithSeries }: Span, version: string): boolean {
  const branch = /^v?(\d+\.\d+)\.[1-9]/.exec(to ?? "")?.[1];
  return branch !== undefined && !toIncluded && !endsWithSeries && isBelow(version, branch);
}

/** Splits a range at each change of status. Null when a change is at something that is no version. */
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
    const hasLaterFix = steps[index + 1] ? steps[index + 1]?.status === status : endsInFixOfLaterBranch(range, at);
    const isBranchFix = current.status === "affected" && status === "unaffected" && hasLaterFix;
    if (status === "unaffected") spans.push({ ...exactly(at), status });
    if (!isBranchFix) current = { from: at, status };
  }
  return [...spans, { ...range, from: current.from, status: current.status }].filter((span) => !isEmpty(span));
}

/** The older record format gave the two ends of a range as two entries. This joins the second to the first. */
function joinHalves(first: RangeStatement, second: RangeStatement): RangeStatement | null {
  if (first.status !== second.status) return null;
  if (first.to === undefined && second.from === undefined) return { ...second, from: first.from };
  return first.from === undefined && second.to === undefined ? { ...first, from: second.from } : null;
}

export function statementsOf({ versions }: Product): Statements {
  const spans: RangeStatement[] = [];
  let hasUnreadText = false;
  for (const [index, entry] of versions.entries()) {
    if (isCommits(entry)) continue;
    const read = readVersion(entry);
    const [first] = read ?? [];
    const split =
      first && entry.changes
        ? splitAtChanges(first.exact ? { from: first.from, status: first.status } : first, entry.changes)
        : read;
    hasUnreadText ||= split === null;
    const mayBeHalf = [entry, versions[index - 1]].some((one) => one?.lessThan === "unspecified");
    const last = spans.at(-1);
    const joined = mayBeHalf && last && split?.[0] ? joinHalves(last, split[0]) : null;
    if (joined) spans.splice(-1, 1, joined);
    else spans.push(...(split ?? []));
  }
  return { spans, hasUnreadText };
}
