// A scan as plain text for a terminal: a block for each affected package, and then what could not be checked.
import { table } from "../../../domain/common/table.js";
import { percent, shorten } from "../../../domain/common/text.js";
import { shortName } from "../../../domain/matching/ecosystems/ecosystems.js";
import { cvesByUrgency } from "../../../domain/matching/findings.js";
import { type FindingRow, findingRows, labelOf, severityNote } from "../../../domain/scan/rows.js";
import {
  type AffectedPackage,
  affectedPackages,
  excusesOf,
  firstFew,
  severityWord,
  tally,
  usualId,
} from "./packages.js";
import type { Report, ReportOptions } from "./report.js";
import {
  dataSentences,
  outcomeSentence,
  summarySentences,
  unappliedStatements,
  uncheckedPackages,
  unreadFiles,
} from "./sentences.js";
import { STATUS_IN_WORDS } from "../../../domain/claims/fix-state.js";

const IDS_SHOWN = 4;
const PLACES_SHOWN = 3;

function packageBlock({ label, remarks, findings, places, via, fix, command }: AffectedPackage): string[] {
  const fields = {
    flaws: firstFew(findings.map(usualId), IDS_SHOWN),
    in: firstFew(places, PLACES_SHOWN),
    via,
    fix,
    run: command,
    passes: excusesOf(findings),
  };
  const title = `${severityWord(findings[0]).toUpperCase()}  ${shorten(label, 100)} (${remarks.join(", ")}): ${tally(findings)}`;
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? [`  ${name.padEnd(7)}${value}`] : []));
  return [title, ...lines, ""];
}

/** Lists the packages. Those whose findings all pass come last, under a heading, so that they do not hide the others. */
function packageLines(report: Report): string[] {
  const packages = affectedPackages(report);
  const failing = packages.filter(({ findings }) => findings[0].fails);
  const passing = packages.filter(({ findings }) => !findings[0].fails);
  const heading = passing.length > 0 ? ["These pass the gate:", ""] : [];
  return [...failing.flatMap(packageBlock), ...heading, ...passing.flatMap(packageBlock)];
}

function findingCells({ label, finding }: FindingRow): string[] {
  const { id, severity, malicious, kev, epss, fixedIn, lowestClearVersion, vex, excuse, excuseKind } = finding;
  const [cve = "", ...moreCves] = cvesByUrgency(finding).filter((other) => other !== id);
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
    fixedIn ?? STATUS_IN_WORDS[finding.fixState ?? "not_fixed"],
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

function section(title: string, items: string[]): string[] {
  return items.length === 0 ? [] : [title, ...items.map((item) => `  ${item}`), ""];
}

export function reportLines(report: Report, { details }: ReportOptions): string[] {
  return [
    ...packageLines(report),
    ...(details ? findingLines(report) : []),
    ...planLines(report),
    ...section("VEX statements that were not applied:", unappliedStatements(report)),
    ...section("Files that were not read, or not fully:", unreadFiles(report)),
    ...section("Not checked, or not fully:", uncheckedPackages(report)),
    ...summarySentences(report),
    ...dataSentences(report),
    outcomeSentence(report),
  ];
}
