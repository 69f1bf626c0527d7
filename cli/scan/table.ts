import { groupBy } from "../../domain/common/lists.js";
import { counted, percent, shorten } from "../../domain/common/text.js";
import { describeDuration, HOUR } from "../../domain/common/time.js";
import { preventsNoMatch } from "../../domain/coverage/doubt.js";
import { shortName } from "../../domain/matching/ecosystems/ecosystems.js";
import { type FindingRow, findingRows, labelOf, severityNote } from "../../domain/scan/rows.js";
import type { Report } from "../../features/scans/reports/report.js";
import { table } from "../terminal/terminal.js";

const NAMES_SHOWN = 3;
const REASONS_SHOWN = 15;
/** Indexed by the gate's exit code. */
const OUTCOMES = ["Passed", "Failed", "Could not scan"];

function findingCells({ label, finding }: FindingRow): string[] {
  const { id, cves, severity, malicious, kev, epss, fixedIn, lowestClearVersion, vex, excuse, excuseKind } = finding;
  const [cve = "", ...moreCves] = cves.filter((other) => other !== id);
  const notes = [
    kev && "in KEV",
    severityNote(finding),
    vex && excuseKind !== "vex" && `VEX: ${vex.status}`,
    excuse && `passes: ${excuse}`,
  ];
  return [
    malicious ? "MALICIOUS" : severity,
    shorten(label, 70),
    id,
    moreCves.length > 0 ? `${cve} +${moreCves.length}` : cve,
    epss === null ? "" : percent(epss),
    fixedIn ?? "no fix known",
    lowestClearVersion ?? "none known",
    notes.filter(Boolean).join("; "),
  ];
}

/** Lists the findings. The exempt ones come last, in a table of their own, so that they do not hide the others. */
function findingLines({ components }: Report): string[] {
  const headings = ["severity", "package", "advisory", "CVE", "EPSS", "fixed in", "all clear in", "notes"];
  const rows = findingRows(components);
  const isExempt = ({ finding }: FindingRow): boolean => finding.exemption !== undefined && !finding.fails;
  const others = rows.filter((row) => !isExempt(row));
  const exempt = rows.filter(isExempt);
  return [
    ...(others.length > 0 ? [...table(headings, others.map(findingCells)), ""] : []),
    ...(exempt.length > 0
      ? ["These pass unless --strict is given:", ...table(headings, exempt.map(findingCells)), ""]
      : []),
  ];
}

function unappliedVexLines({ unappliedVex = [] }: Report): string[] {
  const lines = unappliedVex.slice(0, REASONS_SHOWN).map(({ vulnerability, reason, reasonKind }) => {
    return `  ${vulnerability}: ${reason}${reasonKind === "no_subject" ? " with --subject" : ""}`;
  });
  if (unappliedVex.length > REASONS_SHOWN)
    lines.push(`  and ${unappliedVex.length - REASONS_SHOWN} more; --format json lists all`);
  return lines.length === 0 ? [] : ["VEX statements that were not applied:", ...lines, ""];
}

function uncheckedLines({ components, doubts }: Report): string[] {
  const unchecked = components.filter(({ reason }) => reason !== undefined);
  const groups = [...groupBy(unchecked, ({ reason }) => reason ?? "")].sort(([, a], [, b]) => b.length - a.length);
  const lines = groups.slice(0, REASONS_SHOWN).map(([reason, members]) => {
    const names = members.slice(0, NAMES_SHOWN).map((component) => shorten(labelOf(component), 50));
    const more = members.length > NAMES_SHOWN ? ` and ${members.length - NAMES_SHOWN} more` : "";
    return `  ${reason}: ${names.join(", ")}${more}`;
  });
  if (groups.length > REASONS_SHOWN)
    lines.push(`  and ${counted(groups.length - REASONS_SHOWN, "more reason")}; --format json lists all`);
  lines.push(...doubts.filter(preventsNoMatch).map(({ reason }) => `  ${reason}`));
  return lines.length === 0 ? [] : ["Not checked, or not fully:", ...lines, ""];
}

function planLines({ plan = [] }: Report): string[] {
  const rows = plan
    .filter(({ status, target }) => status === "affected" || target !== null)
    .map((upgrade) => [
      shorten(labelOf(upgrade), 70),
      upgrade.target === null ? "-" : `${upgrade.target}${upgrade.crossesMajor ? " (major)" : ""}`,
      upgrade.clears.length,
      shorten(upgrade.unfixable.map(({ id }) => id).join(", "), 80),
      shorten(upgrade.movesWith?.map(shortName).join(", ") ?? "", 60),
    ]);
  return rows.length === 0 ? [] : [...table(["upgrade", "to", "clears", "cannot be fixed", "moves with"], rows), ""];
}

function dataLines({ coverage, sample, date, basis }: Report): string[] {
  const { kev, epss } = coverage.sources;
  const ages = Object.entries({ ...coverage.ecosystems, KEV: kev, EPSS: epss }).map(([name, condition]) => {
    if (condition?.ageHours === null || condition === undefined) return `${name} not loaded`;
    const age = condition.ageHours < 2 ? "fresh" : `${describeDuration(condition.ageHours * HOUR)} old`;
    return condition.state === "ok" ? `${name} ${age}` : `${name} ${age} (${condition.state})`;
  });
  const lines = [`Data: ${ages.join(", ")}.`];
  if (date) {
    const evidence =
      basis === "observed"
        ? "the advisories as they were stored then"
        : "today's advisories and their publication dates";
    lines.push(`As of ${date}, from ${evidence}.`);
  }
  if (coverage.quarantined > 0)
    lines.push(`${counted(coverage.quarantined, "advisory record")} could not be read; see "vulnlake status".`);
  if (sample) lines.push("THIS IS THE BUNDLED SAMPLE, with a few dozen advisories. Do not act on this scan.");
  return lines;
}

function summaryLine({ summary }: Report): string {
  const { components, affected, noMatch, notChecked, distinctFindings, notPackages } = summary;
  const others = notPackages === 1 ? " 1 more entry is no package." : ` ${notPackages} more entries are no packages.`;
  const statuses = `${affected} affected by ${counted(distinctFindings, "finding")}, ${noMatch} with no match, ${notChecked} not checked`;
  return `${counted(components, "component")}: ${statuses}.${notPackages > 0 ? others : ""}`;
}

export function reportLines(report: Report): string[] {
  return [
    ...[findingLines, planLines, unappliedVexLines, uncheckedLines].flatMap((lines) => lines(report)),
    summaryLine(report),
    ...dataLines(report),
    `${OUTCOMES[report.gate.exitCode] ?? ""}: ${report.gate.reason}.`,
  ];
}
