// Whether a version lies in the ranges that a CVE's records give for its project.
import type { Product } from "../claims.js";
import type { Evidence } from "../cve/evidence.js";
import { describeSpan, isRedistribution, spansOf, type Span } from "../cve/spans.js";
import { isPresent } from "../lists.js";
import { compareUpstream, isUpstreamVersion } from "../versions/upstream.js";
import { VERDICTS, type RangeVerdict } from "./packages.js";

const unknown = (reason: string): RangeVerdict => ({ status: "unknown", fixedIn: null, range: null, reason });
const CLEAR: RangeVerdict = { status: "not_in_affected_range", fixedIn: null, range: null };
const UNORDERED = "the version cannot be ordered against a bound";

/** Null when it cannot be told. One end that excludes the version settles it. */
function holds({ from, fromExcluded, to, toIncluded }: Span, version: string): boolean | null {
  const [low, high] = [
    from === undefined ? 1 : compareUpstream(version, from),
    to === undefined ? -1 : compareUpstream(version, to),
  ];
  if ((low !== null && low < (fromExcluded ? 1 : 0)) || (high !== null && high > (toIncluded ? 0 : -1))) return false;
  return low === null || high === null ? null : true;
}

/** The first version from which on an entry calls the versions unaffected. */
function nextFix(spans: readonly Span[], version: string): string | null {
  const later = spans.flatMap(({ status, from }) =>
    status === "unaffected" && from !== undefined && compareUpstream(version, from) === -1 ? [from] : [],
  );
  return later.sort((a, b) => compareUpstream(a, b) ?? 0)[0] ?? null;
}

/** Null for an entry that says nothing that could be ordered, such as one made only of commits. */
function judgeProduct({ defaultStatus }: Product, all: readonly Span[], version: string): RangeVerdict | null {
  const spans = all.filter(({ unreadable }) => !unreadable);
  const unread = all.some(({ unreadable }) => unreadable === "text");
  if (spans.length === 0 && (all.length > 0 || defaultStatus !== "affected"))
    return unread ? unknown("the record's versions cannot be read") : null;
  const holding = spans.filter((span) => holds(span, version) === true);
  const doubtful = spans.filter((span) => holds(span, version) === null);
  const cleared = holding.some(({ status }) => status === "unaffected");
  const hit = holding.find(({ status }) => status === "affected");
  // An open range with an exception inside it is how some CNAs write a fix.
  if (hit && (!cleared || hit.exact))
    return {
      status: "in_affected_range",
      fixedIn: hit.to !== undefined && !hit.toIncluded ? hit.to : nextFix(spans, version),
      range: describeSpan(hit),
    };
  if (cleared) return CLEAR;
  if (doubtful.some(({ status }) => status !== (defaultStatus === "affected" ? "affected" : "unaffected")))
    return unknown(UNORDERED);
  if (unread || holding.length > 0)
    return unknown(unread ? "some of the record's versions cannot be read" : "the record calls this version unknown");
  if (defaultStatus === "affected")
    return { status: "in_affected_range", fixedIn: nextFix(spans, version), range: "all but the fixed versions" };
  const affected = spans.filter(({ status }) => status === "affected");
  if (defaultStatus === "unaffected" || affected.some(({ exact }) => !exact)) return CLEAR;
  return unknown("the record names single versions, and says nothing of the others");
}

/** `groups` are each author's entries, in order of precedence. A later author is heard only where the earlier cannot tell. */
export function rangeJudge(groups: readonly (readonly Product[])[]): (version: string) => RangeVerdict {
  const prepared = groups.map((products) =>
    products.filter((product) => !isRedistribution(product)).map((product) => ({ product, spans: spansOf(product) })),
  );
  const judged = new Map<string, RangeVerdict>();
  const judgeVersion = (version: string): RangeVerdict => {
    if (!isUpstreamVersion(version))
      return unknown(version === "" ? "the package has no version" : "the package's version cannot be ordered");
    let doubt: RangeVerdict | undefined;
    for (const entries of prepared) {
      const verdicts = entries.map(({ product, spans }) => judgeProduct(product, spans, version)).filter(isPresent);
      const [worst] = verdicts.sort((a, b) => VERDICTS.indexOf(a.status) - VERDICTS.indexOf(b.status));
      if (worst && worst.status !== "unknown") return worst;
      doubt ??= worst;
    }
    return doubt ?? unknown("no record gives versions that can be ordered");
  };
  return (version) => {
    const verdict = judged.get(version) ?? judgeVersion(version);
    judged.set(version, verdict);
    return verdict;
  };
}

export function productsByAuthor({ cvelist, nvd }: Evidence, about: readonly Product[]): Product[][] {
  return [cvelist?.affected, nvd?.products, cvelist?.adpAffected].map((products) =>
    (products ?? []).filter((product) => about.includes(product)),
  );
}
