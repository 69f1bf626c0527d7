// Which findings fail a build.
import { BadInput } from "../errors.js";
import { foldId } from "../ids.js";
import { list, object, objects, text, texts } from "../json.js";
import { coverageBy, type Finding } from "../packages/findings.js";
import { SEVERITIES, type Severity } from "../severity.js";
import { instantOrEndOfDay } from "../time.js";
import { isCleared } from "./vex.js";

export interface Policy {
  /** With neither this nor `kev`, every finding fails. */
  severity: Severity | null;
  kev: boolean;
  onlyFixed: boolean;
  allowUnscored: boolean;
  ignores: readonly Ignore[];
  baseline: Baseline;
}

export interface Ignore {
  id: string;
  /** A package's name, or its purl with or without the version. Null for every package. */
  package: string | null;
  reason: string;
  expires: string;
}

interface Package {
  purl: string | null;
  name: string | null;
  ecosystem: string | null;
}

/** By package, whatever its version: the findings that an earlier scan had. */
export type Baseline = ReadonlyMap<string, { ids: string[]; kev: boolean }[]>;

const packageOf = ({ ecosystem, name }: Package): string => `${ecosystem?.replace(/:.*/, "") ?? ""} ${name ?? ""}`;

export function readIgnores(document: unknown): Ignore[] {
  const entries = Array.isArray(document) ? document : object(document).ignore;
  if (!Array.isArray(entries))
    throw new BadInput("malformed", 'It must be {"ignore": [{"id": …, "reason": …, "expires": "YYYY-MM-DD"}]}.');
  return entries.map(object).map((entry, index) => {
    const refuse = (problem: string): never => {
      throw new BadInput("malformed", `Entry ${index + 1} ${problem}.`);
    };
    // A mistyped "package" would widen the entry to every package.
    const stray = Object.keys(entry).find((field) => !["id", "package", "reason", "expires"].includes(field));
    if (stray !== undefined) refuse(`has the unknown field "${stray}"`);
    return {
      id: foldId(text(entry.id) ?? refuse('has no "id"')),
      package:
        entry.package === undefined
          ? null
          : (text(entry.package) ?? refuse('has a "package" that is not a name or purl')),
      reason: text(text(entry.reason)?.trim()) ?? refuse('has no "reason"'),
      expires: instantOrEndOfDay(text(entry.expires) ?? "") ?? refuse('needs "expires" as YYYY-MM-DD'),
    };
  });
}

/** Takes the JSON output of an earlier scan, from the command or the API. */
export function readBaseline(document: unknown): Baseline {
  const { components, summary } = object(object(document).data ?? document);
  if (!Array.isArray(components) || !("findings" in object(summary)))
    throw new BadInput("malformed", 'It must be the output of "vulnlake scan --format json".');
  const baseline = new Map<string, { ids: string[]; kev: boolean }[]>();
  for (const { name, ecosystem, findings } of objects(components)) {
    const key = packageOf({ purl: null, name: text(name), ecosystem: text(ecosystem) });
    const known = objects(findings).map(({ id, advisories, aliases, kev }) => ({
      ids: texts([id, ...list(advisories), ...list(aliases)]),
      kev: kev === true,
    }));
    baseline.set(key, [...(baseline.get(key) ?? []), ...known]);
  }
  return baseline;
}

function isAbout(ignore: Ignore, { name, purl }: Package): boolean {
  const named = ignore.package;
  return (
    named === null || named === name || purl === named || ["@", "?", "#"].some((next) => purl?.startsWith(named + next))
  );
}

/** Why a finding does not fail the build, or null if it does. Expired entries must already be out of the policy. */
export function excuseFor(finding: Finding, component: Package, policy: Policy): string | null {
  if (finding.malicious) return null;
  if (isCleared(finding.vex)) return `VEX: ${finding.vex?.status ?? ""}`;
  const ignores = policy.ignores.filter(
    (ignore) => isAbout(ignore, component) && coverageBy(new Set([ignore.id]), finding) !== "none",
  );
  const [ignore] = ignores;
  if (ignore && coverageBy(new Set(ignores.map(({ id }) => id)), finding) === "all")
    return `ignored until ${ignore.expires.slice(0, 10)}: ${ignore.reason}`;
  // A known finding that has since entered KEV is news.
  const known = policy.baseline
    .get(packageOf(component))
    ?.some(({ ids, kev }) => finding.advisories.some((id) => ids.includes(id)) && (kev || !finding.kev));
  if (known) return "in the baseline";
  if (policy.onlyFixed && finding.fixedIn === null) return "no fix yet";
  if ((policy.severity === null && !policy.kev) || (policy.kev && finding.kev)) return null;
  if (policy.severity === null) return "not in KEV";
  if (finding.severity === "unknown") return policy.allowUnscored ? "unscored" : null;
  return SEVERITIES.indexOf(finding.severity) <= SEVERITIES.indexOf(policy.severity)
    ? null
    : `below ${policy.severity}`;
}
