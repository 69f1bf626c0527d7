import { cvesAmong, type Relation, RELATIONS, relationTo } from "../claims/advisory.js";
import type { Advisory, CveListClaim, KevEntry, NvdClaim } from "../claims/claims.js";
import { compareText } from "../common/lists.js";

/** Everything that the sources said about one CVE at one time. */
export interface Evidence {
  id: string;
  cvelist: CveListClaim | null;
  nvd: NvdClaim | null;
  kev: KevEntry | null;
  mentions: Mention[];
  /** True when the CVE List has named the id, in its delta log or in a record that could not be read. */
  announced: boolean;
}

export interface Mention {
  advisory: Advisory;
  relation: Relation;
}

/** Returns the advisories that name a CVE. Withdrawn ones come last, and closer relations come first. */
export function mentionsOf(id: string, advisories: readonly Advisory[]): Mention[] {
  const mentions = advisories.flatMap((advisory) => {
    const relation = relationTo(id, advisory);
    return relation ? [{ advisory, relation }] : [];
  });
  return mentions.sort(
    (a, b) =>
      Number(a.advisory.withdrawnAt !== null) - Number(b.advisory.withdrawnAt !== null) ||
      RELATIONS.indexOf(a.relation) - RELATIONS.indexOf(b.relation) ||
      compareText(a.advisory.id, b.advisory.id),
  );
}

export function isSameFlaw({ relation }: Mention): boolean {
  return relation === "self" || relation === "alias";
}

/**
 * Tells whether an advisory's text and score are about this CVE. A notice that covers several CVEs has one text and
 * score for them all, so it describes none of them.
 */
export function describesCve(mention: Mention): boolean {
  return isSameFlaw(mention) || (mention.relation === "upstream" && cvesAmong(mention.advisory.upstream).length === 1);
}

/** Returns the advisory that represents a source in a look-up: the first of its advisories that describes the CVE. */
export function leadAdvisory(evidence: Evidence, source: Advisory["provider"]): Advisory | null {
  const lead = evidence.mentions.find((mention) => mention.advisory.provider === source && describesCve(mention));
  return lead?.advisory ?? null;
}
