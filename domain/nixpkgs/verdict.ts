// Whether a version lies in the ranges that a CVE's records give for its project.
import type { Product } from "../claims/claims.js";
import { isPresent } from "../common/lists.js";
import type { Evidence } from "../cve/evidence.js";
import { areOtherSystems, isRedistribution } from "../cve/products.js";
import { type Fix, type Ranges, readRanges } from "../cve/ranges.js";
import { describeSpan, holds, isBelow, type Span } from "../cve/spans.js";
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

function judgeByRanges(ranges: Ranges, version: string): RangeVerdict {
  const { affected, unclear, unaffected, fixes, platforms, whyOthersUnknown } = ranges;
  const holding = (spans: Ranges["affected"]) => spans.find((span) => holds(span, version) === true);
  const hit = holding(affected);
  const isExcepted = unaffected.some((span) => span.exact && holds(span, version) === true);
  if (hit && (hit.exact ?? !isExcepted)) {
    const fixedIn = fixes.find((fix) => isBelow(version, fix.version))?.version ?? null;
    const found = { fixedIn, range: describeSpan(hit), platforms };
    if (!platforms || !areOtherSystems(platforms)) return { status: "in_affected_range", ...found };
    return {
      ...unknown("other_platform"),
      ...found,
      reason: `the version is in range, but only on ${platforms.slice(0, 5).join(", ")}`,
    };
  }
  if (holding(unaffected)) return CLEAR;
  if (affected.some((span) => holds(span, version) === null)) return unknown("undecided");
  if (unclear.some((span) => holds(span, version) !== false)) return unknown("unclear_range");
  if (ranges.unknown.some((span) => holds(span, version) !== false)) return unknown("not_stated");
  return whyOthersUnknown === null ? CLEAR : unknown(whyOthersUnknown);
}

/**
 * Holds a record's verdict against GitHub's reviewed advisory. A range that the record left open ends at the advisory's
 * fix. A version that the record clears is unknown if the advisory puts it below a fix that is still to come.
 */
function checkedAgainst(reviewed: Ranges, record: Ranges, verdict: RangeVerdict, version: string): RangeVerdict {
  const holdsVersion = (span: Span): boolean => holds(span, version) === true;
  const fixesUpTo = ({ fixes }: Ranges): Fix[] => fixes.filter((fix) => !isBelow(version, fix.version));
  if (verdict.status === "in_affected_range") {
    const isOpenEnded = record.affected.filter(holdsVersion).every(({ to }) => to === undefined);
    const isFixed = fixesUpTo(reviewed).length > 0 && judgeByRanges(reviewed, version) === CLEAR;
    return isOpenEnded && isFixed ? CLEAR : verdict;
  }
  // An advisory's range often reaches over the fix of an older branch, which is no disagreement.
  const reachesOverFix = (span: Span): boolean => fixesUpTo(record).some((fix) => holds(span, fix.version));
  const disputes = (span: Span): boolean => span.to !== undefined && holdsVersion(span) && !reachesOverFix(span);
  return verdict === CLEAR && reviewed.affected.some(disputes) ? unknown("sources_disagree") : verdict;
}

/**
 * `groups` are each author's entries, in order of precedence. A later author is heard only where the earlier cannot tell.
 * `advised` are the package's entries in GitHub's advisory, which comes last and also checks the others.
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
    const heard = byAuthor.map((ranges) => ({ ranges, verdict: judgeByRanges(ranges, version) }));
    const settled = heard.find(
      ({ verdict }) => verdict.status !== "unknown" || verdict.reasonKind === "other_platform",
    );
    if (!settled) return heard[0]?.verdict ?? unknown("no_range");
    return reviewed ? checkedAgainst(reviewed, settled.ranges, settled.verdict, version) : settled.verdict;
  };
  const judged = new Map<string, RangeVerdict>();
  return (version) => {
    const verdict = judged.get(version) ?? judgeVersion(version);
    judged.set(version, verdict);
    return verdict;
  };
}

/** Sorts a package's entries by author: the CNA, NVD and adp. */
export function productsByAuthor({ cvelist, nvd }: Evidence, about: readonly Product[]): Product[][] {
  return [cvelist?.affected, nvd?.products, cvelist?.adpAffected].map((products) =>
    about.filter((one) => products?.includes(one)),
  );
}
