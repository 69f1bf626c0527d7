// A scan as Markdown, for a comment on a pull request or a job's summary.
import { counted, printable, shorten } from "../../../domain/common/text.js";
import { findingRows } from "../../../domain/scan/rows.js";
import { type AffectedPackage, affectedPackages, excusesOf, firstFew, severityWord, tally } from "./packages.js";
import { usualId } from "./packages.js";
import type { Report, ReportOptions } from "./report.js";
import { dataSentences, outcomeSentence, summarySentences, unappliedStatements } from "./sentences.js";
import { uncheckedPackages, unreadFiles } from "./sentences.js";
import { STATUS_IN_WORDS } from "../../../domain/claims/fix-state.js";

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for what follows the table. */
const MAX_TABLE_CHARACTERS = 40_000;

/** Writes text so that it stays text: no markup, no link, and no mention of a person or an issue. */
function plain(text: string): string {
  return printable(shorten(text, 400))
    .replace(/[\\`*_[\]|~$!]/g, "\\$&")
    .replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`)
    .replace(/(?<!\w)[@#](?=\w)(?!\d+;)|:(?=\/\/)|(?<=\bwww)\./g, "$&&#8203;");
}

/** Writes text as code within a table. A backtick would end the code, so such a text is written plainly. */
function code(text: string): string {
  const shown = printable(shorten(text, 300));
  return /[`\\]/.test(shown) || shown.trim() === "" ? plain(text) : `\`${shown.replaceAll("|", "\\|")}\``;
}

const row = (cells: string[]): string => `| ${cells.join(" | ")} |`;
const heading = (...names: string[]): string[] => [row(names), row(names.map(() => "---"))];

function packageRow({ label, remarks, findings, places, via, fix, command }: AffectedPackage): string {
  const passing = excusesOf(findings);
  const flaws = [tally(findings), firstFew(findings.map(usualId), 3), ...(passing ? [`passes: ${passing}`] : [])];
  return row([
    findings[0].fails ? `**${severityWord(findings[0])}**` : severityWord(findings[0]),
    `${code(label)}<br>${plain(remarks.join(", "))}`,
    flaws.map(plain).join("<br>"),
    [
      firstFew(places.map(code), 2),
      ...(via ? [/^(a direct|an indirect) dependency$/.test(via) ? via : `via ${code(via)}`] : []),
    ].join("<br>"),
    [plain(fix), ...(command ? [code(command)] : [])].join("<br>"),
  ]);
}

function packageTable(report: Report, { details }: ReportOptions): string[] {
  const rows = affectedPackages(report).map(packageRow);
  if (rows.length === 0) return [];
  let length = 0;
  const shown = details ? rows : rows.filter((one) => (length += one.length) <= MAX_TABLE_CHARACTERS);
  const left = rows.length - shown.length;
  const rest = left > 0 ? [`And ${counted(left, "more package")}, which \`--details\` lists.`, ""] : [];
  return [...heading("Severity", "Package", "Findings", "Where", "Fix"), ...shown, "", ...rest];
}

function findingTable({ components }: Report): string[] {
  const rows = findingRows(components).map(({ label, finding }) => {
    const { summary, fixedIn, excuse } = finding;
    const cells = [
      usualId(finding),
      summary ?? "",
      fixedIn ?? STATUS_IN_WORDS[finding.fixState ?? "not_fixed"],
      excuse ?? "",
    ];
    return row([severityWord(finding), code(label), ...cells.map(plain)]);
  });
  if (rows.length === 0) return [];
  return [
    "### Every finding",
    "",
    ...heading("Severity", "Package", "Flaw", "Summary", "Fixed in", "Passes"),
    ...rows,
    "",
  ];
}

function section(title: string, items: string[]): string[] {
  return items.length === 0 ? [] : [`### ${title}`, "", ...items.map((item) => `- ${plain(item)}`), ""];
}

export function markdownLines(report: Report, options: ReportOptions): string[] {
  return [
    `## Vulnlake: ${plain(outcomeSentence(report))}`,
    "",
    summarySentences(report).map(plain).join(" "),
    "",
    ...packageTable(report, options),
    ...(options.details ? findingTable(report) : []),
    ...section("Files that were not read, or not fully", unreadFiles(report)),
    ...section("Not checked, or not fully", uncheckedPackages(report)),
    ...section("VEX statements that were not applied", unappliedStatements(report)),
    dataSentences(report).map(plain).join(" "),
  ];
}
