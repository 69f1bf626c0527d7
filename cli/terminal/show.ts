// Formats a dossier or an advisory as lines for a terminal.
import { advisorySeverity, cvesNamedBy, reportsMalware } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import { bestScore } from "../../domain/claims/cvss.js";
import { EXPLOIT_INDEXES } from "../../domain/claims/exploits.js";
import { STATUS_IN_WORDS } from "../../domain/claims/fix-state.js";
import { cvePage, recordPage } from "../../domain/claims/ids.js";
import { isCarriedByOsv } from "../../domain/claims/providers.js";
import { compareText } from "../../domain/common/lists.js";
import { percent, shorten } from "../../domain/common/text.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { type CveFacts, cvesByUrgency } from "../../domain/matching/findings.js";
import { describeInterval, intervalsOf } from "../../domain/matching/ranges/intervals.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { clearVersionsText } from "../../features/cves/dossier/advice.js";
import type { Dossier } from "../../features/cves/dossier/index.js";
import { describeAvailability } from "../../features/cves/status.js";
import { authorName, MATURITY_LABELS, SEVERITY_GRADES, sourceTitle } from "../../features/cves/wording.js";
import { severityWord } from "../../features/scans/reports/packages.js";
import { verdictOfComponent } from "../../features/scans/reports/verdicts.js";
import { wireName } from "../../features/wire/names.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { table } from "../../domain/common/table.js";
import { terminalWidth, wrapped } from "./terminal.js";

const LABEL_WIDTH = 11;
const MAX_ROWS = 12;
const MAX_ADVICE = 400;
const MAX_PROSE = 1500;

/** Returns a label with its values, wrapped beside it. Empty values are left out, and so is a label without any. */
function field(label: string, ...values: (string | false | null | undefined)[]): string[] {
  const lines = values.flatMap((value) => (value ? wrapped(value, terminalWidth() - LABEL_WIDTH) : []));
  return lines.map((line, at) => (at === 0 ? label : "").padEnd(LABEL_WIDTH) + line);
}

/** Returns a table of the first rows after an empty line, and says how many of `total` were left out. */
function section(headings: string[], rows: (string | null)[][], total = rows.length): string[] {
  if (rows.length === 0) return [];
  const shown = rows.slice(0, MAX_ROWS).map((row) => row.map((cell) => cell && shorten(cell, 48)));
  const more = total > shown.length ? [`and ${total - shown.length} more; --format json has details`] : [];
  return ["", ...table(headings, shown), ...more];
}

const opening = (id: string, title: string | null, prose: string | null): string[] => [
  ...wrapped(title === null ? id : `${id}  ${title}`, terminalWidth()),
  "",
  ...(prose === null ? [] : [...wrapped(shorten(prose, MAX_PROSE), terminalWidth()), ""]),
];

function severityField({ canonical, quality }: Dossier): string[] {
  const { severity, cvssScore, cvssVersion, cvssSource, evidenceStatus } = canonical;
  const score = cvssScore === null ? "" : ` ${cvssScore} (CVSS ${cvssVersion ?? ""}, by ${authorName(cvssSource)})`;
  const conflicts = quality.conflicts
    .filter((conflict) => conflict.field === "severity")
    .map(({ source, stated }) => `${authorName(source)} says ${stated.join(", ")}`);
  return field(
    "Severity",
    `${severity === "unknown" ? "unrated" : severity}${score}. ${SEVERITY_GRADES[evidenceStatus.severity.status]}`,
    ...conflicts,
  );
}

function exploitationField({ canonical }: Dossier): string[] {
  const { exploitMaturity: maturity, kev } = canonical;
  const artefacts = EXPLOIT_INDEXES.flatMap((index) => {
    const block = maturity[wireName(index) as "repoPoc"];
    return block?.total ? [`${EXPLOIT_TERMS[index].title} ${block.total}`] : [];
  });
  const ransomware = kev?.knownRansomwareCampaignUse === "Known" ? ", and used by ransomware" : "";
  return field(
    "Exploits",
    `${MATURITY_LABELS[maturity.level]}. ${maturity.note}`,
    kev && `In KEV since ${kev.dateAdded}${ransomware}.${kev.dueDate ? ` Due ${kev.dueDate} for US agencies.` : ""}`,
    artefacts.join(", "),
    maturity.sourcesUnreached.length > 0 && `Not read: ${maturity.sourcesUnreached.map(sourceTitle).join(", ")}`,
  );
}

function publishedField({ canonical }: Dossier): string[] {
  const { publishedAt, assigner } = canonical;
  const byAssigner = assigner?.shortName ? ` by ${assigner.shortName}` : "";
  return field("Published", publishedAt && publishedAt.slice(0, 10) + byAssigner);
}

function describeNixpkgs({ pkgset }: Dossier) {
  if (pkgset.candidates === null) return "could not be told";
  if (pkgset.candidates.length === 0) return "no attribute was identified, which is no proof that none is affected";
  return pkgset.note;
}

function packagesSection({ canonical }: Dossier): string[] {
  const rows = canonical.affectedPackages.map((affected) => [
    affected.ecosystem,
    affected.platforms ? `${affected.name} (on ${affected.platforms.join(", ")})` : affected.name,
    affected.ranges.join(" | ") || null,
    affected.fixedVersions.join(", ") || null,
    clearVersionsText(affected) ?? (affected.lowestClearVersions ? "the same" : null),
  ]);
  const headings = ["ecosystem", "affected", "versions", "fixed in", "all clear in"];
  return section(headings, rows, canonical.totalAffectedPackages);
}

function vendorsSection({ vendors }: Dossier): string[] {
  // The distributions that come through OSV are among the packages already.
  const own = vendors.statements.filter(({ provider }) => !isCarriedByOsv(provider));
  const rows = own.map(({ product, status, rating, fix }) => [product, STATUS_IN_WORDS[status], rating, fix]);
  return section(["vendor's product", "status", "rating", "fix"], rows);
}

function attributesSection({ pkgset }: Dossier): string[] {
  const rows = (pkgset.candidates ?? [])
    .flatMap(({ channels }) => channels)
    .sort((a, b) => a.attr.length - b.attr.length || compareText(a.attr + a.channel, b.attr + b.channel))
    .map(({ attr, channel, version, verdict, override }) => [
      attr,
      upstreamChannel(channel),
      version,
      override ? `patched: ${override.reason}` : verdict.status.replaceAll("_", " "),
      verdict.fixedIn,
    ]);
  return section(["attribute", "channel", "version", "verdict", "fixed in"], rows);
}

export function dossierLines(dossier: Dossier): string[] {
  const { canonical, agentHints, pkgset } = dossier;
  const { id, availability, epss } = canonical;
  const issues = (pkgset.trackerIssues ?? []).slice(0, MAX_ROWS);
  return [
    ...opening(id, canonical.title, canonical.description),
    ...field("Status", describeAvailability(availability, false)?.note),
    ...severityField(dossier),
    ...exploitationField(dossier),
    ...field("EPSS", epss ? `${percent(epss.epss)} on ${epss.date}` : "no score"),
    ...publishedField(dossier),
    ...field("Weakness", ...canonical.cwes.map((cwe) => `${cwe.id} ${cwe.name ?? ""}`)),
    ...field("Tags", canonical.tags.join(", ")),
    ...field("Aliases", canonical.aliases.join(", ")),
    ...field("Issues", ...issues.map(({ number, state, title }) => `#${number} (${state}) ${title}`)),
    ...field("Nixpkgs", describeNixpkgs(dossier)),
    ...field("Advice", canonical.solution && shorten(canonical.solution, MAX_ADVICE)),
    ...field("Next", agentHints.nextAction.reason),
    ...packagesSection(dossier),
    ...vendorsSection(dossier),
    ...attributesSection(dossier),
    "",
    cvePage(id),
  ];
}

export function advisoryLines(advisory: Advisory, cves: readonly (CveFacts & { cve: string })[]): string[] {
  const scores = cves.flatMap(({ epss }) => epss ?? []);
  const rows = advisory.affected.map(({ ecosystem, name, ranges }) => {
    const intervals = intervalsOf({ ranges }, splitEcosystem(ecosystem).ecosystem.scheme);
    return [ecosystem, name, intervals.map(describeInterval).join(" | ") || "listed versions or commits"];
  });
  return [
    ...opening(advisory.id, advisory.title, advisory.description),
    ...field("Malware", reportsMalware(advisory) && "Remove the package, and treat what ran it as compromised."),
    ...field("Withdrawn", advisory.withdrawnAt?.slice(0, 10)),
    ...field("Severity", `${advisorySeverity(advisory)} ${bestScore(advisory.scores)?.score ?? ""}`),
    ...field("In KEV", cves.flatMap(({ cve, kev }) => (kev ? [cve] : [])).join(", ")),
    ...field("EPSS", scores.length > 0 && percent(Math.max(...scores))),
    ...field("Published", advisory.publishedAt?.slice(0, 10)),
    ...field("Aliases", advisory.aliases.join(", ")),
    ...field("CVEs", cvesNamedBy(advisory).join(", ")),
    ...section(["ecosystem", "package", "versions"], rows),
    "",
    recordPage(advisory.provider, advisory.id),
  ];
}

/** Returns the verdict on one version of a package, followed by its most urgent findings unless `most` is 0. */
export function verdictLines(heading: string, component: ScannedComponent, most = MAX_ROWS): string[] {
  const { findings, status, reason } = component;
  const rows = findings
    .slice(0, most)
    .map((finding) => [
      `${severityWord(finding)}${finding.kev ? ", KEV" : ""}`,
      cvesByUrgency(finding)[0] ?? finding.id,
      finding.fixedIn,
      finding.summary,
    ]);
  return [
    heading,
    ...wrapped(verdictOfComponent(component).words, terminalWidth()),
    ...(status === "affected" && reason ? [`There may be more: ${reason}.`] : []),
    ...section(["severity", "flaw", "fixed in", "summary"], rows, findings.length),
    "",
  ];
}
