// A CycloneDX 1.6 vulnerability disclosure report.
import { cvePage, recordPage } from "../../../domain/claims/ids.js";
import { groupBy } from "../../../domain/common/lists.js";
import { iso } from "../../../domain/common/time.js";
import type { Finding, Triage, VexMark } from "../../../domain/matching/findings.js";
import { CYCLONEDX_JUSTIFICATIONS, justificationOf } from "../../../domain/policy/vex/statement.js";
import type { ScannedComponent } from "../../../domain/scan/result.js";
import { adviceOn, labelOf } from "../../../domain/scan/rows.js";
import type { Report } from "./report.js";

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

function analysisOf({ status, justification, detail }: VexMark, triage: Triage | undefined): object {
  const known = justificationOf(justification);
  return {
    state: STATES[status],
    justification: known && CYCLONEDX_JUSTIFICATIONS[known],
    response: triage?.state === "accepted" ? ["will_not_fix"] : undefined,
    detail: detail ?? justification ?? undefined,
  };
}

function sourceOf({ id, provider, matchedBy = "purl" }: Finding): object {
  if (matchedBy !== "purl") return { name: "CVE", url: cvePage(id) };
  return provider === undefined ? { name: "OSV", url: recordPage("osv", id) } : { name: provider };
}

function componentOf(component: ScannedComponent, ref: string): object {
  const { name, version, purl, cpe, status, reason, reasonKind, checkedAs, direct, dev, locations = [] } = component;
  const occurrences = locations.map(({ path, line }) => ({ location: path, line }));
  return {
    type: "library",
    "bom-ref": ref,
    name: name ?? "unnamed",
    version: version ?? undefined,
    // A package from git or a path is not the published one that its purl would name.
    purl: purl?.startsWith("pkg:") && reasonKind !== "not_from_registry" ? purl : undefined,
    cpe,
    evidence: occurrences.length > 0 ? { occurrences } : undefined,
    properties: properties({
      ...{ status, reason, reasonKind, direct, dev },
      checkedAs: checkedAs && labelOf({ ...checkedAs, purl }),
    }),
  };
}

function vulnerabilityOf(finding: Finding): object {
  const { id, cves, summary, severity, cvssScore, fixedIn, lowestClearVersion, kev, epss, malicious, vex } = finding;
  const { matchedBy, severitySource, cveSeverity, exemption } = finding;
  const upgrade = lowestClearVersion ?? fixedIn;
  return {
    id,
    source: sourceOf(finding),
    references: cves
      .filter((cve) => cve !== id)
      .map((cve) => ({ id: cve, source: { name: "CVE", url: cvePage(cve) } })),
    ratings: [{ severity, score: cvssScore ?? undefined }],
    description: summary ?? undefined,
    recommendation: upgrade === null ? undefined : `Upgrade to ${upgrade}. ${adviceOn(finding)}`,
    analysis: vex && analysisOf(vex, finding.triage),
    properties: properties({
      kev,
      epss,
      malicious,
      fixedIn,
      lowestClearVersion,
      severitySource,
      cveSeverity,
      exemption: exemption?.kind,
      matchedBy,
    }),
  };
}

export function toCycloneDx(report: Report, now: number, toolVersion: string): object {
  const refOf = (index: number): string => `component-${index + 1}`;
  const components = report.components.map((component, index) => componentOf(component, refOf(index)));
  const referring = report.components.map(({ findings }, index) => ({ findings, index, ref: refOf(index) }));
  const found = [...groupBy(referring, ({ findings }) => findings)].flatMap(([findings, sharing]) => {
    const affects = sharing.map(({ ref }) => ({ ref }));
    return findings.map((finding) => ({ finding, sharing, affects }));
  });
  // An entry has one fix and one analysis, so a flaw that differs in those between components has several.
  const groups = groupBy(found, ({ finding: { id, fixedIn, lowestClearVersion, severity, exemption, vex } }) =>
    JSON.stringify([id, fixedIn, lowestClearVersion, severity, exemption, vex]),
  );
  const vulnerabilities = [...groups.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const inOrder = (): { ref: string }[] =>
      [first, ...others]
        .flatMap(({ sharing }) => sharing)
        .sort((a, b) => a.index - b.index)
        .map(({ ref }) => ({ ref }));
    return [{ ...vulnerabilityOf(first.finding), affects: others.length === 0 ? first.affects : inOrder() }];
  });
  const ages = Object.entries({ ...report.coverage.sources, ...report.coverage.ecosystems }).map(
    ([name, { dataAsOf }]) => [`dataAsOf:${name}`, dataAsOf ?? "not loaded"] as const,
  );
  const metadata = {
    timestamp: iso(now),
    tools: { components: [{ type: "application", name: "Vulnlake", version: toolVersion }] },
    properties: properties({
      generation: report.generation,
      sample: report.sample,
      asOf: report.date,
      gate: report.gate.reason,
      ...Object.fromEntries(ages),
      ...Object.fromEntries(report.doubts.map(({ kind, reason }, index) => [`doubt:${index + 1}:${kind}`, reason])),
    }),
  };
  return { bomFormat: "CycloneDX", specVersion: "1.6", version: 1, metadata, components, vulnerabilities };
}
