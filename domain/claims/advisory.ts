import { isPresent, sortedSet } from "../common/lists.js";
import type { Advisory } from "./claims.js";
import { bestScore } from "./cvss.js";
import { cveId } from "./ids.js";
import { GITHUB } from "./providers.js";
import type { Severity } from "./severity.js";

/** How an advisory names a CVE, closest first. Only `self` and `alias` mean the same flaw. */
export const RELATIONS = ["self", "alias", "upstream", "related"] as const;
export type Relation = (typeof RELATIONS)[number];

export function cvesAmong(ids: readonly string[]): string[] {
  return sortedSet(ids.map(cveId).filter(isPresent));
}

export function cvesNamedBy(advisory: Advisory): string[] {
  return cvesAmong([advisory.id, ...advisory.aliases, ...advisory.upstream, ...advisory.related]);
}

function namedIds({ id, aliases, upstream, related }: Advisory): Record<Relation, string[]> {
  return { self: [id], alias: aliases, upstream, related };
}

export function relationTo(cve: string, advisory: Advisory): Relation | null {
  const named = namedIds(advisory);
  return RELATIONS.find((relation) => named[relation].some((id) => cveId(id) === cve)) ?? null;
}

/**
 * Returns `relationTo` for every id that an advisory names. It takes one pass, because a notice can name a thousand.
 */
export function relationsToCves(advisory: Advisory): Map<string | null, Relation> {
  const named = namedIds(advisory);
  return new Map(
    RELATIONS.toReversed().flatMap((relation) => named[relation].map((id) => [cveId(id), relation] as const)),
  );
}

/** Tells whether an advisory says that its packages are malware, and not merely flawed. */
export function reportsMalware({ id, aliases, provider, title }: Advisory): boolean {
  if ([id, ...aliases].some((name) => name.startsWith("MAL-"))) return true;
  return provider === GITHUB && /^(Malicious (package|code) in |Malware in \S+$|\S+ is malware$)/i.test(title ?? "");
}

export function advisorySeverity(advisory: Advisory): Severity {
  return bestScore(advisory.scores)?.severity ?? advisory.rating ?? "unknown";
}
