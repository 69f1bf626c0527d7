// Decides whether a version lies in the ranges that a CVE's records give for its project.
import type { Product } from "../claims/claims.js";
import { isPresent } from "../common/lists.js";
import type { Evidence } from "../cve/evidence.js";
import { areOtherSystems, isRedistribution } from "../cve/products.js";
import { type Fix, type Ranges, readRanges } from "../cve/ranges.js";
import { describeSpan, contains, isBelow, type Span } from "../cve/spans.js";
import { isUpstreamVersion } from "../matching/versions/upstream.js";
import type { RangeVerdict, UNKNOWN_VERDICT_KINDS } from "./packages.js";

const REASONS: Record<(typeof UNKNOWN_VERDICT_KINDS)[number], string> = {
  no_version: "the package has no version",
  invalid_version: "the package's version cannot be ordered",
  undecided: "the version cannot be ordered against a bound",
  no_range: "no record gives versions that can be ordered",
  unreadable_range: "some of the record's versions cannot be read",
  unclear_range: "the record does not say plainly whether its range reaches this version",
  not_stated: "the record leaves the status of this version open",
  single_versions: "the record names single versions, and says nothing of the others",
  sources_disagree: "the record clears the version, and GitHub's advisory calls it affected",
  other_platform: "the version is in range, but the record is limited to other platforms",
};

function unknown(reasonKind: keyof typeof REASONS): RangeVerdict {
  return { status: "unknown", fixedIn: null, range: null, reason: REASONS[reasonKind], reasonKind };
}

const CLEAR: RangeVerdict = { status: "not_in_affected_range", fixedIn: null, range: null };

/** Returns the verdict on a version that lies in an affected span. It is unknown if only other systems are affected. */
function verdictInSpan(span: Span, { fixes, platforms }: Ranges, version: string): RangeVerdict {
  const fixedIn = fixes.find((fix) => isBelow(version, fix.version))?.version ?? null;
  const details = { fixedIn, range: describeSpan(span), platforms };
  if (!platforms || !areOtherSystems(platforms)) return { status: "in_affected_range", ...details };
  const reason = `the version is in range, but only on ${platforms.slice(0, 5).join(", ")}`;
  return { ...unknown("other_platform"), ...details, reason };
}

/** Judges a version by the ranges of one author. */
function judgeByRanges(ranges: Ranges, version: string): RangeVerdict {
  const { affected, unclear, unaffected, whyOthersUnknown } = ranges;
  const surelyContains = (span: Span): boolean => contains(span, version) === true;
  const mayContain = (span: Span): boolean => contains(span, version) !== false;

  // A single unaffected version is an exception to an affected range, but not to a single affected version.
  const affectedSpan = affected.find(surelyContains);
  const isExcepted = unaffected.some((span) => span.exact && surelyContains(span));
  if (affectedSpan && (affectedSpan.exact ?? !isExcepted)) return verdictInSpan(affectedSpan, ranges, version);

  if (unaffected.some(surelyContains)) return CLEAR;
  if (affected.some((span) => contains(span, version) === null)) return unknown("undecided");
  if (unclear.some(mayContain)) return unknown("unclear_range");
  if (ranges.unknown.some(mayContain)) return unknown("not_stated");
  return whyOthersUnknown === null ? CLEAR : unknown(whyOthersUnknown);
}

/**
 * Checks a record's verdict against GitHub's reviewed advisory. A range that the record left open ends at the
 * advisory's fix. A version that the record clears becomes unknown if the advisory puts it below a later fix.
 */
function checkAgainstAdvisory(reviewed: Ranges, record: Ranges, verdict: RangeVerdict, version: string): RangeVerdict {
  const containsVersion = (span: Span): boolean => contains(span, version) === true;
  const fixesUpTo = ({ fixes }: Ranges): Fix[] => fixes.filter((fix) => !isBelow(version, fix.version));
  if (verdict.status === "in_affected_range") {
    const isOpenEnded = record.affected.filter(containsVersion).every(({ to }) => to === undefined);
    const isFixed = fixesUpTo(reviewed).length > 0 && judgeByRanges(reviewed, version) === CLEAR;
    return isOpenEnded && isFixed ? CLEAR : verdict;
  }
  // An advisory's range often covers the fix of an older branch, which is no disagreement.
  const coversOlderFix = (span: Span): boolean => fixesUpTo(record).some((fix) => contains(span, fix.version));
  const disputes = (span: Span): boolean => span.to !== undefined && containsVersion(span) && !coversOlderFix(span);
  return verdict === CLEAR && reviewed.affected.some(disputes) ? unknown("sources_disagree") : verdict;
}

/**
 * Returns a function that judges a version. `groups` holds the entries of each author, in order of precedence, and a
 * later author decides only where the earlier ones cannot. `advised` holds the package's entries in GitHub's advisory,
 * which comes last and is also used to check the others.
 */
export function rangeJudge(
  groups: readonly (readonly Product[])[],
  advised: readonly Product[] = [],
): (version: string) => RangeVerdict {
  const reviewed = readRanges(advised);
  const ofRecords = groups.map((products) => readRanges(products.filter((product) => !isRedistribution(product))));
  const byAuthor = [...ofRecords, reviewed].filter(isPresent);
  const judgeVersion = (version: string): RangeVerdict => {
    if (!isUpstreamVersion(version)) return unknown(version === "" ? "no_version" : "invalid_version");
    const verdicts = byAuthor.map((ranges) => ({ ranges, verdict: judgeByRanges(ranges, version) }));
    const decisive = verdicts.find(
      ({ verdict }) => verdict.status !== "unknown" || verdict.reasonKind === "other_platform",
    );
    if (!decisive) return verdicts[0]?.verdict ?? unknown("no_range");
    return reviewed ? checkAgainstAdvisory(reviewed, decisive.ranges, decisive.verdict, version) : decisive.verdict;
  };
  const judged = new Map<string, RangeVerdict>();
  return (version) => {
    const verdict = judged.get(version) ?? judgeVersion(version);
    judged.set(version, verdict);
    return verdict;
  };
}

/** Groups a package's entries by author, in order of precedence: the CNA, NVD and the ADP. */
export function productsByAuthor({ cvelist, nvd }: Evidence, about: readonly Product[]): Product[][] {
  return [cvelist?.affected, nvd?.products, cvelist?.adpAffected].map((products) =>
    about.filter((one) => products?.includes(one)),
  );
}
