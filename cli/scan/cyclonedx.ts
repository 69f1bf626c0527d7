// A CycloneDX 1.6 vulnerability disclosure report.
import { cvePage, recordPage } from "../../domain/ids.js";
import { groupBy } from "../../domain/lists.js";
import { iso } from "../../domain/time.js";
import { VERSION } from "../package.js";
import type { Report } from "./gate.js";

const STATES = {
  not_affected: "not_affected",
  fixed: "resolved",
  affected: "exploitable",
  under_investigation: "in_triage",
  partial: "in_triage",
};

type Value = string | number | boolean | null | undefined;

function properties(values: Record<string, Value>): object[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === null || value === undefined ? [] : [{ name: `vulnlake:${name}`, value: String(value) }],
  );
}

export function toCycloneDx(report: Report, now: number): object {
  const refOf = (index: number): string => `component-${index + 1}`;
  const components = report.components.map(({ name, version, purl, status, reason }, index) => ({
    type: "library",
    "bom-ref": refOf(index),
    name: name ?? "unnamed",
    version: version ?? undefined,
    purl: purl?.startsWith("pkg:") ? purl : undefined,
    properties: properties({ status, reason }),
  }));
  const found = report.components.flatMap(({ findings }, index) =>
    findings.map((finding) => ({ finding, ref: refOf(index) })),
  );
  // An entry has one fix and one analysis, so a flaw that differs in those between components has several.
  const groups = groupBy(found, ({ finding }) => JSON.stringify([finding.id, finding.fixedIn, finding.vex]));
  const vulnerabilities = [...groups.values()].flatMap((group) =>
    group
      .slice(0, 1)
      .map(({ finding: { id, cves, summary, severity, cvssScore, fixedIn, kev, epss, malicious, vex } }) => ({
        id,
        source: { name: "OSV", url: recordPage("osv", id) },
        references: cves
          .filter((cve) => cve !== id)
          .map((cve) => ({ id: cve, source: { name: "CVE", url: cvePage(cve) } })),
        ratings: [{ severity, score: cvssScore ?? undefined }],
        description: summary ?? undefined,
        recommendation: fixedIn === null ? undefined : `Upgrade to ${fixedIn}`,
        analysis: vex && { state: STATES[vex.status], detail: vex.detail ?? vex.justification ?? undefined },
        affects: group.map(({ ref }) => ({ ref })),
        properties: properties({ kev, epss, malicious, fixedIn }),
      })),
  );
  const ages = Object.entries({ ...report.coverage.sources, ...report.coverage.ecosystems }).map(
    ([name, { dataAsOf }]) => [`dataAsOf:${name}`, dataAsOf ?? "not loaded"] as const,
  );
  const metadata = {
    timestamp: iso(now),
    tools: { components: [{ type: "application", name: "Vulnlake", version: VERSION }] },
    properties: properties({
      generation: report.generation,
      sample: report.sample,
      asOf: report.date,
      gate: report.gate.reason,
      ...Object.fromEntries(ages),
    }),
  };
  return { bomFormat: "CycloneDX", specVersion: "1.6", version: 1, metadata, components, vulnerabilities };
}
