// Lists the projects that somebody may see, with their counts and their trend.
import type { Bucket } from "../../buckets/storage/bucket.js";
import { hasRoleIn, type Identity, matchesGlob } from "../../domain/access/roles.js";
import { SEVERITIES, type Severity } from "../../domain/claims/severity.js";
import { mapConcurrently, sum } from "../../domain/common/lists.js";
import { DAY, isoDate } from "../../domain/common/time.js";
import { getOrCompute } from "../../domain/matching/memoize.js";
import { DEFAULT_DEADLINES } from "../../domain/projects/deadlines.js";
import { type Counts, countsAt } from "../../domain/projects/tracking.js";
import { PARALLEL_PROJECTS } from "./candidates.js";
import { TREND_DAYS, uploadsInForce } from "./judge.js";
import type { Entry, Snapshot } from "./portfolio.js";
import { storedDeadlines } from "./stored/deadlines.js";
import { type Project, type Upload, withDetailsAt } from "./stored/project.js";
import { readList } from "./stored/revisions.js";

export interface ProjectFilter {
  /** A pattern for the name. Without a star, any name that contains it matches. */
  name?: string;
  tag?: string;
  owner?: string;
}

const MAX_SELECTIONS = 100;
const selections = new WeakMap<Snapshot, Map<string, Snapshot>>();

/** Returns the projects with the owners and tags that they had at a time. */
export function portfolioAt(all: Snapshot, time: string | undefined): Snapshot {
  if (time === undefined) return all;
  return all.map((entry) => {
    const project = withDetailsAt(entry.project, time);
    return project === entry.project ? entry : { ...entry, project };
  });
}

/** Returns the projects that somebody may see and that pass a filter. The same question gives the same list. */
export function visibleProjects(all: Snapshot, identity: Identity, { name, tag, owner }: ProjectFilter = {}): Snapshot {
  const pattern = name === undefined || name.includes("*") ? name : `*${name}*`;
  const passes = ({ project }: Entry): boolean =>
    hasRoleIn(identity, "viewer", project.name) &&
    matchesGlob(pattern ?? "*", project.name) &&
    (tag === undefined || project.tags.includes(tag)) &&
    (owner === undefined || project.owner === owner);
  const known = getOrCompute(selections, all, () => new Map<string, Snapshot>(), null);
  if (known.size > MAX_SELECTIONS) known.clear();
  return getOrCompute(known, JSON.stringify([identity.grants, pattern, tag, owner]), () => all.filter(passes), null);
}

export function projectRow(project: Project, inForce: readonly Upload[], counts: Counts, notChecked: number) {
  const { name, owner, tags, judged } = project;
  const [newest] = inForce;
  return {
    name,
    owner,
    tags,
    version: newest?.version ?? "",
    versionsInForce: inForce.map(({ version }) => version),
    uploadedAt: newest?.at ?? project.createdAt,
    components: newest?.components ?? 0,
    notChecked,
    findings: counts,
    judgedAt: judged.at,
  };
}

export type ProjectRow = ReturnType<typeof projectRow>;

const notCheckedIn = (uploads: readonly Pick<Upload, "blindSpots">[]): number =>
  sum(uploads.map(({ blindSpots }) => blindSpots.components));

export function currentRow(project: Project): ProjectRow {
  const uploads = project.inForce.map(({ upload }) => upload);
  return projectRow(project, uploads, project.counts, notCheckedIn(project.inForce));
}

function byUrgency({ findings: a }: ProjectRow, { findings: b }: ProjectRow): number {
  return b.kev - a.kev || b.critical - a.critical || b.high - a.high || b.open - a.open;
}

/** Returns the open findings of some projects by severity, for each of the last days up to `now`. */
function trendOf(entries: Snapshot, now: number): ({ date: string } & Record<Severity, number>)[] {
  const changes = new Map<string, number[]>();
  const first = isoDate(now - TREND_DAYS * DAY);
  for (const { project } of entries) {
    project.trend.forEach(([day, point], at) => {
      const before = project.trend[at - 1]?.[1];
      const change = getOrCompute(changes, day < first ? first : day, () => SEVERITIES.map(() => 0), null);
      point.forEach((count, index) => (change[index] = (change[index] ?? 0) + count - (before?.[index] ?? 0)));
    });
  }
  const running = SEVERITIES.map(() => 0);
  const days = Array.from({ length: TREND_DAYS + 1 }, (_, index) => isoDate(now - (TREND_DAYS - index) * DAY));
  const start = [...changes.keys()].sort()[0] ?? isoDate(now);
  return days
    .filter((date) => date >= start)
    .map((date) => {
      changes.get(date)?.forEach((change, index) => (running[index] = (running[index] ?? 0) + change));
      const bySeverity = Object.fromEntries(SEVERITIES.map((severity, index) => [severity, running[index] ?? 0]));
      return { date, ...(bySeverity as Record<Severity, number>) };
    });
}

function summarise(rows: ProjectRow[], entries: Snapshot, now: number) {
  const totals = countsAt([], "", DEFAULT_DEADLINES).counts;
  for (const { findings } of rows)
    for (const name of Object.keys(totals) as (keyof Counts)[]) totals[name] += findings[name];
  return { projects: rows.sort(byUrgency), totals, trend: trendOf(entries, now), day: isoDate(now) };
}

const overviews = new WeakMap<Snapshot, ReturnType<typeof summarise>>();

/** Returns some projects as they were last judged, most urgent first. */
export function overviewOf(entries: Snapshot, now: number) {
  const known = overviews.get(entries);
  const rows = (): ProjectRow[] => entries.map(({ project }) => currentRow(project));
  const overview = known?.day === isoDate(now) ? known : summarise(rows(), entries, now);
  overviews.set(entries, overview);
  return overview;
}

/** The same as it stood at a past time, from the findings that were recorded by then. */
export async function overviewAt(bucket: Bucket, entries: Snapshot, at: string) {
  const deadlines = await storedDeadlines(bucket, at);
  const existing = entries.filter(({ project }) => project.createdAt <= at);
  const rows = await mapConcurrently(existing, PARALLEL_PROJECTS, async ({ project }) => {
    const [uploads, findings] = await Promise.all([
      readList(bucket, project, "uploads"),
      readList(bucket, project, "findings"),
    ]);
    const inForce = uploadsInForce(project, uploads, at);
    const row = projectRow(
      withDetailsAt(project, at),
      inForce,
      countsAt(findings, at, deadlines).counts,
      notCheckedIn(inForce),
    );
    return { ...row, judgedAt: at };
  });
  // A project keeps only its recent trend, so the past has none.
  return { ...summarise(rows, [], Date.parse(at)), trend: [] };
}
