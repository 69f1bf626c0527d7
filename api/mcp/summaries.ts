// What each tool's answer comes to: its verdict in a sentence, and its brief form.
import { type JsonObject, list, object, text } from "../../domain/common/json.js";
import { groupBy } from "../../domain/common/lists.js";
import { counted, percent, shorten } from "../../domain/common/text.js";
import type { Doubt, MatchStatus } from "../../domain/coverage/doubt.js";
import { describeChanges } from "../../domain/cve/change-sentences.js";
import { byUrgency, cvesByUrgency, type Finding } from "../../domain/matching/findings.js";
import type { PlannedUpgrade, ScannedComponent } from "../../domain/scan/result.js";
import { labelOf } from "../../domain/scan/rows.js";
import type { Dossier } from "../../features/cves/dossier/index.js";
import { describeAvailability } from "../../features/cves/status.js";
import type { cveAt, cveDiff } from "../../features/history/cve-at.js";
import type { ProjectExposure } from "../../features/projects/exposure.js";
import { affectedPackages, firstFew, tally } from "../../features/scans/reports/packages.js";
import type { Report } from "../../features/scans/reports/report.js";
import { verdictOfComponent, verdictOfScan } from "../../features/scans/reports/verdicts.js";
import type { searchRecords } from "../../features/search/index.js";
import { filterComponents, filterFindings, type FindingFilter } from "./filters.js";
import type { LeftOut } from "./shrink.js";

/** Each function takes the `data` of the tool's route. */
export interface Summary<Data = never> {
  verdict(data: Data): string;
  /** Picks what a brief answer has. Without it, that is all the data, with its lists cut short. */
  brief?(data: Data): object;
  filter?(data: Data, filter: FindingFilter, leftOut: LeftOut): Data;
}

const summary = <Data>(parts: Summary<Data>): Summary => parts as unknown as Summary;

const reasons = (doubts: readonly Pick<Doubt, "reason">[]): string[] => [
  ...new Set(doubts.map(({ reason }) => reason)),
];

function briefFinding(finding: Finding) {
  const { id, severity, kev, malicious, fixedIn, vex } = finding;
  return {
    id,
    cve: cvesByUrgency(finding)[0],
    severity,
    kev,
    malicious: malicious || undefined,
    fixedIn,
    vex: vex?.status,
  };
}

/** An SBOM's scan has no files. */
const packagesIn = (scan: Report) => affectedPackages({ ...scan, files: (scan as Partial<Report>).files ?? [] });

const SCAN = summary<Report>({
  verdict: (scan) => verdictOfScan(scan, packagesIn(scan)).words,
  filter: (scan, filter, leftOut) => ({ ...scan, components: filterComponents(scan.components, filter, leftOut) }),
  brief(scan) {
    const unchecked = groupBy(
      scan.components.filter(({ reason }) => reason !== undefined),
      ({ reason }) => reason,
    );
    return {
      summary: scan.summary,
      gate: { exitCode: scan.gate.exitCode, reason: scan.gate.reason },
      packages: packagesIn(scan).map(({ label, findings, fix, command }) => ({
        package: label,
        findings: tally(findings),
        worst: cvesByUrgency(findings[0])[0] ?? findings[0].id,
        fix,
        run: command ?? undefined,
      })),
      notChecked: [...unchecked].map(([reason, some]) => `${reason ?? ""}: ${firstFew(some.map(labelOf), 2)}`),
      doubts: reasons(scan.doubts),
    };
  },
});

const COMPONENT = summary<ScannedComponent>({
  verdict: (component) => verdictOfComponent(component).words,
  filter: (component, filter, leftOut) => ({
    ...component,
    findings: filterFindings(component.findings, filter, leftOut),
  }),
  brief: ({ name, version, ecosystem, status, reason, findings }) => ({
    name,
    version,
    ecosystem,
    status,
    reason,
    findings: findings.map(briefFinding),
  }),
});

interface PackageSearch {
  status: MatchStatus;
  results: (Finding & { ecosystem: string; package: string })[];
  notChecked: Pick<Doubt, "reason">[];
}

const OTHER_NAMES =
  "A product often ships under other names, such as log4j-core for log4j, so check its purl to be sure.";

const PACKAGES = summary<PackageSearch>({
  verdict({ status, results, notChecked }) {
    if (status === "not_checked") return `Could not tell: ${firstFew(reasons(notChecked), 2)}.`;
    if (status === "no_match") return `No advisory matches a package of this name. ${OTHER_NAMES}`;
    const byPackage = [...groupBy(results, (one) => `${one.package} (${one.ecosystem})`)];
    return `Known flaws: ${firstFew(
      byPackage.map(([name, findings]) => `${name} has ${tally(findings)}`),
      3,
    )}. ${OTHER_NAMES}`;
  },
  filter: (data, filter, leftOut) => ({ ...data, results: filterFindings(data.results, filter, leftOut) }),
  brief: ({ status, results, notChecked }) => ({
    status,
    results: results
      .toSorted(byUrgency)
      .map((one) => ({ package: one.package, ecosystem: one.ecosystem, ...briefFinding(one) })),
    notChecked: reasons(notChecked),
  }),
});

const EXPLOITATION = {
  active: "It is being exploited",
  poc: "An exploit is public",
  unreported: "No exploitation is reported",
  unknown: "Whether it is exploited could not be told",
};

const DOSSIER = summary<Dossier>({
  verdict({ canonical, agentHints }) {
    const { id, availability, severity, cvssScore, exploitMaturity, epss } = canonical;
    const rating = severity === "unknown" ? "unrated" : [severity, cvssScore].join(" ").trim();
    const exploitation = `${EXPLOITATION[exploitMaturity.level]}${epss ? `; EPSS ${percent(epss.epss)}` : ""}.`;
    const status = describeAvailability(availability, false)?.note;
    return [
      `${id} is ${availability === "rejected" ? "rejected" : rating}.`,
      status,
      exploitation,
      agentHints.nextAction.reason,
    ]
      .filter(Boolean)
      .join(" ");
  },
  brief({ canonical, agentHints, quality, links }) {
    const { id, availability, title, description, severity, cvssScore, exploitMaturity, kev, epss } = canonical;
    return {
      ...{ id, availability, title, description, severity, cvssScore },
      exploitation: exploitMaturity.level,
      kev: exploitMaturity.kev,
      kevDueDate: kev?.dueDate,
      epss: epss?.epss ?? null,
      totalAffectedPackages: canonical.totalAffectedPackages,
      affectedPackages: canonical.affectedPackages.map(
        ({ ecosystem, name, ranges, fixedVersions, lowestClearVersions }) => ({
          ecosystem,
          name,
          ranges,
          fixedVersions,
          lowestClearVersions,
        }),
      ),
      recommendedActions: agentHints.recommendedActions,
      coverageGaps: quality.coverageGaps,
      page: links.page,
    };
  },
});

interface Exposure {
  id: string;
  summary: Record<ProjectExposure["status"], number>;
  projects: ProjectExposure[];
  doubts: Doubt[];
}

function remedyOf({ name, version, fixedIn, lowestClearVersion }: ProjectExposure["components"][number]): string {
  const target = lowestClearVersion ?? fixedIn;
  const label = labelOf({ name, version, purl: null });
  return target === null ? `${label} has no known fix` : `upgrade ${label} to ${target}`;
}

const EXPOSURE = summary<Exposure>({
  verdict({ id, summary: { affected, unknown, not_affected: clear }, projects }) {
    if (affected + unknown + clear === 0) return "Could not tell: there is no project to check.";
    const open = projects.flatMap(({ components }) => components).filter(({ state }) => state !== "not_affected");
    const remedies = open.length > 0 ? ` To do: ${firstFew([...new Set(open.map(remedyOf))], 3)}.` : "";
    const opening = affected > 0 ? "Affected" : unknown > 0 ? "Could not tell" : "Not affected";
    return `${opening}: ${id} affects ${counted(affected, "project")}; ${unknown} could not be told, and ${clear} not affected.${remedies}`;
  },
  brief: ({ summary: counts, projects, doubts }) => ({
    summary: counts,
    projects: projects
      .filter(({ status }) => status !== "not_affected")
      .map(({ name, owner, status, components, doubts: own }) => ({
        name,
        owner,
        status,
        todo: components.map(remedyOf),
        doubts: reasons(own),
      })),
    doubts: reasons(doubts),
  }),
});

const SEARCH = summary<ReturnType<typeof searchRecords>>({
  verdict({ knownCount, count, partial, results: [first] }) {
    const more = partial ? " A source is missing or behind, so there may be more." : "";
    if (knownCount === 0) return `No record has all these words. That says nothing about a package's version.${more}`;
    return `${count} of ${counted(knownCount, "result")}.${first ? ` The first is ${first.id}.` : ""}${more}`;
  },
  brief: ({ knownCount, offset, results }) => ({
    knownCount,
    offset,
    results: results.map(({ id, severity, kev, malicious, title, summary: gist }) => ({
      id,
      severity,
      kev,
      malicious,
      title: shorten(title ?? gist ?? "", 120),
    })),
  }),
});

const PLAN = summary<{
  summary: Record<"packages" | "upgrades" | "unfixable" | "notChecked", number>;
  packages: PlannedUpgrade[];
}>({
  verdict: ({ summary: { packages, upgrades, unfixable, notChecked } }) =>
    `${counted(upgrades, "upgrade")} for ${counted(packages, "package")}; ${unfixable} cannot be fixed, and ${notChecked} could not be checked.`,
  // A plan has no severities, so the upgrades that clear the most come first. A scan orders them by urgency.
  brief: ({ summary: counts, packages }) => ({
    summary: counts,
    upgrades: packages
      .filter(({ status, target }) => status === "affected" || target !== null)
      .sort((a, b) => b.clears.length - a.clears.length)
      .map(
        (one) =>
          `${labelOf(one)} ${one.target === null ? "has no upgrade" : `to ${one.target} clears ${one.clears.length}`}`,
      ),
  }),
});

/** For the other tools the verdict says how long the answer's lists are, and passes on its note and its doubts. */
const GENERAL = summary<JsonObject>({
  verdict(data) {
    const lists = Object.entries(data).filter(([name, value]) => Array.isArray(value) && name !== "doubts");
    const lengths = lists.map(([name, value]) => `${name}: ${list(value).length}`);
    const total = typeof data.total === "number" ? ` There are ${data.total} in all.` : "";
    const doubts = list(data.doubts).flatMap((doubt) => text(object(doubt).reason) ?? []);
    return [
      lengths.length > 0 ? `It lists ${lengths.join(", ")}.${total}` : "Done.",
      text(data.note),
      doubts.length > 0 && `It may be incomplete: ${firstFew(doubts, 2)}.`,
    ]
      .filter(Boolean)
      .join(" ");
  },
});

const PAST = summary<Awaited<ReturnType<typeof cveAt>>>({
  verdict({ cveId, targetDate, state, kevListed }) {
    const day = targetDate.slice(0, 10);
    if (!state) return `Could not tell: nothing stored says what ${cveId} was on ${day}.`;
    const kev = kevListed === null ? "KEV could not tell" : kevListed ? "KEV listed it" : "KEV did not list it";
    return `On ${day}, ${cveId} was ${state.severity === "unknown" ? "unrated" : state.severity}, and ${kev}.`;
  },
  brief: ({ cveId, targetDate, found, state, kevListed, epss, basis, doubts }) => ({
    ...{ cveId, targetDate, found, kevListed, epss, basis },
    ...(state && { state: state.state, severity: state.severity, cvssScore: state.cvssScore }),
    doubts: reasons(doubts),
  }),
});

const DIFF = summary<Awaited<ReturnType<typeof cveDiff>>>({
  verdict({ changes, doubts }) {
    const why = firstFew(reasons(doubts), 2);
    if (changes.length === 0)
      return why ? `Could not tell whether it changed: ${why}.` : "Nothing changed in its records.";
    return `${describeChanges(changes).join(" ")}${why && ` There may be more: ${why}.`}`;
  },
  brief: ({ cveId, changes, epss, doubts }) => ({
    cveId,
    changes: describeChanges(changes),
    epss,
    doubts: reasons(doubts),
  }),
});

const BY_TOOL: Record<string, Summary | undefined> = {
  scan_sbom: SCAN,
  scan_files: SCAN,
  check_package: COMPONENT,
  check_cpe: COMPONENT,
  find_package_vulnerabilities: PACKAGES,
  lookup_cve_dossier: DOSSIER,
  lookup_cve_at_date: PAST,
  diff_cve: DIFF,
  get_exposure: EXPOSURE,
  search_vulnerabilities: SEARCH,
  plan_upgrades: PLAN,
};

export const summaryOf = (tool: string): Summary => BY_TOOL[tool] ?? GENERAL;
