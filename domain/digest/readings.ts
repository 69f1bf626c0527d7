// A reading is the state of a followed CVE or package at the time of one digest. This file compares two readings, and
// writes the changes as sentences.
import type { Severity } from "../claims/severity.js";
import { percent } from "../common/text.js";
import { EPSS_JUMP } from "../ingest/changes.js";

/** The state of a CVE. A field is absent if its source could not be read. */
export interface CveReading {
  state: string;
  score: number | null;
  fix?: string[];
  /** The lowest versions that no known flaw affects. It is set only where the fixes themselves have other flaws. */
  clear?: string;
  kev?: boolean;
  epss?: number;
  /** The state of each tracker issue, by its number. */
  issues?: Record<string, string>;
}

/** The generation in which a package was read. An advisory is new if it began to name the package in a later one. */
export interface PackageReading {
  generation: number;
}

export type FollowReading = CveReading | PackageReading;

interface TakenCveReading {
  cve: CveReading;
  title: string | null;
  /** The sources that could not be read. */
  unreached: string[];
}

interface TakenPackageReading {
  generation: number;
  doubts?: string[];
  /** `since` is the generation in which the advisory began to name the package. */
  advisories: { id: string; title: string | null; severity: Severity; since: number }[];
}

/** A reading that has just been taken, or the reason why none could be. */
export type CurrentReading = TakenCveReading | TakenPackageReading | { unchecked: string };

export interface FollowNews {
  changes: string[];
  unchecked?: string;
  /** What is stored once the digest has gone out. */
  next?: FollowReading;
}

const MAX_ADVISORIES = 10;

function describeEpssRise(before: CveReading, after: CveReading): string | null {
  // The small margin absorbs floating-point error in a rise of exactly EPSS_JUMP.
  if (after.epss === undefined || after.epss - (before.epss ?? 0) < EPSS_JUMP - 1e-9) return null;
  const from = before.epss === undefined ? "" : `from ${percent(before.epss)} `;
  return `EPSS rose ${from}to ${percent(after.epss)}.`;
}

function describeFirstFix(before: CveReading, after: CveReading): string | null {
  if (before.fix?.length || !after.fix?.length) return null;
  const clear = after.clear ? ` Clear of every known flaw: ${after.clear}.` : "";
  return `A fix is now stated: ${after.fix.join(", ")}.${clear}`;
}

/** Describes the issues that were opened or closed. If the tracker was not read before, only open ones count. */
function describeIssueChanges(before: CveReading, after: CveReading): string[] {
  const hasChanged = ([number, state]: [string, string]): boolean =>
    before.issues ? state !== "unknown" && before.issues[number] !== state : state === "open";
  return Object.entries(after.issues ?? {})
    .filter(hasChanged)
    .map(([number, state]) => `Nixpkgs issue #${number} was ${state === "open" ? "opened" : "closed"}.`);
}

function describeCveChanges(before: CveReading, after: CveReading): string[] {
  return [
    after.kev && !before.kev && "Added to KEV: it is being exploited.",
    describeEpssRise(before, after),
    describeFirstFix(before, after),
    after.state !== before.state && `The record went from ${before.state} to ${after.state}.`,
    after.score !== before.score && `Rescored from ${before.score ?? "no score"} to ${after.score ?? "no score"}.`,
    ...describeIssueChanges(before, after),
  ].filter((change) => typeof change === "string");
}

/** A field whose source could not be read keeps its earlier value, so that a later digest still reports its change. */
function cveNews(before: CveReading | undefined, { cve, unreached }: TakenCveReading): FollowNews {
  const readFields = Object.entries<unknown>({ ...cve }).filter(([, value]) => value !== undefined);
  return {
    changes: before ? describeCveChanges(before, cve) : [],
    unchecked: unreached.length > 0 ? `${unreached.join(" and ")} could not be read` : undefined,
    next: { ...before, ...Object.fromEntries(readFields) } as CveReading,
  };
}

function packageNews(before: PackageReading | undefined, taken: TakenPackageReading): FollowNews {
  const added = before ? taken.advisories.filter(({ since }) => since > before.generation) : [];
  const changes = added
    .slice(0, MAX_ADVISORIES)
    .map(({ id, title, severity }) => `New advisory ${id} (${severity})${title === null ? "." : `: ${title}`}`);
  if (added.length > MAX_ADVISORIES) changes.push(`And ${added.length - MAX_ADVISORIES} more.`);
  return { changes, unchecked: taken.doubts?.join("; ") || undefined, next: { generation: taken.generation } };
}

/** Compares a new reading with the stored one. The first reading of a follow has no changes. */
export function compareReadings(before: FollowReading | undefined, taken: CurrentReading): FollowNews {
  if ("unchecked" in taken) return { changes: [], unchecked: taken.unchecked, next: before };
  if ("cve" in taken) return cveNews(before && "state" in before ? before : undefined, taken);
  return packageNews(before && "generation" in before ? before : undefined, taken);
}
