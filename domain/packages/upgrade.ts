import type { Finding } from "./findings.js";
import { match, type Matches, type Selection } from "./matcher.js";
import { type Bound, Installed, intervalsOf } from "./ranges.js";

export interface Upgrade {
  /** Null when no known version is better. */
  target: string | null;
  crossesMajor: boolean | null;
  /** Finding ids. */
  clears: string[];
  unfixable: { id: string; advisories: string[]; reason: string }[];
  /** Findings that were not asked about, and that the target still has. */
  remaining: string[];
}

function majorOf(version: string): string {
  return /^(?:\d+[:!])?\D*(\d+)/.exec(version)?.[1] ?? version;
}

/**
 * The lowest stated fix that clears the most of `wanted`, then the most of the rest, and that brings no advisory of its own.
 * Only versions that some advisory names as a fix are known to exist.
 */
export function planUpgrade(
  selection: Selection | null,
  findings: readonly Finding[],
  wanted: (finding: Finding) => boolean,
): Upgrade {
  if (!selection || findings.length === 0)
    return { target: null, crossesMajor: null, clears: [], unfixable: [], remaining: [] };
  const { scheme } = selection.ecosystem;
  const version = selection.version ?? "";
  const installed = scheme ? new Installed(version).keyIn(scheme) : null;
  const now = match(selection, version);
  const idsOf = ({ hits, undecided }: Matches): string[] => [...hits, ...undecided].map(({ advisory }) => advisory.id);
  const [present, hitNow] = [new Set(idsOf(now)), new Set(now.hits.map(({ advisory }) => advisory.id))];

  const fixes = new Map<string, Bound>();
  for (const { fixed } of selection.candidates.flatMap(({ entries }) =>
    entries.flatMap((entry) => intervalsOf(entry, scheme)),
  )) {
    const key = scheme && fixed && installed !== null ? new Installed(fixed.text).keyIn(scheme) : null;
    if (scheme && fixed && key !== null && scheme.compare(key, installed) > 0)
      fixes.set(fixed.text, { text: fixed.text, key });
  }
  const cost = (left: readonly Finding[]): number => left.filter(wanted).length * (findings.length + 1) + left.length;
  let best = { target: null as string | null, left: findings };
  for (const { text } of [...fixes.values()].sort((a, b) => scheme?.compare(a.key, b.key) ?? 0)) {
    const there = match(selection, text);
    if (there.hits.some(({ advisory }) => !hitNow.has(advisory.id)) || idsOf(there).some((id) => !present.has(id)))
      continue;
    const standing = new Set(idsOf(there));
    const left = findings.filter(({ advisories }) => advisories.some((id) => standing.has(id)));
    if (cost(left) < cost(best.left) && left.filter(wanted).length < findings.filter(wanted).length)
      best = { target: text, left };
    if (best.left.length === 0) break;
  }

  const { target, left } = best;
  const why = ({ malicious, fixedIn }: Finding): string =>
    malicious
      ? "the package is malicious; remove it"
      : fixedIn === null
        ? "no fixed version is known"
        : "every version that fixes it has another advisory";
  return {
    target,
    crossesMajor: target === null ? null : majorOf(target) !== majorOf(version),
    clears: findings.filter((finding) => !left.includes(finding)).map(({ id }) => id),
    unfixable: left
      .filter(wanted)
      .map((finding) => ({ id: finding.id, advisories: finding.advisories, reason: why(finding) })),
    remaining: left.filter((finding) => !wanted(finding)).map(({ id }) => id),
  };
}
