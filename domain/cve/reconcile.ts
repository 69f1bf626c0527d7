// Merges what the sources say about one CVE into a single description, by a fixed order of precedence, and records
// where they conflict. An author is who made a claim, and a carrier is the source that it was read from.
import type { Advisory, Rejection, Ssvc, VulnerabilityClaim, Weakness } from "../claims/claims.js";
import { type Author, AUTHORS, byPrecedence, type CvssVersion, type Score } from "../claims/cvss.js";
import { GITHUB, isCarriedByOsv } from "../claims/providers.js";
import type { Severity } from "../claims/severity.js";
import { groupBy, isPresent, sortedSet } from "../common/lists.js";
import { describesCve, type Evidence, isSameFlaw, type Mention } from "./evidence.js";

export const AVAILABILITIES = ["published", "partial", "reserved", "rejected", "withdrawn", "awaiting_ingest"] as const;
export type Availability = (typeof AVAILABILITIES)[number];

/** Tells whether the id exists but its CVE List record is yet to come. */
export function isUnpublished(availability: Availability): boolean {
  return availability === "reserved" || availability === "awaiting_ingest";
}

/** The source that a claim was read from, which is not always its author: NVD relays the CNA's and the ADP's. */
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

/** Merges the evidence about a CVE. Returns null when no source knows it. */
export function reconcile(evidence: Evidence): ReconciledCve | null {
  const availability = availabilityOf(evidence);
  if (availability === null) return null;
  const { cvelist, nvd, kev } = evidence;
  const state = cvelist?.state ?? (nvd?.status === "Rejected" ? "REJECTED" : "UNKNOWN");
  const active = evidence.mentions.filter(({ advisory }) => advisory.withdrawnAt === null);
  // Only the public databases have a say in a CVE's description and score, so that these are the same in every store.
  const advisories = active
    .filter(describesCve)
    .map(({ advisory }) => advisory)
    .filter(({ provider }) => isCarriedByOsv(provider));
  const claims = claimsByPrecedence(evidence, advisories);

  // A rejected CVE has no score, rating or weakness, whatever the other sources still say.
  const isRejected = state === "REJECTED";
  const scores = isRejected ? [] : mergeScores(claims);
  const [best] = scores;
  const rating = isRejected ? null : advisories.find((advisory) => advisory.rating !== null)?.rating;
  const { cwes, conflict } = mergeWeaknesses(isRejected ? [] : claims);

  const described = claims.find(({ claim }) => claim.description !== null);
  // The dates come from the first claim even if it has none, because another source dates only its own record.
  const [dated] = claims;
  return {
    id: evidence.id,
    availability,
    state,
    title: cvelist?.title ?? (isRejected ? null : (kev?.vulnerabilityName ?? firstTitle(claims))),
    description: described?.claim.description ?? kev?.shortDescription ?? null,
    descriptionSource: described?.carrier ?? (kev ? "kev" : null),
    publishedAt: dated?.claim.publishedAt ?? null,
    publishedAtSource: dated?.claim.publishedAt ? dated.carrier : null,
    updatedAt: dated?.claim.updatedAt ?? null,
    severity: best?.severity ?? rating ?? "unknown",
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
    aliases: aliasesOf(evidence.id, active),
    sources: sourcesOf(evidence),
  };
}

function aliasesOf(id: string, mentions: Mention[]): string[] {
  const ids = mentions.filter(isSameFlaw).flatMap(({ advisory }) => [advisory.id, ...advisory.aliases]);
  return sortedSet(ids).filter((alias) => alias !== id);
}

function availabilityOf({ cvelist, nvd, kev, mentions, announced }: Evidence): Availability | null {
  if (cvelist?.state === "REJECTED") return "rejected";
  if (cvelist) return cvelist.state === "PUBLISHED" ? "published" : "reserved";
  if (announced) return "awaiting_ingest";
  if (mentions.length > 0 && mentions.every(({ advisory }) => advisory.withdrawnAt !== null)) return "withdrawn";
  return nvd || kev || mentions.length > 0 ? "partial" : null;
}

function claimsByPrecedence({ cvelist, nvd }: Evidence, advisories: Advisory[]): CarriedClaim[] {
  const carriedBy = (carrier: Carrier, claims: (VulnerabilityClaim | null)[]): CarriedClaim[] =>
    claims.filter(isPresent).map((claim) => ({ carrier, claim }));
  const fromGitHub = advisories.filter(({ provider }) => provider === GITHUB);
  const fromOsv = advisories.filter(({ provider }) => provider === "osv");
  return [
    ...carriedBy("cvelist", [cvelist]),
    ...carriedBy("nvd", [nvd]),
    ...carriedBy(GITHUB, fromGitHub),
    ...carriedBy("osv", fromOsv),
  ];
}

function firstTitle(claims: CarriedClaim[]): string | null {
  return claims.find(({ claim }) => claim.title !== null)?.claim.title ?? null;
}

/**
 * Collects scores or weaknesses, taking each author's from the first carrier that has any. A relayed copy may lag, so
 * it counts only where the author's own record has none.
 */
function fromFirstCarrier<T extends { author: Author }>(
  claims: CarriedClaim[],
  pick: (claim: VulnerabilityClaim) => T[],
): (T & { seenIn: Carrier })[] {
  const carrierOf = new Map<Author, Carrier>();
  return claims.flatMap(({ carrier, claim }) =>
    pick(claim).flatMap((item) => {
      if (!carrierOf.has(item.author)) carrierOf.set(item.author, carrier);
      return carrierOf.get(item.author) === carrier ? [{ ...item, seenIn: carrier }] : [];
    }),
  );
}

function mergeScores(claims: CarriedClaim[]): CarriedScore[] {
  const scores = fromFirstCarrier(claims, (claim) => claim.scores).sort(byPrecedence);
  const keyOf = ({ author, version, score, vector }: Score): string => `${author} ${version} ${score} ${vector ?? ""}`;
  return [...new Map(scores.map((score) => [keyOf(score), score])).values()];
}

/** Returns a conflict for each author whose best score has another severity than the chosen one. */
function severityConflicts(scores: Score[]): Conflict[] {
  const bestOfEachAuthor = AUTHORS.map((author) => scores.find((score) => score.author === author));
  const [chosen, ...others] = bestOfEachAuthor.filter(isPresent);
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

/**
 * Merges the CWEs of all authors. Those of the ADP are accepted if nobody else names any, or if somebody else names the
 * same. The rest are recorded as a conflict.
 */
function mergeWeaknesses(claims: CarriedClaim[]): { cwes: ReconciledCve["cwes"]; conflict: Conflict | null } {
  const all: Weakness[] = fromFirstCarrier(claims, (claim) => claim.weaknesses);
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
  const isMentionedBy = (source: Advisory["provider"]): boolean =>
    mentions.some(({ advisory }) => advisory.provider === source);
  const present = { cvelist, nvd, forge: isMentionedBy(GITHUB), osv: isMentionedBy("osv"), kev };
  return (["cvelist", "nvd", GITHUB, "osv", "kev"] as const).filter((source) => present[source]);
}
