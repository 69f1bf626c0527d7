import type { Advisory } from "./claims.js";
import { bestScore } from "./cvss.js";
import { cveId } from "./ids.js";
import { isPresent, sortedSet } from "./lists.js";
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

export function relationTo(cve: string, advisory: Advisory): Relation | null {
  const names = (ids: string[]): boolean => ids.some((id) => cveId(id) === cve);
  if (names([advisory.id])) return "self";
  if (names(advisory.aliases)) return "alias";
  if (names(advisory.upstream)) return "upstream";
  return names(advisory.related) ? "related" : null;
}

export function advisorySeverity(advisory: Advisory): Severity {
  return bestScore(advisory.scores)?.severity ?? advisory.rating ?? "unknown";
}
