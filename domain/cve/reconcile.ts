import type { Advisory, Rejection, Ssvc, VulnerabilityClaim, Weakness } from "../claims/claims.js";
import { type Author, AUTHORS, byPrecedence, type CvssVersion, type Score } from "../claims/cvss.js";
import { GITHUB, isCarriedByOsv } from "../claims/providers.js";
import type { Severity } from "../claims/severity.js";
import { groupBy, isPresent, sortedSet } from "../common/lists.js";
import { describesCve, type Evidence, isSameFlaw } from "./evidence.js";

export const AVAILABILITIES = ["published", "partial", "reserved", "rejected", "withdrawn", "awaiting_ingest"] as const;
export type Availability = (typeof AVAILABILITIES)[number];

/** The id exists, and its CVE List record is yet to come. */
export function isUnpublished(availability: Availability): boolean {
  return availability === "reserved" || availability === "awaiting_ingest";
}

/** Where a statement was read, which is not always its author: NVD relays the CNA's and adp's. */
export type Carrier = "cvelist" | "nvd" | "forge" | "osv";

export interface CarriedScore extends Score {
  seenIn: Carrier;
}

export interface Conflict {
  field: "severity" | "cwe";
  /** The author that disagrees with the chosen value. */
  source: Author;
  chosen: string[];
  stated: string[];
}

export interface ReconciledCve {
  id: string;
  availability: Availability;
  state: string;
  title: string | null;
  description: string | null;
  descriptionSource: Carrier | "kev" | null;
  publishedAt: string | null;
  publishedAtSource: Carrier | null;
  updatedAt: string | null;
  severity: Severity;
  cvssScore: number | null;
  cvssVersion: CvssVersion | null;
  cvssVector: string | null;
  cvssSource: Author | null;
  scores: CarriedScore[];
  cwes: { id: string; name: string | null; sources: Author[] }[];
  conflicts: Conflict[];
  ssvc: Ssvc | null;
  rejection: Rejection | null;
  tags: string[];
  aliases: string[];
  sources: (Carrier | "kev")[];
}

interface CarriedClaim {
  carrier: Carrier;
  claim: VulnerabilityClaim;
}

/** One view of a CVE across its sources, or null when none of them knows it. */
export function reconcile(evidence: Evidence): ReconciledCve | null {
  const availability = availabilityOf(evidence);
  if (availability === null) return null;
  const { cvelist, nvd, kev } = evidence;
  const state = cvelist?.state ?? (nvd?.status === "Rejected" ? "REJECTED" : "UNKNOWN");
  const standing = evidence.mentions.filter(({ advisory }) => advisory.withdrawnAt === null);
  const describing = standing.filter(describesCve).map(({ advisory }) => advisory);
  // Only the public databases have a say in a CVE's description and score, so that these are the same in every store.
  const advisories = describing.filter(({ provider }) => isCarriedByOsv(provider));
  const statements = statementsOf(evidence, advisories);
  const rejected = state === "REJECTED";
  const scores = rejected ? [] : scoresOf(statements);
  const [best] = scores;
  const rated = rejected || best ? undefined : advisories.find(({ rating }) => rating !== null);
  const { cwes, conflict } = weaknessesOf(rejected ? [] : statements);
  const described = statements.find(({ claim }) => claim.description !== null);
  // The CVE List's silence on a date stands: another source's date is that of its own record.
  const [dated] = statements;
  return {
    id: evidence.id,
    availability,
    state,
    title: cvelist?.title ?? (rejected ? null : (kev?.vulnerabilityName ?? titleOf(statements))),
    description: described?.claim.description ?? kev?.shortDescription ?? null,
    descriptionSource: described?.carrier ?? (kev ? "kev" : null),
    publishedAt: dated?.claim.publishedAt ?? null,
    publishedAtSource: dated?.claim.publishedAt ? dated.carrier : null,
    updatedAt: dated?.claim.updatedAt ?? null,
    severity: best?.severity ?? rated?.rating ?? "unknown",
    cvssScore: best?.score ?? null,
    cvssVersion: best?.version ?? null,
    cvssVector: best?.vector ?? null,
    cvssSource: best?.author ?? null,
    scores,
    cwes,
    conflicts: [...severityConflicts(scores), ...(conflict ? [conflict] : [])],
    ssvc: cvelist?.ssvc ?? null,
    rejection: cvelist?.rejection ?? null,
    tags: cvelist?.tags ?? [],
    aliases: sortedSet(
      standing.filter(isSameFlaw).flatMap(({ advisory }) => [advisory.id, ...advisory.aliases]),
    ).filter((alias) => alias !== evidence.id),
    sources: sourcesOf(evidence),
  };
}

function availabilityOf({ cvelist, nvd, kev, mentions, announced }: Evidence): Availability | null {
  if (cvelist)
    return cvelist.state === "REJECTED" ? "rejected" : cvelist.state === "PUBLISHED" ? "published" : "reserved";
  if (announced) return "awaiting_ingest";
  if (mentions.length > 0 && mentions.every(({ advisory }) => advisory.withdrawnAt !== null)) return "withdrawn";
  return nvd || kev || mentions.length > 0 ? "partial" : null;
}

function statementsOf({ cvelist, nvd }: Evidence, advisories: Advisory[]): CarriedClaim[] {
  const from = (carrier: Carrier, claims: (VulnerabilityClaim | null)[]): CarriedClaim[] =>
    claims.filter(isPresent).map((claim) => ({ carrier, claim }));
  const of = (source: Advisory["provider"]): Advisory[] =>
    advisories.filter((advisory) => advisory.provider === source);
  return [...from("cvelist", [cvelist]), ...from("nvd", [nvd]), ...from(GITHUB, of(GITHUB)), ...from("osv", of("osv"))];
}

function titleOf(statements: CarriedClaim[]): string | null {
  return statements.find(({ claim }) => claim.title !== null)?.claim.title ?? null;
}

/** A relayed statement counts only where its author's own copy has none, since the relay may lag. */
function firstHand<T extends { author: Author }>(
  statements: CarriedClaim[],
  pick: (claim: VulnerabilityClaim) => T[],
): (T & { seenIn: Carrier })[] {
  const carrierOf = new Map<Author, Carrier>();
  return statements.flatMap(({ carrier, claim }) =>
    pick(claim).flatMap((item) => {
      if (!carrierOf.has(item.author)) carrierOf.set(item.author, carrier);
      return carrierOf.get(item.author) === carrier ? [{ ...item, seenIn: carrier }] : [];
    }),
  );
}

function scoresOf(statements: CarriedClaim[]): CarriedScore[] {
  const scores = firstHand(statements, (claim) => claim.scores).sort(byPrecedence);
  return [...new Map(scores.map((s) => [`${s.author} ${s.version} ${s.score} ${s.vector ?? ""}`, s])).values()];
}

function severityConflicts(scores: Score[]): Conflict[] {
  const [chosen, ...others] = AUTHORS.map((author) => scores.find((score) => score.author === author)).filter(
    isPresent,
  );
  if (!chosen) return [];
  return others
    .filter(({ severity }) => severity !== chosen.severity)
    .map(({ author, severity }) => ({
      field: "severity",
      source: author,
      chosen: [chosen.severity],
      stated: [severity],
    }));
}

/** adp classifies only what nobody else has. Otherwise it corroborates, or is recorded as disagreeing. */
function weaknessesOf(statements: CarriedClaim[]): { cwes: ReconciledCve["cwes"]; conflict: Conflict | null } {
  const all: Weakness[] = firstHand(statements, (claim) => claim.weaknesses);
  const others = sortedSet(all.filter(({ author }) => author !== "adp").map(({ id }) => id));
  const disagrees = ({ id }: Weakness): boolean => others.length > 0 && !others.includes(id);
  const accepted = groupBy(
    all.filter((weakness) => !disagrees(weakness)),
    ({ id }) => id,
  );
  const cwes = [...accepted].map(([id, named]) => ({
    id,
    name: named.find(({ name }) => name !== null)?.name ?? null,
    sources: AUTHORS.filter((author) => named.some((weakness) => weakness.author === author)),
  }));
  const stated = sortedSet(all.filter(disagrees).map(({ id }) => id));
  return { cwes, conflict: stated.length > 0 ? { field: "cwe", source: "adp", chosen: others, stated } : null };
}

function sourcesOf({ cvelist, nvd, kev, mentions }: Evidence): ReconciledCve["sources"] {
  const names = (source: Advisory["provider"]): boolean =>
    mentions.some(({ advisory }) => advisory.provider === source);
  const present = { cvelist, nvd, forge: names(GITHUB), osv: names("osv"), kev };
  return (["cvelist", "nvd", GITHUB, "osv", "kev"] as const).filter((source) => present[source]);
}
