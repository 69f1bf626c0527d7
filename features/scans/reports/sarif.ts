// SARIF 2.1.0, with what GitHub code scanning reads.
import { isAbsolute, relative } from "node:path";
import { recordPage } from "../../../domain/claims/ids.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { preventsNoMatch } from "../../../domain/coverage/doubt.js";
import { DECISIONS } from "../../../domain/policy/excuses.js";
import type { GatedFinding } from "../../../domain/policy/gate.js";
import { adviceOn, labelOf } from "../../../domain/scan/rows.js";
import type { Report } from "./report.js";
import { countDistinctFindings } from "../../../domain/common/work.js";
import { withoutCopies } from "../../../domain/scan/result.js";

/** Stands in for a missing score, within each band. */
const BAND_SCORES = { critical: 9, high: 7, medium: 4, low: 1, unknown: null };

/** In a SARIF message, brackets make a link and braces a placeholder. */
const plain = (text: string): { text: string } => ({ text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") });

function ruleOf(finding: GatedFinding): object {
  const { id, provider, summary, severity, cvssScore, distributionRating, malicious, cves } = finding;
  // GitHub takes the severity from this score, so a distribution's rating must show in it.
  const stated = distributionRating === undefined ? cvssScore : null;
  const score = malicious ? 10 : (stated ?? BAND_SCORES[severity]);
  const properties = {
    tags: ["security", "vulnerability", ...cves.slice(0, 5)],
    "security-severity": score?.toFixed(1),
  };
  const helpUri = provider === undefined ? recordPage("osv", id) : undefined;
  return { id, shortDescription: plain(summary ?? id), helpUri, properties };
}

export function toSarif(report: Report, file: string, toolVersion: string): object {
  const uri =
    file === "-"
      ? "stdin"
      : (isAbsolute(file) ? relative(".", file) : file).split(/[/\\]/).map(encodeURIComponent).join("/");
  const locations = [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: 1 } } }];
  const rules = new Map<string, object>();
  const results = new Map<string, object>();
  for (const component of withoutCopies(report.components, (one) => one.purl ?? labelOf(one))) {
    countDistinctFindings("report", component.findings.length);
    for (const finding of component.findings) {
      const { id, fails, excuse, excuseKind, fixedIn, lowestClearVersion, kev, epss, advisories, cves, vex } = finding;
      const { severity, severitySource, cveSeverity } = finding;
      const fingerprint = sha256(`${component.purl ?? labelOf(component)} ${id}`);
      // Of a package's repeats, one that fails must be the one that is kept.
      if (results.has(fingerprint) && !fails) continue;
      if (!rules.has(id)) rules.set(id, ruleOf(finding));
      results.set(fingerprint, {
        ruleId: id,
        level: fails ? "error" : "note",
        message: plain(`${labelOf(component)} has ${id}${kev ? ", which is in KEV" : ""}. ${adviceOn(finding)}`),
        locations,
        partialFingerprints: { "vulnlake/v1": fingerprint },
        suppressions: DECISIONS.some((kind) => kind === excuseKind)
          ? [{ kind: "external", justification: excuse }]
          : undefined,
        properties: {
          purl: component.purl,
          severity,
          severitySource,
          cveSeverity,
          advisories,
          cves,
          kev,
          epss,
          fixedIn,
          lowestClearVersion,
          vex,
        },
      });
    }
  }
  const warning = (text: string, reasonKind: string | undefined): object => ({
    level: "warning",
    message: plain(text),
    properties: { reasonKind },
  });
  const notifications = [
    ...report.components
      .filter(({ reason }) => reason !== undefined)
      .map((component) =>
        warning(`${labelOf(component)} was not checked: ${component.reason ?? ""}`, component.reasonKind),
      ),
    ...report.doubts
      .filter(preventsNoMatch)
      .map(({ kind, reason }) => warning(`The scan may be incomplete: ${reason}`, kind)),
    ...(report.unappliedVex ?? []).map(({ vulnerability, reason, reasonKind }) =>
      warning(`A VEX statement on ${vulnerability} was not applied: ${reason}`, reasonKind),
    ),
  ];
  const { gate, summary, coverage, doubts, sample, generation } = report;
  const run = {
    tool: { driver: { name: "Vulnlake", version: toolVersion, rules: [...rules.values()] } },
    invocations: [
      {
        executionSuccessful: gate.exitCode !== 2,
        exitCode: gate.exitCode,
        exitCodeDescription: gate.reason,
        toolExecutionNotifications: notifications,
      },
    ],
    results: [...results.values()],
    properties: { summary, coverage, doubts, sample, generation },
  };
  return { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
}
