// A dossier and an advisory as lines for a terminal.
import { advisorySeverity, cvesNamedBy } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import { bestScore } from "../../domain/claims/cvss.js";
import { EXPLOIT_INDEXES } from "../../domain/claims/exploits.js";
import { cvePage, recordPage } from "../../domain/claims/ids.js";
import { compareText } from "../../domain/common/lists.js";
import { shorten } from "../../domain/common/text.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import { describeInterval, intervalsOf } from "../../domain/matching/ranges/intervals.js";
import { upstreamChannel } from "../../domain/nixpkgs/channels.js";
import { clearVersionsText } from "../../features/cves/dossier/advice.js";
import type { Dossier } from "../../features/cves/dossier/index.js";
import { describeAvailability } from "../../features/cves/status.js";
import { wireName } from "../../features/wire/names.js";
import { EXPLOIT_TERMS } from "../../sources/exploits/record.js";
import { table, terminalWidth, wrapped } from "./terminal.js";

const LABEL_WIDTH = 11;
const MAX_ROWS = 12;
const MAX_ADVICE = 400;
const MAX_PROSE = 1500;

function field(label: string, ...values: (string | false | null | undefined)[]): string[] {
  const lines = values.flatMap((value) => (value ? wrapped(value, terminalWidth() - LABEL_WIDTH) : []));
  return lines.map((line, at) => (at === 0 ? label : "").padEnd(LABEL_WIDTH) + line);
}

function section(headings: string[], rows: (string | null)[][], total = rows.length): string[] {
  const shown = rows.slice(0, MAX_ROWS).map((row) => row.map((cell) => cell && shorten(cell, 48)));
  return rows.length === 0
    ? []
    : [
        "",
        ...table(headings, shown),
        ...(total > shown.length ? [`and ${total - shown.length} more; --format json has details`] : []),
      ];
}

const opening = (id: string, title: string | null, prose: string | null): string[] => [
  ...wrapped(title === null ? id : `${id}  ${title}`, terminalWidth()),
  "",
  ...(prose === null ? [] : [...wrapped(shorten(prose, MAX_PROSE), terminalWidth()), ""]),
];

export function dossierLines({ canonical, agentHints: hints, pkgset, quality }: Dossier): string[] {
  const { id, availability, exploitMaturity: maturity, evidenceStatus, kev, epss, affectedPackages } = canonical;
  const artefacts = EXPLOIT_INDEXES.flatMap((index) => {
    const block = maturity[wireName(index) as "repoPoc"];
    return block?.total ? [`${EXPLOIT_TERMS[index].title} ${block.total}`] : [];
  });
  return [
    ...opening(id, canonical.title, canonical.description),
    ...field("Status", describeAvailability(availability, false)?.note),
    ...field(
      "Severity",
      `${canonical.severity}${canonical.cvssScore === null ? "" : ` ${canonical.cvssScore} (CVSS ${canonical.cvssVersion ?? ""}, by ${canonical.cvssSource ?? ""})`}; ${evidenceStatus.severity.status.replace("_", " ")}`,
      ...quality.conflicts
        .filter((conflict) => conflict.field === "severity")
        .map(({ source, stated }) => `${source} says ${stated.join(", ")}`),
    ),
    ...field(
      "Exploited",
      `${maturity.level}. ${maturity.note}`,
      kev &&
        `In KEV since ${kev.dateAdded}${kev.knownRansomwareCampaignUse === "Known" ? ", and used by ransomware" : ""}.`,
      artefacts.join(", "),
      maturity.sourcesUnreached.length > 0 && `Not heard: ${maturity.sourcesUnreached.join(", ")}`,
    ),
    ...field("EPSS", epss ? `${(epss.epss * 100).toFixed(1)}% on ${epss.date}` : "no score"),
    ...field(
      "Published",
      canonical.publishedAt &&
        `${canonical.publishedAt.slice(0, 10)}${canonical.assigner?.shortName ? ` by ${canonical.assigner.shortName}` : ""}`,
    ),
    ...field("Weakness", ...canonical.cwes.map((cwe) => `${cwe.id} ${cwe.name ?? ""}`)),
    ...field("Tags", canonical.tags.join(", ")),
    ...field("Aliases", canonical.aliases.join(", ")),
    ...field(
      "Issues",
      ...(pkgset.trackerIssues ?? [])
        .slice(0, MAX_ROWS)
        .map(({ number, state, title }) => `#${number} (${state}) ${title}`),
    ),
    ...field(
      "Nixpkgs",
      pkgset.candidates === null
        ? "could not be told"
        : pkgset.candidates.length === 0
          ? "no attribute was identified, which is no proof that none is affected"
          : pkgset.note,
    ),
    ...field("Advice", canonical.solution && shorten(canonical.solution, MAX_ADVICE)),
    ...field("Next", hints.nextAction.reason),
    ...section(
      ["ecosystem", "affected", "versions", "fixed in", "all clear in"],
      affectedPackages.map((one) => [
        one.ecosystem,
        one.platforms ? `${one.name} (on ${one.platforms.join(", ")})` : one.name,
        one.ranges.join(" | ") || null,
        one.fixedVersions.join(", ") || null,
        clearVersionsText(one) ?? (one.lowestClearVersions ? "the same" : null),
      ]),
      canonical.totalAffectedPackages,
    ),
    ...section(
      ["attribute", "channel", "version", "verdict", "fixed in"],
      (pkgset.candidates ?? [])
        .flatMap(({ channels }) => channels)
        .sort((a, b) => a.attr.length - b.attr.length || compareText(a.attr + a.channel, b.attr + b.channel))
        .map(({ attr, channel, version, verdict, override }) => [
          attr,
          upstreamChannel(channel),
          version,
          override ? `patched: ${override.reason}` : verdict.status.replaceAll("_", " "),
          verdict.fixedIn,
        ]),
    ),
    "",
    cvePage(id),
  ];
}

export function advisoryLines(advisory: Advisory): string[] {
  const rows = advisory.affected.map(({ ecosystem, name, ranges }) => {
    const intervals = intervalsOf({ ranges }, splitEcosystem(ecosystem).ecosystem.scheme);
    return [ecosystem, name, intervals.map(describeInterval).join(" | ") || "listed versions or commits"];
  });
  return [
    ...opening(advisory.id, advisory.title, advisory.description),
    ...field("Withdrawn", advisory.withdrawnAt?.slice(0, 10)),
    ...field("Severity", `${advisorySeverity(advisory)} ${bestScore(advisory.scores)?.score ?? ""}`),
    ...field("Published", advisory.publishedAt?.slice(0, 10)),
    ...field("Aliases", advisory.aliases.join(", ")),
    ...field("CVEs", cvesNamedBy(advisory).join(", ")),
    ...section(["ecosystem", "package", "versions"], rows),
    "",
    recordPage(advisory.provider, advisory.id),
  ];
}
