// OSV's range evaluation (https://ossf.github.io/osv-schema/#evaluation), with a third result: cannot tell.
import type { AffectedRange } from "../claims.js";
import { MAX_VERSION_LENGTH, type Scheme } from "../versions/scheme.js";
import { semver } from "../versions/semver.js";
import type { PackageEntry } from "./affected.js";

export interface Bound {
  text: string;
  key: unknown;
}

/** A missing bound is open. `fixed` excludes its version, and `lastAffected` includes it. */
export interface Interval {
  introduced: Bound | null;
  fixed?: Bound;
  lastAffected?: Bound;
}

type Compiled =
  { scheme: Scheme; intervals: Interval[]; limits: Bound[] } | { everything: true } | { unusable: string };

export type Verdict =
  { affected: true; fixedIn: string | null; range: string } | { affected: false } | { affected: null; reason: string };

const CLEAR: Verdict = { affected: false };

/** An installed version, parsed at most once for each scheme. */
export class Installed {
  private readonly keys = new Map<Scheme, unknown>();

  constructor(readonly text: string) {}

  /** Null when it is not a release in that scheme. */
  keyIn(scheme: Scheme): unknown {
    const { text, keys } = this;
    if (!keys.has(scheme))
      keys.set(scheme, text.length <= MAX_VERSION_LENGTH && scheme.isRelease(text) ? scheme.parse(text) : null);
    return keys.get(scheme);
  }
}

function compile({ type, events }: AffectedRange, own: Scheme | undefined): Compiled {
  if (type === "GIT") return { unusable: "its range is made of git commits" };
  if (events.length > 0 && events.every(([kind, text]) => kind === "introduced" && text === "0"))
    return { everything: true };
  // The schemes that extend SemVer know their own spellings of it.
  const scheme =
    type === "ECOSYSTEM" || (type === "SEMVER" && own?.extendsSemver) ? own : type === "SEMVER" ? semver : undefined;
  if (!scheme) return { unusable: `no version order is known for its ${type} range` };
  if (!events.some(([kind]) => kind === "introduced")) return { unusable: "its range has no start" };

  const bounds: (Bound & { kind: string })[] = [];
  let open: Interval | null = null;
  for (const [kind, text] of events) {
    if (kind === "introduced" && text === "0") open = { introduced: null };
    else if (kind !== "limit" || text !== "*") {
      const key = text !== "" && text.length <= MAX_VERSION_LENGTH ? scheme.parse(text) : null;
      if (key === null)
        return { unusable: `its bound ${JSON.stringify(text.slice(0, 60))} is not a ${scheme.name} version` };
      bounds.push({ kind, text, key });
    }
  }
  const intervals: Interval[] = open ? [open] : [];
  const sorted = bounds.filter(({ kind }) => kind !== "limit").sort((a, b) => scheme.compare(a.key, b.key));
  for (let at = 0; at < sorted.length;) {
    const equal = sorted.slice(at).filter(({ key }) => scheme.compare(key, sorted[at]?.key) === 0);
    at += Math.max(1, equal.length);
    // At one version, an interval that is open ends before the next begins; otherwise one begins and ends there.
    const wasOpen = open !== null;
    for (const bound of equal.sort(
      (a, b) => (Number(a.kind === "introduced") - Number(b.kind === "introduced")) * (wasOpen ? 1 : -1),
    )) {
      if (bound.kind === "introduced") {
        if (!open) intervals.push((open = { introduced: bound }));
      } else if (open) {
        open[bound.kind === "fixed" ? "fixed" : "lastAffected"] = bound;
        open = null;
      }
    }
  }
  return { scheme, intervals, limits: bounds.filter(({ kind }) => kind === "limit") };
}

const compiled = new WeakMap<PackageEntry, Compiled[]>();

function rangesOf(entry: PackageEntry, scheme: Scheme | undefined): Compiled[] {
  if (!compiled.has(entry))
    compiled.set(
      entry,
      entry.ranges.map((range) => compile(range, scheme)),
    );
  return compiled.get(entry) ?? [];
}

export function describeInterval({ introduced, fixed, lastAffected }: Interval): string {
  const ends = [
    introduced && `>=${introduced.text}`,
    fixed && `<${fixed.text}`,
    lastAffected && `<=${lastAffected.text}`,
  ];
  return ends.filter(Boolean).join(", ") || "*";
}

export function intervalsOf(entry: PackageEntry, scheme: Scheme | undefined): Interval[] {
  return rangesOf(entry, scheme).flatMap((range) =>
    "intervals" in range ? range.intervals : "everything" in range ? [{ introduced: null }] : [],
  );
}

function isListed(
  { versions }: PackageEntry,
  installed: Installed,
  scheme: Scheme | undefined,
  byValue: boolean,
): boolean {
  if (versions === "" || installed.text === "") return false;
  const bare = installed.text.replace(/^v(?=\d)/, "");
  if (versions.includes(bare) && versions.split("\n").some((listed) => listed === bare || listed === `v${bare}`))
    return true;
  const key = byValue && scheme ? installed.keyIn(scheme) : null;
  if (!scheme || key === null) return false;
  return versions.split("\n").some((listed) => {
    const other = new Installed(listed).keyIn(scheme);
    return other !== null && scheme.compare(key, other) === 0;
  });
}

/** Judges one version by an advisory's entries for one package. One hit is enough. */
export function judge(entries: readonly PackageEntry[], installed: Installed, own: Scheme | undefined): Verdict {
  let hit: { interval: Interval; scheme?: Scheme } | undefined;
  let doubt: string | undefined;
  let ordered = false;
  let commitsOnly = false;
  for (const entry of entries) {
    for (const [index, range] of rangesOf(entry, own).entries()) {
      if ("everything" in range) hit ??= { interval: { introduced: null } };
      else if ("unusable" in range) {
        if (entry.ranges[index]?.type === "GIT") commitsOnly = true;
        else doubt = range.unusable;
      } else {
        const { scheme, intervals, limits } = range;
        const key = installed.keyIn(scheme);
        if (key === null) {
          doubt = `the version is not a ${scheme.name} version`;
          continue;
        }
        ordered = true;
        const against = (bound: Bound): number => scheme.compare(key, bound.key);
        if (limits.length > 0 && limits.every((limit) => against(limit) >= 0)) continue;
        const interval = intervals.find(
          ({ introduced, fixed, lastAffected }) =>
            (!introduced || against(introduced) >= 0) &&
            (!fixed || against(fixed) < 0) &&
            (!lastAffected || against(lastAffected) <= 0),
        );
        // Of several that hold the version, the one with the last fix: an earlier fix would leave it in the other.
        const later =
          interval?.fixed &&
          (!hit?.interval.fixed ||
            (hit.scheme === scheme && scheme.compare(interval.fixed.key, hit.interval.fixed.key) > 0));
        if (interval && (!hit || later)) hit = { interval, scheme };
      }
    }
  }
  if (hit) return { affected: true, fixedIn: hit.interval.fixed?.text ?? null, range: describeInterval(hit.interval) };
  if (entries.some((entry) => isListed(entry, installed, own, !ordered)))
    return { affected: true, fixedIn: null, range: `=${installed.text}` };
  if (doubt !== undefined) return { affected: null, reason: doubt };
  if (ordered) return CLEAR;
  if (commitsOnly) return { affected: null, reason: "its range is made only of git commits" };
  return entries.some(({ versions }) => versions !== "") ? CLEAR : { affected: null, reason: "it states no versions" };
}
