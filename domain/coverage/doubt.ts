// A doubt is a reason why an answer may be incomplete. Every answer carries its doubts, and takes its status from
// `matchStatus`, so that "could not tell" cannot be mistaken for "no".

export const DOUBT_KINDS = [
  /** The ecosystem or source has never been loaded. */
  "not_loaded",
  /** Too much of its feed could not be read. */
  "unusable",
  /** No advisory names this release of the distribution. */
  "unknown_release",
  /** A record that concerns the package, or may, could not be read. */
  "quarantined",
  /** The data is older than it should be. */
  "stale",
  /** No source has advisories for this kind of package. */
  "unsupported",
  /** The entry has no purl, or a broken one. */
  "unidentified",
  /** Its registry allows no such name. */
  "invalid_name",
  /** The name that was looked up may not be the one that records are filed under. */
  "assumed_name",
  /** The distribution's release is needed, and is not given. */
  "no_release",
  "no_version",
  /** The version is a range, a branch or a placeholder. */
  "invalid_version",
  /** An advisory names the package, and the version cannot be compared with its range. */
  "undecided",
  /** It comes from git, a path or a URL, so its name and version do not say what it contains. */
  "not_from_registry",
  /** No record is known to be about its CPE or its Nix package. */
  "unknown_product",
  /** A manifest has no lock file. */
  "no_lock_file",
  /** A file names only some of a project's packages. */
  "incomplete_file",
  /** A file is broken, too large, or of a newer version than is known. */
  "unreadable_file",
  /** Nothing says how a source stood on the date that was asked for. */
  "no_history",
  /** The release gets no more security fixes, and so no more advisories. */
  "end_of_life",
  /** The data is known to leave some kind of flaw out, such as those without a fix. */
  "partial_coverage",
  /** Nothing says until when a distribution or a runtime is supported. */
  "unknown_support",
] as const;

export type DoubtKind = (typeof DOUBT_KINDS)[number];

export interface Doubt {
  kind: DoubtKind;
  /** A clause for people to read, without a capital or a full stop. */
  reason: string;
}

/** A value, with the reasons why it may be incomplete. */
export interface Known<T> {
  value: T;
  doubts: Doubt[];
}

export const MATCH_STATUSES = ["affected", "not_checked", "no_match"] as const;
export type MatchStatus = (typeof MATCH_STATUSES)[number];

export function doubt(kind: DoubtKind, reason: string): Doubt {
  return { kind, reason };
}

/** Tells whether a doubt rules out the answer "no". Data that is stale or partial still answers, and says so. */
export function preventsNoMatch({ kind }: Doubt): boolean {
  return kind !== "stale" && kind !== "partial_coverage" && kind !== "unknown_support";
}

/** Tells whether a doubt says that a supported ecosystem, or a release of it, has no data to check against. */
export function meansNoData({ kind }: Doubt): boolean {
  return kind === "not_loaded" || kind === "unusable" || kind === "unknown_release";
}

/**
 * Turns findings into a status. A finding counts despite any doubt. Finding nothing counts only if no doubt prevents
 * it.
 */
export function matchStatus({ value: found, doubts }: Known<readonly unknown[]>): MatchStatus {
  if (found.length > 0) return "affected";
  return doubts.some(preventsNoMatch) ? "not_checked" : "no_match";
}

export function distinctDoubts(doubts: readonly Doubt[]): Doubt[] {
  return [...new Map(doubts.map((one) => [one.reason, one])).values()];
}

/** How a response states its doubts: the first in `reason` and `reasonKind`, and all of them in `doubts`. */
export interface DoubtFields {
  reason?: string;
  reasonKind?: DoubtKind;
  doubts?: Doubt[];
}

export function doubtFields(doubts: Doubt[]): DoubtFields {
  const [first] = doubts;
  return first ? { reason: first.reason, reasonKind: first.kind, doubts } : {};
}
