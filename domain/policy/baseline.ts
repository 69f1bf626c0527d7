// A baseline is an earlier scan, whose findings pass the gate.
import { BadInput } from "../common/errors.js";
import { list, object, objects, text, texts } from "../common/json.js";
import type { Finding } from "../matching/findings.js";
import type { ScannedComponent } from "../scan/result.js";

interface KnownFinding {
  ids: string[];
  cves: string[];
  kev: boolean;
}

/** The findings of the earlier scan by package, whatever the package's version. */
export type Baseline = ReadonlyMap<string, KnownFinding[]>;

function keyOf({ ecosystem, name }: Pick<ScannedComponent, "ecosystem" | "name">): string {
  return `${ecosystem?.replace(/:.*/, "") ?? ""} ${name ?? ""}`;
}

/** Reads a baseline from the JSON output of an earlier scan, by the command or the API. */
export function readBaseline(document: unknown): Baseline {
  const { components, summary } = object(object(document).data ?? document);
  if (!Array.isArray(components) || !("findings" in object(summary)))
    throw new BadInput("malformed", 'It must be the output of "vulnlake scan --format json".');
  const baseline = new Map<string, KnownFinding[]>();
  for (const { name, ecosystem, findings } of objects(components)) {
    const key = keyOf({ name: text(name), ecosystem: text(ecosystem) });
    const known = objects(findings).map(({ id, advisories, aliases, cves, kev }) => ({
      ids: texts([id, ...list(advisories), ...list(aliases)]),
      cves: texts(cves),
      kev: kev === true,
    }));
    baseline.set(key, [...(baseline.get(key) ?? []), ...known]);
  }
  return baseline;
}

/** Tells whether the baseline had a finding. One that has since entered KEV counts as new. */
export function isInBaseline(finding: Finding, component: ScannedComponent, baseline: Baseline): boolean {
  // Several findings can share a notice, so where both have CVEs, those must agree too.
  const isSameFlaw = ({ ids, cves }: KnownFinding): boolean =>
    finding.advisories.some((id) => ids.includes(id)) &&
    (cves.length === 0 || finding.cves.length === 0 || finding.cves.some((cve) => cves.includes(cve)));
  return baseline.get(keyOf(component))?.some((known) => isSameFlaw(known) && (known.kev || !finding.kev)) ?? false;
}
