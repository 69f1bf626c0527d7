// Prepares a scan for people to read: each flaw once, with the packages that share it.
import { groupBy } from "../common/lists.js";
import { byUrgency, type Finding } from "../matching/findings.js";
import type { GatedComponent, GatedFinding } from "../policy/gate.js";
import { flawKey, lookUpKey, type ScannedComponent } from "./result.js";

export interface FindingRow {
  /** The package, or the source package of several binaries. */
  label: string;
  finding: GatedFinding;
}

/** Returns a component's `name@version`, with its purl in place of a missing name. */
export function labelOf({ name, version, purl }: Pick<ScannedComponent, "name" | "version" | "purl">): string {
  return `${name ?? purl ?? "(unnamed)"}${version === null ? "" : `@${version}`}`;
}

/**
 * Returns a row for each finding, most urgent first. The copies of a package share a row, and so do the binaries of one
 * source package.
 */
export function findingRows(components: readonly GatedComponent[]): FindingRow[] {
  // Components that were judged as one share their list of findings, so each list is gone through once.
  const sharingFindings = [...groupBy(components, ({ findings }) => findings).values()];
  const alike = sharingFindings.flatMap((some) => [...groupBy(some, lookUpKey).values()]);
  const all = alike.flatMap(([component, ...others]) => {
    if (!component) return [];
    const names = new Set([component, ...others].map(({ name }) => name));
    return component.findings.map((finding) => ({ component, names, finding }));
  });
  const shared = groupBy(all, ({ component, finding }) => `${flawKey(component, finding)} ${finding.excuse ?? ""}`);
  const rows = [...shared.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const { component, finding } = first;
    const names = others.length === 0 ? first.names : new Set([first, ...others].flatMap((one) => [...one.names]));
    const source = labelOf({ ...component, ...component.checkedAs });
    return [{ label: names.size > 1 ? `${source} (${names.size} packages)` : labelOf(component), finding }];
  });
  return rows.sort((a, b) => byUrgency(a.finding, b.finding));
}

/**
 * Returns a note on how the CVE and the distribution rate a finding, or null unless its severity differs from its
 * CVE's.
 */
export function severityNote({ severitySource, distributionRating, cveSeverity }: Finding): string | null {
  if (cveSeverity === undefined) return null;
  const byDistribution = distributionRating === undefined ? "" : `${severitySource ?? ""} says ${distributionRating}, `;
  return `${byDistribution}the CVE is rated ${cveSeverity}`;
}

/**
 * Returns the sentences that say what to upgrade to. A fix that has flaws of its own is never given without saying
 * more.
 */
export function adviceOn({
  fixedIn,
  lowestClearVersion,
}: Pick<GatedFinding, "fixedIn" | "lowestClearVersion">): string {
  const clear = lowestClearVersion ? `The lowest version without a known flaw is ${lowestClearVersion}.` : "";
  if (fixedIn === null) return `No fix is known. ${clear}`.trim();
  if (fixedIn === lowestClearVersion) return `It is fixed in ${fixedIn}.`;
  return `It is fixed in ${fixedIn}. ${clear || "No version is known to be free of flaws."}`;
}
