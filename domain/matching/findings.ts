// Turns a package's hits into findings. A finding is one flaw in one component, with its severity and its fix.
import { providerInKey } from "../claims/providers.js";
import { bySeverity, isDismissiveRating, type Severity, severityOfRating, worstRating } from "../claims/severity.js";
import { compareText, sortedSet } from "../common/lists.js";
import type { Ecosystem } from "./ecosystems/ecosystems.js";
import { type Flaw, groupIntoFlaws } from "./grouping.js";
import type { Hit } from "./matcher.js";
import { releaseKey } from "./ranges/bounds.js";
import type { Scheme } from "./versions/scheme.js";
import type { Reopening } from "../projects/reopening.js";
import { FIX_STATES, type FixState } from "../claims/fix-state.js";

export const MAX_ALIAS_GROUP = 32;

/** What other sources say of a CVE. A member is null where they could not tell. */
export interface CveFacts {
  severity: Severity;
  cvssScore: number | null;
  kev: boolean | null;
  epss: number | null;
}

export interface FactsOfCves {
  factsOf: (cve: string) => CveFacts;
  /** Whether the KEV catalogue was loaded. */
  kevKnown: boolean;
}

export const VEX_STATUSES = ["not_affected", "affected", "fixed", "under_investigation", "partial"] as const;

/** What VEX statements say about a finding. */
export interface VexMark {
  /** The status is `partial` when the statements clear only some of a notice's CVEs. */
  status: (typeof VEX_STATUSES)[number];
  justification: string | null;
  detail: string | null;
  /** Set when it is the word of the package's own vendor or build, and not of a document that came with the scan. */
  by?: string;
}

export const TRIAGE_STATES = ["open", "under_investigation", "affected", "not_affected", "accepted"] as const;

/** What the people of a project have decided about a finding. */
export interface Triage {
  state: (typeof TRIAGE_STATES)[number];
  justification?: string;
  /** When the decision ends. */
  until?: string;
  /** Why the last decision no longer holds. */
  reopened?: Reopening;
  /** Who made the last decision, and when. */
  by?: string;
  at?: string;
  assignee?: string;
  /** The latest comment. */
  comment?: string;
}

export const EXEMPTION_KINDS = ["unimportant", "negligible", "kernel_headers"] as const;

/** Why a finding passes the gate unless the policy is strict. */
export interface Exemption {
  kind: (typeof EXEMPTION_KINDS)[number];
  reason: string;
}

export const MATCH_METHODS = ["purl", "cpe", "nixpkgs"] as const;

/** One flaw in one component. */
export interface Finding extends CveFacts {
  id: string;
  /** Who issued the advisory `id`. It is left out for the public databases, whose ids need no provider to be unique. */
  provider?: string;
  advisories: string[];
  /** In a scan that is compared with an earlier date: whether the finding was unknown then. */
  new?: boolean;
  aliases: string[];
  aliasesTruncated?: true;
  cves: string[];
  /** For a finding with several CVEs: those that KEV lists, if any. */
  kevCves?: string[];
  summary: string | null;
  /** Who gave the severity: a distribution by its name, `advisory` or `cve`. It is null for an unknown severity. */
  severitySource: string | null;
  /** The distribution's own word for the severity. */
  distributionRating?: string;
  /** The severity of its CVE, where that differs. */
  cveSeverity?: Severity;
  affectedRange: string;
  fixedIn: string | null;
  /** Whether there is a fix and, where the vendor says so, why not. A server of release 0.1.0 leaves it out. */
  fixState?: FixState;
  /** The lowest later version that no known advisory affects, or null when none is known. */
  lowestClearVersion: string | null;
  malicious: boolean;
  /** What tied the flaw to a scanned component. */
  matchedBy?: (typeof MATCH_METHODS)[number];
  exemption?: Exemption;
  vex?: VexMark;
  triage?: Triage;
}

type Rated = Pick<CveFacts, "severity" | "cvssScore">;

/** Returns the most severe of some ratings, and of equally severe ones that with the highest score. */
function worst(rated: readonly Rated[]): Rated | undefined {
  const known = rated.filter(({ severity }) => severity !== "unknown");
  return known.sort((a, b) => bySeverity(a.severity, b.severity) || (b.cvssScore ?? 0) - (a.cvssScore ?? 0))[0];
}

type Rating = Pick<Finding, keyof Rated | "severitySource" | "distributionRating" | "cveSeverity" | "exemption">;

/** Rates a flaw. A distribution's own rating comes first, then the advisories' scores, then those of the CVEs. */
function rate({ hits, cves }: Flaw, ecosystem: Ecosystem, facts: readonly CveFacts[]): Rating {
  // A notice is rated by the worst of all its CVEs, so it rates a few of them only where no other record does.
  const aboutTheseCves = hits.filter((hit) => hit.cves.length <= cves.length);
  const ratingHits = aboutTheseCves.length > 0 ? aboutTheseCves : hits;
  const ofAdvisories = worst(ratingHits.map(({ advisory }) => advisory));
  const ofCves = worst(facts);
  const word = ecosystem.filedUnder && worstRating(ratingHits.map(({ rating }) => rating));

  const scored = ofAdvisories ?? ofCves;
  const severity = word ? severityOfRating(word) : (scored?.severity ?? "unknown");
  let severitySource = ofCves ? "cve" : null;
  if (ofAdvisories) severitySource = ecosystem.hasOwnScores ? ecosystem.name : "advisory";
  if (word) severitySource = ecosystem.name;
  return {
    severity,
    cvssScore: scored?.cvssScore ?? null,
    severitySource,
    distributionRating: word,
    cveSeverity: ofCves?.severity === severity ? undefined : ofCves?.severity,
    exemption: isDismissiveRating(word) ? { kind: word, reason: `${ecosystem.name} rates it ${word}` } : undefined,
  };
}

/**
 * Returns the hit with the highest fix, since a lower fix is still affected by that advisory. If some hits come from
 * the build's own extended-support stream, only those count.
 */
function hitWithLastFix(hits: readonly Hit[], scheme: Scheme | undefined): Hit | undefined {
  const ofOwnStream = hits.filter(({ fromOwnStream }) => fromOwnStream);
  const fixed = (ofOwnStream.length > 0 ? ofOwnStream : hits).filter(({ fixedIn }) => fixedIn !== null);
  if (fixed.length < 2 || !scheme) return fixed[0];
  return fixed.reduce((last, hit) => {
    const keys = [last, hit].map(({ fixedIn }) => releaseKey(fixedIn ?? "", scheme));
    return !keys.includes(null) && scheme.compare(keys[0], keys[1]) < 0 ? hit : last;
  });
}

/** Returns a flaw's other ids. A list that is too long is cut, and then keeps its CVEs first. */
function aliasesOf({ id, hits, cves }: Flaw): Pick<Finding, "aliases" | "aliasesTruncated"> {
  // A notice that joined the flaw through a CVE is among its advisories, but is no alias of it.
  const lead = hits.find(({ advisory }) => advisory.id === id)?.advisory;
  const stated = hits.flatMap(({ advisory }) =>
    advisory.aliases.length > 0 ? [advisory.id, ...advisory.aliases] : [],
  );
  const aliases = lead ? sortedSet(stated).filter((alias) => alias !== id) : [];
  if (aliases.length < MAX_ALIAS_GROUP) return { aliases };
  const cvesFirst = new Set([...cves.filter((cve) => aliases.includes(cve)), ...aliases]);
  return { aliases: [...cvesFirst].slice(0, MAX_ALIAS_GROUP - 1), aliasesTruncated: true };
}

function fixStateOf(hits: readonly Hit[], fix: Hit | undefined): FixState {
  if (fix) return "fixed";
  return FIX_STATES.find((state) => hits.some(({ fixState }) => fixState === state)) ?? "not_fixed";
}

/** Returns the mark of a finding that another source reports, and of which the vendor says that it does not apply. */
function vendorsMark(hits: readonly Hit[], { name: by }: Ecosystem): VexMark | undefined {
  const cleared = hits.find(({ fixState }) => fixState === "not_affected");
  const detail = `${by} says that this package is not affected`;
  return cleared && { status: "not_affected", justification: cleared.justification ?? null, detail, by };
}

/** Returns true if KEV lists any of the CVEs, false if it is known to list none, and otherwise null. */
function isInKev(facts: readonly CveFacts[], kevKnown: boolean): boolean | null {
  if (facts.some(({ kev }) => kev)) return true;
  return kevKnown && facts.every(({ kev }) => kev === false) ? false : null;
}

/**
 * Returns a package's findings, most urgent first. `lowestClearFrom` gives the lowest version, at or above a fix, that
 * no advisory affects.
 */
export function findingsOf(
  hits: readonly Hit[],
  ecosystem: Ecosystem,
  { factsOf, kevKnown }: FactsOfCves,
  lowestClearFrom: (fixedIn: string | null) => string | null,
): Finding[] {
  const findings = groupIntoFlaws(hits, ecosystem).map((flaw): Finding => {
    const facts = flaw.cves.map(factsOf);
    const inKev = flaw.cves.filter((_, at) => facts[at]?.kev);
    const scores = facts.flatMap(({ epss }) => epss ?? []);
    const fix = hitWithLastFix(flaw.hits, ecosystem.scheme);
    const records = flaw.hits.map(({ advisory }) => advisory);
    return {
      id: flaw.id,
      provider: providerInKey(records.find(({ id }) => id === flaw.id)?.key),
      advisories: sortedSet(records.map(({ id }) => id)),
      ...aliasesOf(flaw),
      cves: flaw.cves,
      kevCves: flaw.cves.length > 1 && inKev.length > 0 ? inKev : undefined,
      summary: records.find(({ title }) => title !== null)?.title ?? null,
      ...rate(flaw, ecosystem, facts),
      affectedRange: (fix ?? flaw.hits[0])?.range ?? "",
      fixedIn: fix?.fixedIn ?? null,
      fixState: fixStateOf(flaw.hits, fix),
      lowestClearVersion: lowestClearFrom(fix?.fixedIn ?? null),
      kev: isInKev(facts, kevKnown),
      epss: scores.length > 0 ? Math.max(...scores) : null,
      malicious: records.some(({ malicious }) => malicious),
      vex: vendorsMark(flaw.hits, ecosystem),
    };
  });
  return findings.sort(byUrgency);
}

/**
 * Orders findings: malicious ones first and exempt ones last, and between them by whether they are known to be
 * exploited, by severity, by EPSS and by CVSS score.
 */
export function byUrgency(a: Finding, b: Finding): number {
  return (
    Number(b.malicious) - Number(a.malicious) ||
    Number(a.exemption !== undefined) - Number(b.exemption !== undefined) ||
    Number(b.kev) - Number(a.kev) ||
    bySeverity(a.severity, b.severity) ||
    (b.epss ?? 0) - (a.epss ?? 0) ||
    (b.cvssScore ?? 0) - (a.cvssScore ?? 0) ||
    compareText(a.id, b.id)
  );
}

/** Returns a finding's CVEs with those in KEV first, so that a reader who sees only the first sees why it is urgent. */
export function cvesByUrgency({ cves, kevCves = [] }: Pick<Finding, "cves" | "kevCves">): string[] {
  return [...new Set([...kevCves, ...cves])];
}

/** Returns every id by which a user can name a finding, in upper case. */
export function idsOfFinding({ id, advisories, aliases, cves }: Finding): string[] {
  return [...new Set([id, ...advisories, ...aliases, ...cves].map((name) => name.toUpperCase()))];
}

/**
 * Tells how much of a finding some ids, in upper case, cover. The id of any of its advisories or aliases covers all of
 * it. The CVEs of a notice are separate flaws, so it takes all of them to cover the finding.
 */
export function coverageBy(ids: ReadonlySet<string>, finding: Finding): "all" | "some" | "none" {
  if ([...finding.advisories, ...finding.aliases].some((id) => ids.has(id.toUpperCase()))) return "all";
  const named = finding.cves.filter((cve) => ids.has(cve)).length;
  if (named === 0) return "none";
  return named === finding.cves.length ? "all" : "some";
}

/** Tells whether VEX says that a finding does not apply, or has been fixed. */
export function isCleared(vex: VexMark | undefined): boolean {
  return vex?.status === "not_affected" || vex?.status === "fixed";
}
