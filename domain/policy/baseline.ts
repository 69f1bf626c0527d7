// A baseline is an earlier scan, whose findings pass the gate.
import { BadInput } from "../common/errors.js";
import { list, object, objects, text, texts } from "../common/json.js";
import type { Finding } from "../matching/findings.js";
import type { ScannedComponent } from "../scan/result.js";
import { groupBy } from "../common/lists.js";

interface KnownFinding {
  cves: string[];
  kev: boolean;
}

/** The findings of the earlier scan by package and id, whatever the package's version. */
export type Baseline = ReadonlyMap<string, KnownFinding[]>;

function keyOf({ ecosystem, name }: Pick<ScannedComponent, "ecosystem" | "name">, id: string): string {
  return `${ecosystem?.replace(/:.*/, "") ?? ""} ${name ?? ""} ${id}`;
}

/** Reads a baseline from the JSON output of an earlier scan, by the command or the API. */
export function readBaseline(document: unknown): Baseline {
  const { components, summary } = object(object(document).data ?? document);
  if (!Array.isArray(components) || !("findings" in object(summary)))
    throw new BadInput("malformed", 'It must be the output of "vulnlake scan --format json".');
  const entries = objects(components).flatMap(({ name, ecosystem, findings }) =>
    objects(findings).flatMap(({ id, advisories, aliases, cves, kev }) => {
      const known = { cves: texts(cves), kev: kev === true };
      const ids = new Set(texts([id, ...list(advisories), ...list(aliases)]));
      return [...ids].map((one) => ({ key: keyOf({ name: text(name), ecosystem: text(ecosystem) }, one), ...known }));
    }),
  );
  return groupBy(entries, ({ key }) => key);
}

/** Tells whether the baseline had a finding. One that has since entered KEV counts as new. */
export function isInBaseline(finding: Finding, component: ScannedComponent, baseline: Baseline): boolean {
  // Several findings can share a notice, so where both have CVEs, those must agree too.
  const isSameFlaw = ({ cves }: KnownFinding): boolean =>
    cves.length === 0 || finding.cves.length === 0 || finding.cves.some((cve) => cves.includes(cve));
  if (baseline.size === 0) return false;
  return finding.advisories.some((id) =>
    baseline.get(keyOf(component, id))?.some((known) => isSameFlaw(known) && (known.kev || !finding.kev)),
  );
}
