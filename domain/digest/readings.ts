// What a follow stood at, and what has changed between two such readings.
import type { Severity } from "../claims/severity.js";
import { percent } from "../common/text.js";
import { EPSS_JUMP } from "../ingest/changes.js";

/** A field is absent where its source was not reached. */
export interface CveReading {
  state: string;
  score: number | null;
  fix?: string[];
  /** The lowest versions that are clear of everything known, where the fixes are not. */
  clear?: string;
  kev?: boolean;
  epss?: number;
  /** States by issue number. */
  issues?: Record<string, string>;
}

/** An advisory is new to a package when it began to name it in a later generation. */
export interface PackageReading {
  generation: number;
}

export type FollowReading = CveReading | PackageReading;

export type TakenReading =
  | { cve: CveReading; title: string | null; unreached: string[] }
  | {
      generation: number;
      doubts?: string[];
      advisories: { id: string; title: string | null; severity: Severity; since: number }[];
    }
  | { unchecked: string };

export interface FollowNews {
  changes: string[];
  unchecked?: string;
  /** What is stored once the digest has gone out. */
  next?: FollowReading;
}

const MAX_ADVISORIES = 10;

function cveNews(before: CveReading, after: CveReading): string[] {
  const issues = Object.entries(after.issues ?? {}).filter(
    ([number, state]) =>
      state !== "unknown" && before.issues?.[number] !== state && (before.issues ?? state === "open"),
  );
  return [
    after.kev && !before.kev && "Added to KEV: it is being exploited.",
    after.epss !== undefined &&
      after.epss - (before.epss ?? 0) >= EPSS_JUMP - 1e-9 &&
      `EPSS rose ${before.epss === undefined ? "" : `from ${percent(before.epss)} `}to ${percent(after.epss)}.`,
    Boolean(after.fix?.length) &&
      !before.fix?.length &&
      `A fix is now stated: ${after.fix?.join(", ") ?? ""}.${after.clear ? ` Clear of every known flaw: ${after.clear}.` : ""}`,
    after.state !== before.state && `The record went from ${before.state} to ${after.state}.`,
    after.score !== before.score && `Rescored from ${before.score ?? "no score"} to ${after.score ?? "no score"}.`,
    ...issues.map(([number, state]) => `Nixpkgs issue #${number} was ${state === "open" ? "opened" : "closed"}.`),
  ].filter((change) => typeof change === "string");
}

export function newsOf(before: FollowReading | undefined, taken: TakenReading): FollowNews {
  if ("unchecked" in taken) return { changes: [], unchecked: taken.unchecked, next: before };
  if ("cve" in taken) {
    const earlier = before && "state" in before ? before : undefined;
    const read = Object.fromEntries(
      Object.entries<unknown>({ ...taken.cve }).filter(([, value]) => value !== undefined),
    );
    const unchecked = taken.unreached.length > 0 ? `${taken.unreached.join(" and ")} could not be read` : undefined;
    return {
      changes: earlier ? cveNews(earlier, taken.cve) : [],
      unchecked,
      next: { ...earlier, ...read } as CveReading,
    };
  }
  const fresh =
    before && "generation" in before ? taken.advisories.filter(({ since }) => since > before.generation) : [];
  const changes = fresh
    .slice(0, MAX_ADVISORIES)
    .map(({ id, title, severity }) => `New advisory ${id} (${severity})${title === null ? "." : `: ${title}`}`);
  return {
    changes: fresh.length > MAX_ADVISORIES ? [...changes, `And ${fresh.length - MAX_ADVISORIES} more.`] : changes,
    unchecked: taken.doubts?.join("; ") || undefined,
    next: { generation: taken.generation },
  };
}
