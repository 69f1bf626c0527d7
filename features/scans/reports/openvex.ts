// A scan as OpenVEX 0.2.0: a statement for each flaw in each package, ready to be edited and given back with --vex.
import { sha256 } from "../../../domain/common/canonical-json.js";
import { iso } from "../../../domain/common/time.js";
import { countDistinctFindings } from "../../../domain/common/work.js";
import type { GatedComponent, GatedFinding } from "../../../domain/policy/gate.js";
import { justificationOf } from "../../../domain/policy/vex/statement.js";
import { adviceOn } from "../../../domain/scan/rows.js";
import type { Report, ReportOptions } from "./report.js";

function statusOf(finding: GatedFinding): object {
  const { status = "affected", justification = null, detail = null } = finding.vex ?? {};
  if (finding.triage?.state === "accepted") return { status, action_statement: detail };
  if (status === "affected") return { status, action_statement: adviceOn(finding), status_notes: detail ?? undefined };
  if (status === "fixed") return { status, status_notes: detail ?? undefined };
  if (status !== "not_affected") return { status: "under_investigation", status_notes: detail ?? undefined };
  const known = justificationOf(justification);
  const prose = detail ?? (known ? undefined : (justification ?? "No reason was given."));
  return { status, justification: known, impact_statement: prose };
}

function productOf({ purl, cpe }: GatedComponent): object | null {
  if (purl?.startsWith("pkg:")) return { "@id": purl };
  return cpe === undefined ? null : { identifiers: { [cpe.startsWith("cpe:/") ? "cpe22" : "cpe23"]: cpe } };
}

export function toOpenVex(report: Report, { now, toolVersion }: ReportOptions): object {
  const statements = new Map<string, { statement: object; fails: boolean }>();
  const seen = new Map<GatedFinding[], Set<string>>();
  for (const component of report.components) {
    const product = productOf(component);
    const productKey = JSON.stringify(product);
    const products = seen.get(component.findings) ?? new Set<string>();
    if (!product || products.has(productKey)) continue;
    seen.set(component.findings, products.add(productKey));
    countDistinctFindings("report", component.findings.length);
    for (const { id, reason } of component.undecided ?? []) {
      const statement = { vulnerability: { name: id }, products: [product], status: "under_investigation" };
      statements.set(`${productKey} ${id}`, { statement: { ...statement, status_notes: reason }, fails: false });
    }
    for (const finding of component.findings) {
      const { id, aliases, cves, summary, fails } = finding;
      // Of a package's copies, one that fails must be the one that is kept.
      if (statements.get(`${productKey} ${id}`)?.fails) continue;
      const others = [...new Set([...aliases, ...(cves.length === 1 ? cves : [])])].filter((other) => other !== id);
      const vulnerability = {
        name: id,
        aliases: others.length > 0 ? others : undefined,
        description: summary ?? undefined,
      };
      statements.set(`${productKey} ${id}`, {
        statement: { vulnerability, products: [product], ...statusOf(finding) },
        fails,
      });
    }
  }
  const all = [...statements.values()].map(({ statement }) => statement);
  return {
    "@context": "https://openvex.dev/ns/v0.2.0",
    "@id": `urn:vulnlake:vex:${sha256(JSON.stringify([now, [...statements.keys()]]))}`,
    author: "Vulnlake",
    timestamp: iso(now),
    version: 1,
    tooling: `Vulnlake ${toolVersion}`,
    statements: all,
  };
}
