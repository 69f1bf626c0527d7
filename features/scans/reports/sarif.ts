// SARIF 2.1.0, with what GitHub code scanning reads.
import { isAbsolute, relative } from "node:path";
import { cvePage, recordPage } from "../../../domain/claims/ids.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { preventsNoMatch } from "../../../domain/coverage/doubt.js";
import { DECISIONS } from "../../../domain/policy/excuses.js";
import type { GatedComponent, GatedFinding } from "../../../domain/policy/gate.js";
import { adviceOn, labelOf } from "../../../domain/scan/rows.js";
import type { Report, ReportOptions } from "./report.js";
import { groupBy } from "../../../domain/common/lists.js";
import { shorten } from "../../../domain/common/text.js";
import type { Location } from "../../../domain/sbom/component.js";
import { countDistinctFindings } from "../../../domain/common/work.js";
import { withoutCopies } from "../../../domain/scan/result.js";

/** Stands in for a missing score, within each band. */
const BAND_SCORES = { critical: 9, high: 7, medium: 4, low: 1, unknown: null };

/** In a SARIF message, brackets make a link and braces a placeholder. */
const plain = (text: string): { text: string } => ({ text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") });

/** GitHub allows 1,024 characters, and escaping may double a text. */
const MAX_DESCRIPTION_LENGTH = 500;

const pageOf = ({ id, provider, cves: [cve], matchedBy = "purl" }: GatedFinding): string => {
  // A vendor's advisory has no page at OSV.
  if (provider !== undefined && cve !== undefined) return cvePage(cve);
  return matchedBy === "purl" ? recordPage("osv", id) : cvePage(id);
};

function ruleOf(finding: GatedFinding): object {
  const { id, provider, summary, severity, cvssScore, distributionRating, malicious, cves } = finding;
  // GitHub takes the severity from this score, so a distribution's rating must show in it.
  const stated = distributionRating === undefined ? cvssScore : null;
  const score = malicious ? 10 : (stated ?? BAND_SCORES[severity]);
  const properties = {
    tags: ["security", "vulnerability", ...cves.slice(0, 5)],
    "security-severity": score?.toFixed(1),
  };
  const helpUri = provider === undefined ? pageOf(finding) : undefined;
  const description = `${summary ?? id}${cves.length > 0 ? ` (${cves.slice(0, 5).join(", ")})` : ""}`;
  return {
    id,
    shortDescription: plain(shorten(summary ?? id, MAX_DESCRIPTION_LENGTH)),
    fullDescription: plain(shorten(description, MAX_DESCRIPTION_LENGTH)),
    help: plain([description, adviceOn(finding), helpUri ?? ""].join("\n").trim()),
    helpUri,
    properties,
  };
}

function uriOf(path: string): string {
  if (path === "standard input") return "stdin";
  const steps = (isAbsolute(path) ? relative(".", path) : path).toWellFormed().split(/[/\\]/);
  return steps.map(encodeURIComponent).join("/");
}

/** Returns the first place in each scanned file that lists a component. GitHub shows one location of a result. */
function placesOf({ locations = [] }: GatedComponent, scanned: ReadonlySet<string>): Location[] {
  const inFiles = locations.filter(({ path }) => scanned.has(path));
  return [...groupBy(inFiles, ({ path }) => path).values()].flatMap((some) => some.slice(0, 1));
}

const isDecided = ({ excuseKind }: GatedFinding): boolean => DECISIONS.some((kind) => kind === excuseKind);

function resultOf(component: GatedComponent, finding: GatedFinding, { path, line = 1 }: Location): object {
  const { id, fails, excuse, fixedIn, lowestClearVersion, kev, epss, advisories, cves, vex } = finding;
  const { severity, severitySource, cveSeverity, matchedBy } = finding;
  const { purl, direct, dev, dependencyPath = [] } = component;
  const identity = `${purl ?? labelOf(component)} ${id}`;
  const via = dependencyPath.length > 1 ? ` It comes through ${dependencyPath.slice(0, -1).join(" > ")}.` : "";
  const region = { startLine: line, startColumn: 1, endLine: line, endColumn: 2 };
  return {
    ruleId: id,
    level: fails ? "error" : "note",
    message: plain(`${labelOf(component)} has ${id}${kev ? ", which is in KEV" : ""}. ${adviceOn(finding)}${via}`),
    locations: [{ physicalLocation: { artifactLocation: { uri: uriOf(path) }, region } }],
    partialFingerprints: {
      "vulnlake/v1": sha256(identity),
      // GitHub tells alerts apart by this one alone. It leaves out the line, so that an alert survives other edits.
      primaryLocationLineHash: `${sha256(`${path} ${identity}`).slice(0, 16)}:1`,
    },
    suppressions: isDecided(finding) ? [{ kind: "external", justification: excuse }] : undefined,
    properties: {
      ...{ purl, direct, dev, matchedBy, severity, severitySource, cveSeverity },
      ...{ advisories, cves, kev, epss, fixedIn, lowestClearVersion, vex },
    },
  };
}

/** Returns each finding once for each file that has it. */
function occurrencesIn({ components, files }: Report) {
  const scanned = new Set(files.map(({ path }) => path));
  const occurrences = new Map<string, { component: GatedComponent; finding: GatedFinding; place: Location }>();
  const keyOf = (one: GatedComponent): string => `${one.purl ?? labelOf(one)} ${one.locations?.[0]?.path ?? ""}`;
  for (const component of withoutCopies(components, keyOf)) {
    for (const place of placesOf(component, scanned)) {
      countDistinctFindings("report", component.findings.length);
      for (const finding of component.findings) {
        const key = `${place.path} ${component.purl ?? labelOf(component)} ${finding.id}`;
        // Of a package's repeats, one that fails must be the one that is kept.
        if (finding.fails || !occurrences.has(key)) occurrences.set(key, { component, finding, place });
      }
    }
  }
  return [...occurrences.values()];
}

export function toSarif(report: Report, { toolVersion, details }: ReportOptions): object {
  const all = occurrencesIn(report);
  // GitHub ignores suppressions, and would open an alert for each finding that somebody has dealt with.
  const listed = details ? all : all.filter(({ finding }) => !isDecided(finding));
  const byRule = groupBy(listed, ({ finding }) => finding.id);
  const rules = [...byRule.values()].flatMap(([first]) => (first ? [ruleOf(first.finding)] : []));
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
  const { gate, summary, coverage, doubts, sample, generation, files } = report;
  const run = {
    tool: { driver: { name: "Vulnlake", version: toolVersion, rules } },
    invocations: [
      {
        executionSuccessful: gate.exitCode !== 2,
        exitCode: gate.exitCode,
        exitCodeDescription: gate.reason,
        toolExecutionNotifications: notifications,
      },
    ],
    results: listed.map(({ component, finding, place }) => resultOf(component, finding, place)),
    properties: { summary, coverage, doubts, sample, generation, files, suppressed: all.length - listed.length },
  };
  return { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
}
