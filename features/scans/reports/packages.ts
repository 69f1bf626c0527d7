// Groups a scan's findings by package, with what a person needs to act on each: where it is, and what to do.
import { SEVERITIES } from "../../../domain/claims/severity.js";
import { groupBy } from "../../../domain/common/lists.js";
import { counted } from "../../../domain/common/text.js";
import { compareBounds } from "../../../domain/cve/spans.js";
import { splitEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { byUrgency, type Finding, isCleared } from "../../../domain/matching/findings.js";
import { releaseKey } from "../../../domain/matching/ranges/bounds.js";
import type { GatedComponent, GatedFinding } from "../../../domain/policy/gate.js";
import { isSystemPurl } from "../../../domain/sbom/roles.js";
import { lookUpKey, type ScannedFile } from "../../../domain/scan/result.js";
import { labelOf } from "../../../domain/scan/rows.js";
import { upgradeCommand } from "./commands.js";
import type { Report } from "./report.js";

/** One package at one version, or the binaries of one source package. */
export interface AffectedPackage {
  label: string;
  /** Its ecosystem, and whether it is for development or has several binaries. */
  remarks: string[];
  /** Those that fail the gate come first, and then the most urgent. */
  findings: [GatedFinding, ...GatedFinding[]];
  /** Each place as `path:line`. */
  places: string[];
  /** What pulls it in, or null where that is not known. */
  via: string | null;
  /** What to move to, in words. */
  fix: string;
  command: string | null;
}

type Members = [GatedComponent, ...GatedComponent[]];

const byConcern = (a: GatedFinding, b: GatedFinding): number => Number(b.fails) - Number(a.fails) || byUrgency(a, b);

/** Returns each flaw once. Where the copies of a package differ, one that fails counts. */
function findingsOf(members: Members): GatedFinding[] {
  const all = [...new Set(members.map(({ findings }) => findings))].flat().sort(byConcern);
  return [...groupBy(all, ({ id }) => id).values()].flatMap((same) => same.slice(0, 1));
}

function highestFix(findings: readonly Finding[], ecosystem: string | null): string | undefined {
  const { scheme } = splitEcosystem(ecosystem ?? "").ecosystem;
  const compare = (a: string, b: string): number => {
    const [left, right] = [a, b].map((version) => (scheme ? releaseKey(version, scheme) : null));
    return scheme && left !== null && right !== null ? scheme.compare(left, right) : (compareBounds(a, b) ?? 0);
  };
  return [...new Set(findings.flatMap(({ fixedIn }) => fixedIn ?? []))].sort(compare).at(-1);
}

/** Returns the version to move to, and says how far it helps. */
export function fixOf(all: readonly Finding[], ecosystem: string | null): { target?: string; fix: string } {
  if (all.some(({ malicious }) => malicious)) return { fix: "remove it, and treat what ran it as compromised" };
  const findings = all.filter(({ vex }) => !isCleared(vex));
  if (findings.length === 0) return { fix: "none needed" };
  const clear = findings.find(({ lowestClearVersion }) => lowestClearVersion !== null)?.lowestClearVersion;
  if (clear) return { target: clear, fix: `upgrade to ${clear}` };
  const target = highestFix(findings, ecosystem);
  if (findings.every(({ fixState }) => fixState === "wont_fix")) return { fix: "the vendor will not fix it" };
  if (findings.every(({ fixState }) => fixState === "deferred")) return { fix: "the vendor has deferred the fix" };
  if (target === undefined) return { fix: "no fix is known" };
  const fixed = findings.filter(({ fixedIn }) => fixedIn !== null).length;
  const rest = fixed < findings.length ? `fixes ${fixed} of ${findings.length}` : "has known flaws of its own";
  return { target, fix: `upgrade to ${target}, which ${rest}` };
}

function viaOf(members: Members): string | null {
  if (members.some(({ direct }) => direct)) return "a direct dependency";
  const paths = members.flatMap(({ dependencyPath }) => (dependencyPath ? [dependencyPath.slice(0, -1)] : []));
  const [shortest = []] = paths.sort((a, b) => a.length - b.length);
  if (shortest.length > 0) return shortest.join(" > ");
  return members.every(({ direct }) => direct === false) ? "an indirect dependency" : null;
}

function placesOf({ locations = [] }: GatedComponent, files: ReadonlyMap<string, ScannedFile>): string[] {
  // The place inside an image says more than the image's own name.
  const inner = locations.filter(({ path }) => !files.has(path));
  return (inner.length > 0 ? inner : locations).map(({ path, line }) =>
    line === undefined ? path : `${path}:${line}`,
  );
}

function describePackage(members: Members, files: ReadonlyMap<string, ScannedFile>): AffectedPackage[] {
  const [component] = members;
  const [worst, ...others] = findingsOf(members);
  if (!worst) return [];
  const findings: AffectedPackage["findings"] = [worst, ...others];
  const names = new Set(members.map(({ name }) => name));
  const { target, fix } = fixOf(findings, component.ecosystem);
  const isOfOtherSource = isSystemPurl(component.purl) && (component.checkedAs ?? component).name !== component.name;
  const remarks = [
    worst.matchedBy === "cpe" ? "matched by CPE" : (component.ecosystem ?? "Nixpkgs"),
    ...(names.size > 1 ? [counted(names.size, "package")] : []),
    ...(names.size === 1 && isOfOtherSource ? [`as ${component.name ?? ""}`] : []),
    ...(members.every(({ dev }) => dev) ? ["dev"] : []),
  ];
  const described = {
    label: labelOf(names.size > 1 || isOfOtherSource ? { ...component, ...component.checkedAs } : component),
    remarks,
    findings,
    places: [...new Set(members.flatMap((member) => placesOf(member, files)))],
    via: viaOf(members),
    fix,
    command: target === undefined ? null : upgradeCommand(members, target, files),
  };
  return [described];
}

/** Returns the affected packages: those that fail the gate first, and then the most urgent. */
export function affectedPackages({ components, files }: Report): AffectedPackage[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const affected = components.filter(({ findings }) => findings.length > 0);
  const groups = [...groupBy(affected, lookUpKey).values()] as Members[];
  const packages = groups.flatMap((members) => describePackage(members, byPath));
  return packages.sort((a, b) => byConcern(a.findings[0], b.findings[0]));
}

/** Returns the id that people know a finding by: its CVE, if it is about just one. */
export function usualId({ id, cves }: GatedFinding): string {
  return cves.length === 1 ? (cves[0] ?? id) : id;
}

export const severityWord = ({ malicious, severity }: Finding): string => (malicious ? "malicious" : severity);

/** Counts a package's findings by severity, as in `1 critical, 2 high; 1 in KEV`. */
export function tally(findings: readonly Finding[]): string {
  const bySeverity = groupBy(findings, severityWord);
  const counts = ["malicious", ...SEVERITIES].flatMap((word) => {
    const count = bySeverity.get(word)?.length;
    return count ? [`${count} ${word === "unknown" ? "unrated" : word}`] : [];
  });
  const inKev = findings.filter(({ kev }) => kev).length;
  return `${counts.join(", ")}${inKev > 0 ? `; ${inKev} in KEV` : ""}`;
}

/** Says why some of a package's findings pass the gate, or returns null if none does. */
export function excusesOf(findings: readonly GatedFinding[]): string | null {
  const byExcuse = groupBy(findings, ({ excuse }) => excuse);
  const excuses = [...byExcuse].flatMap(([excuse, some]) =>
    excuse === undefined ? [] : [`${excuse} (${some.length})`],
  );
  return excuses.length === 0 ? null : excuses.join("; ");
}

/** Joins the first few of some names, and counts the rest. */
export function firstFew(names: readonly string[], shown: number): string {
  return `${names.slice(0, shown).join(", ")}${names.length > shown ? ` and ${names.length - shown} more` : ""}`;
}
