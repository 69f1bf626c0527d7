import { groupBy } from "../../domain/lists.js";
import { counted, shorten } from "../../domain/text.js";
import { describeDuration, HOUR } from "../../domain/time.js";
import type { ScannedComponent } from "../../warehouse/answers/scan.js";
import { table } from "../terminal.js";
import { byUrgency } from "../../domain/packages/findings.js";
import type { Report } from "./gate.js";

const NAMES_SHOWN = 3;
const REASONS_SHOWN = 15;
const OUTCOMES = ["Passed", "Failed", "Could not scan"];

type Labelled = Pick<ScannedComponent, "name" | "version" | "purl">;

export function labelOf({ name, version, purl }: Labelled): string {
  return `${name ?? purl ?? "(unnamed)"}${version === null ? "" : `@${version}`}`;
}

function findingLines({ components }: Report): string[] {
  const all = components.flatMap((component) => component.findings.map((finding) => ({ component, finding })));
  // A package that is installed in several places is listed once.
  const distinct = new Map(
    all.map((row) => [
      `${row.component.ecosystem ?? ""} ${labelOf(row.component)} ${row.finding.id} ${row.finding.excuse ?? ""}`,
      row,
    ]),
  );
  const rows = [...distinct.values()]
    .sort((a, b) => byUrgency(a.finding, b.finding))
    .map(({ component, finding }) => {
      const { id, cves, severity, malicious, kev, epss, fixedIn, vex, excuse } = finding;
      const others = cves.filter((cve) => cve !== id);
      const notes = [
        kev && "in KEV",
        vex && !excuse?.startsWith("VEX") && `VEX: ${vex.status}`,
        excuse && `passes: ${excuse}`,
      ].filter(Boolean);
      return [
        ...[
          malicious ? "MALICIOUS" : severity,
          shorten(labelOf(component), 70),
          id,
          others.length > 1 ? `${others[0] ?? ""} +${others.length - 1}` : (others[0] ?? ""),
        ],
        ...[epss === null ? "" : `${(epss * 100).toFixed(1)}%`, fixedIn ?? "no fix known", notes.join("; ")],
      ];
    });
  return rows.length === 0
    ? []
    : [...table(["severity", "package", "advisory", "CVE", "EPSS", "fixed in", "notes"], rows), ""];
}

function uncheckedLines({ components }: Report): string[] {
  const groups = [
    ...groupBy(
      components.filter(({ reason }) => reason !== undefined),
      ({ reason }) => reason ?? "",
    ),
  ].sort(([, a], [, b]) => b.length - a.length);
  const lines = groups.slice(0, REASONS_SHOWN).map(([reason, some]) => {
    const more = some.length > NAMES_SHOWN ? ` and ${some.length - NAMES_SHOWN} more` : "";
    return `  ${reason}: ${some
      .slice(0, NAMES_SHOWN)
      .map((one) => shorten(labelOf(one), 50))
      .join(", ")}${more}`;
  });
  if (groups.length > REASONS_SHOWN)
    lines.push(`  and ${counted(groups.length - REASONS_SHOWN, "more reason")}; --format json lists all`);
  return lines.length === 0 ? [] : ["Not checked, or not fully:", ...lines, ""];
}

function planLines({ plan = [] }: Report): string[] {
  const rows = plan
    .filter(({ status }) => status === "affected")
    .map((upgrade) => [
      ...[
        shorten(labelOf(upgrade), 70),
        upgrade.target === null ? "-" : `${upgrade.target}${upgrade.crossesMajor ? " (major)" : ""}`,
      ],
      ...[upgrade.clears.length, shorten(upgrade.unfixable.map(({ id }) => id).join(", "), 80)],
    ]);
  return rows.length === 0 ? [] : [...table(["upgrade", "to", "clears", "cannot be fixed"], rows), ""];
}

function dataLines({ coverage, sample, date, basis }: Report): string[] {
  const { kev, epss } = coverage.sources;
  const ages = Object.entries({ ...coverage.ecosystems, KEV: kev, EPSS: epss }).map(([name, condition]) => {
    if (condition?.ageHours === null || condition === undefined) return `${name} not loaded`;
    return `${name} ${condition.ageHours < 2 ? "fresh" : `${describeDuration(condition.ageHours * HOUR)} old`}${condition.state === "ok" ? "" : ` (${condition.state})`}`;
  });
  return [
    `Data: ${ages.join(", ")}.`,
    ...(date
      ? [
          `As of ${date}, ${basis === "observed" ? "from the advisories as they were stored then" : "from today's advisories and their publication dates"}.`,
        ]
      : []),
    ...(coverage.quarantined > 0
      ? [`${counted(coverage.quarantined, "OSV record")} could not be read; see "vulnlake status".`]
      : []),
    ...(sample ? ["THIS IS THE BUNDLED SAMPLE, with a few dozen advisories. Do not act on this scan."] : []),
  ];
}

export function reportLines(report: Report): string[] {
  const { components, affected, noMatch, notChecked, findings } = report.summary;
  return [
    ...[findingLines, planLines, uncheckedLines].flatMap((lines) => lines(report)),
    `${counted(components, "component")}: ${affected} affected by ${counted(findings, "finding")}, ${noMatch} with no match, ${notChecked} not checked.`,
    ...dataLines(report),
    `${OUTCOMES[report.gate.exitCode] ?? ""}: ${report.gate.reason}.`,
  ];
}
