// Groups what happened in several projects into alerts, one for each flaw, and words them for people.
import { bySeverity, type Severity } from "../claims/severity.js";
import { groupBy } from "../common/lists.js";
import { counted, shorten } from "../common/text.js";
import { labelOf } from "../scan/rows.js";
import type { Notice } from "./tracking.js";

/** A notice while it waits in its project for the next round of alerts. */
export interface RaisedNotice extends Notice {
  seq: number;
  observedAt: string;
  /** The real time at which it was raised, whatever clock the store runs by. */
  raisedAt: number;
  /** For `project_added`: the number of findings that need attention, of which this is the most urgent. */
  findings?: number;
}

export interface AlertedProject {
  name: string;
  version: string;
  /** Set for a watched SBOM, which has events of its own too. */
  isWatch?: true;
  raisedAt: number;
  packages: Pick<Notice, "name" | "version" | "fixedIn">[];
  findings?: number;
}

export interface Alert extends Pick<Notice, "kind" | "id" | "cves" | "kev" | "summary"> {
  severity: Severity;
  observedAt: string;
  projects: AlertedProject[];
}

type Source = Pick<AlertedProject, "name" | "version" | "isWatch">;

/** Returns the id that people know a flaw by, which is the same in every ecosystem: its CVE, if it has just one. */
const usualId = ({ id, cves }: Notice): string => (cves.length === 1 ? (cves[0] ?? id) : id);

export function groupIntoAlerts(raised: readonly { project: Source; notice: RaisedNotice }[]): Alert[] {
  const keyOf = ({ project, notice }: (typeof raised)[number]): string =>
    notice.kind === "project_added" ? `added ${project.name}` : `${notice.kind} ${usualId(notice)}`;
  const alerts = [...groupBy(raised, keyOf).values()].flatMap((group): Alert[] => {
    const [worst] = group.map(({ notice }) => notice).sort((a, b) => bySeverity(a.severity, b.severity));
    if (!worst) return [];
    const projects = [...groupBy(group, ({ project }) => project)].map(([project, own]) => ({
      ...project,
      raisedAt: own[0]?.notice.raisedAt ?? 0,
      packages: own.map(({ notice: { name, version, fixedIn } }) => ({ name, version, fixedIn })),
      findings: own[0]?.notice.findings,
    }));
    const { kind, cves, severity, summary, observedAt } = worst;
    const kev = group.some(({ notice }) => notice.kev);
    return [{ kind, id: usualId(worst), cves, severity, kev, summary, observedAt, projects }];
  });
  return alerts.sort((a, b) => Number(b.kev) - Number(a.kev) || bySeverity(a.severity, b.severity));
}

/** A message for people, as plain text. */
export interface Message {
  title: string;
  lines: string[];
  /** The page of the site that says more. */
  path: string;
}

const PROJECTS_SHOWN = 25;
const PACKAGES_SHOWN = 3;

function titleOf({ kind, id, severity, kev, projects }: Alert): string {
  const flaw = `${id} (${severity === "unknown" ? "unrated" : severity}${kev && kind !== "project_kev" ? ", in KEV" : ""})`;
  const [first] = projects;
  const some = projects.length === 1 && first ? first.name : counted(projects.length, "project");
  const titles = {
    project_added: `The new project ${some} has ${counted(first?.findings ?? 0, "finding")}, first of all ${flaw}`,
    project_finding: `${flaw} affects ${some}`,
    project_kev: `${flaw} is now known to be exploited, and affects ${some}`,
    project_reopened: `${flaw} needs a decision again in ${some}`,
  };
  return titles[kind];
}

function projectLine({ name, version, packages }: AlertedProject): string {
  const described = packages.slice(0, PACKAGES_SHOWN).map((one) => {
    return `${labelOf({ ...one, purl: null })} (${one.fixedIn === null ? "no fix known" : `fixed in ${one.fixedIn}`})`;
  });
  const more = packages.length > PACKAGES_SHOWN ? ` and ${packages.length - PACKAGES_SHOWN} more` : "";
  return shorten(`${name} ${version}: ${described.join(", ")}${more}`, 500);
}

export function messageOf(alert: Alert): Message {
  const { kind, id, summary, projects } = alert;
  const more = projects.length - PROJECTS_SHOWN;
  const lines = [
    ...(summary === null ? [] : [shorten(summary, 300)]),
    ...projects.slice(0, PROJECTS_SHOWN).map(projectLine),
    ...(more > 0 ? [`and ${counted(more, "more project")}`] : []),
  ];
  const page = kind === "project_added" ? ["projects", projects[0]?.name ?? ""] : ["exposure", id];
  return {
    title: titleOf(alert),
    lines,
    path: `/${page.map((step) => encodeURIComponent(step.toWellFormed())).join("/")}`,
  };
}
