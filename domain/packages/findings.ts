import { sortedSet } from "../lists.js";
import { SEVERITIES, type Severity } from "../severity.js";
import type { Scheme } from "../versions/scheme.js";
import type { Hit } from "./matcher.js";

export const MAX_ALIAS_GROUP = 32;

/** What other sources say of a CVE. Null where they could not tell. */
export interface CveFacts {
  severity: Severity;
  cvssScore: number | null;
  kev: boolean | null;
  epss: number | null;
}

export interface VexMark {
  /** `partial` when the statements cover only some of a notice's CVEs. */
  status: "not_affected" | "affected" | "fixed" | "under_investigation" | "partial";
  justification: string | null;
  detail: string | null;
}

/** One flaw in one component: a group of advisories that are aliases of one another. */
export interface Finding extends CveFacts {
  id: string;
  advisories: string[];
  aliases: string[];
  aliasesTruncated?: true;
  cves: string[];
  summary: string | null;
  affectedRange: string;
  fixedIn: string | null;
  malicious: boolean;
  vex?: VexMark;
}

/** Only aliases join. A notice stays apart from the flaws that it takes in. */
export function groupByAlias(hits: readonly Hit[]): Hit[][] {
  const groupOf = new Map<string, Hit[]>();
  const idsOf = ({ advisory }: Hit): string[] => [advisory.id, ...advisory.aliases];
  for (const hit of hits) {
    const group = [...new Set(idsOf(hit).flatMap((id) => groupOf.get(id) ?? [])), hit];
    for (const id of group.flatMap(idsOf)) groupOf.set(id, group);
  }
  return [...new Set(groupOf.values())];
}

const rank = (severity: Severity): number => SEVERITIES.indexOf(severity);

function worst<T extends Pick<CveFacts, "severity" | "cvssScore">>(rated: readonly T[]): T | undefined {
  return rated.toSorted((a, b) => rank(a.severity) - rank(b.severity) || (b.cvssScore ?? 0) - (a.cvssScore ?? 0))[0];
}

/** The last of the group's fixes, since any earlier one leaves an advisory standing. */
function lastFix(group: readonly Hit[], scheme: Scheme | undefined): Hit | undefined {
  const fixed = group.filter(({ fixedIn }) => fixedIn !== null);
  if (fixed.length < 2 || !scheme) return fixed[0];
  return fixed.reduce((a, b) => {
    const [left, right] = [a, b].map(({ fixedIn }) => scheme.parse(fixedIn ?? ""));
    return left !== null && right !== null && scheme.compare(left, right) < 0 ? b : a;
  });
}

export function findingOf(
  group: readonly Hit[],
  scheme: Scheme | undefined,
  factsOf: (cve: string) => CveFacts,
  kevKnown: boolean,
): Finding {
  // GitHub's record leads where there is one: it has a title and a rating.
  const records = group
    .map(({ advisory }) => advisory)
    .sort((a, b) => Number(b.id.startsWith("GHSA-")) - Number(a.id.startsWith("GHSA-")) || (a.id < b.id ? -1 : 1));
  const id = records[0]?.id ?? "";
  const cves = sortedSet(records.flatMap((record) => record.cves));
  const facts = cves.map(factsOf);
  const own = worst(records);
  const { severity = "unknown", cvssScore = null } = (own?.severity === "unknown" ? worst(facts) : own) ?? {};
  const aliases = sortedSet(records.flatMap((record) => [record.id, ...record.aliases])).filter(
    (alias) => alias !== id,
  );
  const scores = facts.flatMap(({ epss }) => epss ?? []);
  const fix = lastFix(group, scheme);
  return {
    id,
    advisories: sortedSet(records.map((record) => record.id)),
    // CVE ids are the last to be cut.
    aliases:
      aliases.length < MAX_ALIAS_GROUP
        ? aliases
        : [...new Set([...cves.filter((cve) => aliases.includes(cve)), ...aliases])].slice(0, MAX_ALIAS_GROUP - 1),
    aliasesTruncated: aliases.length >= MAX_ALIAS_GROUP ? true : undefined,
    cves,
    summary: records.find(({ title }) => title !== null)?.title ?? null,
    severity,
    cvssScore,
    affectedRange: (fix ?? group[0])?.range ?? "",
    fixedIn: fix?.fixedIn ?? null,
    kev: kevKnown ? facts.some(({ kev }) => kev) : null,
    epss: scores.length > 0 ? Math.max(...scores) : null,
    malicious: records.some((record) => record.malicious),
  };
}

/** Malicious, then exploited, then by severity and likelihood. */
export function byUrgency(a: Finding, b: Finding): number {
  return (
    Number(b.malicious) - Number(a.malicious) ||
    Number(b.kev) - Number(a.kev) ||
    rank(a.severity) - rank(b.severity) ||
    (b.epss ?? 0) - (a.epss ?? 0) ||
    (b.cvssScore ?? 0) - (a.cvssScore ?? 0) ||
    (a.id < b.id ? -1 : a.id > b.id ? 1 : 0)
  );
}

/**
 * How far some ids, in upper case, speak for a finding. Any of its own names is enough. The CVEs of a notice are separate
 * flaws, so all of them are needed.
 */
export function coverageBy(ids: ReadonlySet<string>, finding: Finding): "all" | "some" | "none" {
  if ([finding.id, ...finding.advisories, ...finding.aliases].some((id) => ids.has(id.toUpperCase()))) return "all";
  const named = finding.cves.filter((cve) => ids.has(cve)).length;
  return named === 0 ? "none" : named === finding.cves.length ? "all" : "some";
}
