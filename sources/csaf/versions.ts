// Works out which versions of one package a CSAF document calls affected.
import type { AffectedEntry, AffectedRange } from "../../domain/claims/claims.js";
import type { CsafStatement } from "../../domain/csaf/document.js";
import { compareBounds, isBelow } from "../../domain/cve/spans.js";

export type Versions = Pick<AffectedEntry, "ranges" | "versions" | "malformed">;
type Events = AffectedRange["events"];

/** What one statement says about a version of the package, a range of versions, or the package as a whole. */
export interface Said {
  version?: string;
  range?: string;
  statement: Pick<CsafStatement, "status" | "bound">;
}

const UNREADABLE: Versions = { ranges: [], versions: [], malformed: true };
const CONSTRAINT = /^\s*(>=|<=|<|=)?\s*([vV]?\d[\w.+~:-]*)\s*$/;
const FROM_TO = /^\s*(\d+(?:\.\d+)+)\s*-\s*(\d+(?:\.\d+)+)\s*$/;
const WILDCARD = /\.x\b/i;
const SIGNS_OF_RANGE = /[<>*|,]|^vers:|\b(all|prior|before|earlier|later|through|to)\b/i;

/** Tells whether what a document gives as one version is really several. */
export const isRange = (text: string): boolean => [SIGNS_OF_RANGE, WILDCARD, FROM_TO].some((sign) => sign.test(text));

const byVersion = (a: string, b: string): number => compareBounds(a, b) ?? 0;
const ofEvents = (events: Events, versions: string[] = []): Versions => ({
  ranges: events.length > 0 ? [{ type: "ECOSYSTEM", events }] : [],
  versions,
});

/** Reads `vers:npm/>=1.0|<2.0`, the same constraints without the scheme and in any order, or `1.0 - 2.0`. */
function readRange(range: string): Versions {
  const written = range.replace(/^vers:[\w.+-]+\//i, "").replace(FROM_TO, ">=$1|<=$2");
  if (/^(\*|all( versions)?)$/i.test(written.trim())) return ofEvents([["introduced", "0"]]);
  const pieces = written.split(/\s*[|,]\s*|\s+(?=[<>])/);
  const constraints = pieces.flatMap((piece) => {
    const [, operator = "=", version] = CONSTRAINT.exec(piece) ?? [];
    return version === undefined || WILDCARD.test(version) ? [] : [{ operator, version }];
  });
  if (constraints.length < pieces.length) return UNREADABLE;
  const events: Events = [];
  const versions: string[] = [];
  for (const { operator, version } of constraints.sort((a, b) => byVersion(a.version, b.version))) {
    if (operator === "=") versions.push(version);
    else if (operator === ">=") events.push(["introduced", version]);
    else {
      if (events.at(-1)?.[0] !== "introduced")
        events.push(["introduced", events.length === 0 ? "0" : startOfBranch(events.at(-1)?.[1] ?? "", version)]);
      events.push([operator === "<" ? "fixed" : "last_affected", version]);
    }
  }
  return ofEvents(events, versions);
}

/** Returns the first version of the branch on which `later` lies, given an end on the one before: 2.0.0 for 1.5.0 and 2.3.0. */
function startOfBranch(earlier: string, later: string): string {
  const [before = [], after = []] = [earlier, later].map((version) => version.split("."));
  const parting = after.findIndex((part, at) => part !== before[at]);
  return after.map((part, at) => (at <= parting ? part : "0")).join(".");
}

/** Pairs each last affected or first fixed version with the start of its branch. */
function betweenBounds(all: readonly Said[]): Versions {
  const withBound = (bound: CsafStatement["bound"]) =>
    all.flatMap((one) => (one.statement.bound === bound ? (one.version ?? []) : []));
  const firstFixed = withBound("fix");
  const fixes =
    firstFixed.length > 0
      ? firstFixed
      : all.flatMap((one) => (one.statement.status === "fixed" ? (one.version ?? []) : []));
  const lasts = withBound("last");
  const starts = withBound("first").sort(byVersion);
  const events: Events = [];
  let previous: string | undefined;
  const startAfter = (end: string | undefined) => starts.find((start) => end === undefined || !isBelow(start, end));
  for (const end of [...new Set([...lasts, ...fixes])].sort(byVersion)) {
    const stated = startAfter(previous);
    const assumed = previous === undefined ? "0" : startOfBranch(previous, end);
    const start = stated !== undefined && !isBelow(end, stated) ? stated : assumed;
    const isLast = lasts.includes(end);
    if (isLast || isBelow(start, end)) events.push(["introduced", start], [isLast ? "last_affected" : "fixed", end]);
    previous = end;
  }
  const withoutEnd = previous === undefined ? (starts[0] ?? "0") : starts.find((start) => isBelow(previous, start));
  return ofEvents(withoutEnd === undefined ? events : [...events, ["introduced", withoutEnd]]);
}

/** Returns the versions that one statement calls affected, given all that is said about the same package. */
export function affectedVersions({ version, range, statement }: Said, all: readonly Said[]): Versions {
  if (range !== undefined) return readRange(range);
  if (version === undefined || statement.bound !== undefined) return betweenBounds(all);
  // The versions from an affected one up to the next first fix have the flaw too.
  const firstFixed = all.flatMap((one) => (one.statement.bound === "fix" ? (one.version ?? []) : [])).sort(byVersion);
  const fix = firstFixed.find((fixed) => isBelow(version, fixed));
  return ofEvents(
    fix === undefined
      ? []
      : [
          ["introduced", version],
          ["fixed", fix],
        ],
    [version],
  );
}
