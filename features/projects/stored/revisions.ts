// Reads and changes a project. A change writes new files first, and puts them in force by one update of the document,
// so a change that fails leaves nothing behind but files for clean-up.
import { randomBytes } from "node:crypto";
import { PrivateFolder } from "../../../buckets/private/files.js";
import { PrivateLog } from "../../../buckets/private/log.js";
import type { Bucket } from "../../../buckets/storage/bucket.js";
import { isPresent } from "../../../domain/common/lists.js";
import { DAY, MINUTE } from "../../../domain/common/time.js";
import { DEFAULT_DEADLINES } from "../../../domain/projects/deadlines.js";
import { countsAt, type TrackedFinding } from "../../../domain/projects/tracking.js";
import type { TriageEntry } from "../../../domain/projects/triage.js";
import { type Project, projectId, PROJECTS, type Upload } from "./project.js";

/** A project with all that its files hold, except the inventories. */
export interface ProjectState {
  project: Project;
  /** Oldest first. */
  uploads: Upload[];
  findings: TrackedFinding[];
  triage: TriageEntry[];
}

const LISTS = ["uploads", "findings", "triage"] as const;

/** How long a file is kept once nothing names it. */
export const REPLACED_FILE_KEPT = DAY;

/** Has an entry with a project's id for each change, so that a server need not list all projects to stay current. */
export const PROJECT_CHANGES = new PrivateLog<string>("project-changes");
const POSITION_TRUSTED = 30 * MINUTE;
const positions = new WeakMap<Bucket, { number: number; at: number }>();

export async function announceChange(bucket: Bucket, id: string): Promise<void> {
  const known = positions.get(bucket);
  const after = known && Date.now() - known.at < POSITION_TRUSTED ? known.number : await PROJECT_CHANGES.newest(bucket);
  positions.set(bucket, { number: await PROJECT_CHANGES.append(bucket, id, after), at: Date.now() });
}

export const folderOf = (bucket: Bucket, { uid }: Pick<Project, "uid">): PrivateFolder =>
  new PrivateFolder(bucket, `projects/${uid}`);

export async function readList<Name extends (typeof LISTS)[number]>(
  bucket: Bucket,
  project: Project,
  name: Name,
): Promise<ProjectState[Name]> {
  const file = project.files[name];
  return file === null ? [] : folderOf(bucket, project).readJson<ProjectState[Name]>(file);
}

export async function stateOf(bucket: Bucket, project: Project): Promise<ProjectState> {
  const [uploads, findings, triage] = await Promise.all([
    readList(bucket, project, "uploads"),
    readList(bucket, project, "findings"),
    readList(bucket, project, "triage"),
  ]);
  return { project, uploads, findings, triage };
}

export async function readProject(bucket: Bucket, name: string): Promise<ProjectState | null> {
  const project = await PROJECTS.document(bucket, projectId(name)).read();
  return project && stateOf(bucket, project);
}

export function emptyProject(name: string, time: string): ProjectState {
  const project: Project = {
    name,
    uid: randomBytes(8).toString("hex"),
    owner: null,
    tags: [],
    createdAt: time,
    inForce: [],
    kept: [],
    files: { uploads: null, findings: null, triage: null },
    replaced: [],
    judged: { generation: 0, at: time },
    isUnconfirmed: true,
    ...countsAt([], time, DEFAULT_DEADLINES),
    trend: [],
    lastNotice: 0,
    outbox: [],
  };
  return { project, uploads: [], findings: [], triage: [] };
}

/** Writes the lists that a change has replaced, and returns the document that names them. */
async function writeLists(bucket: Bucket, before: ProjectState | null, after: ProjectState): Promise<Project> {
  const { project } = after;
  const files = { ...project.files };
  const changed = LISTS.filter((name) => after[name] !== before?.[name] && after[name].length > 0);
  await Promise.all(changed.map(async (name) => (files[name] = await folderOf(bucket, project).putJson(after[name]))));
  const now = Date.now();
  const outdated = LISTS.map((name) => (files[name] === project.files[name] ? null : project.files[name])).filter(
    isPresent,
  );
  const replaced = [
    ...project.replaced.filter(({ at }) => now - at < REPLACED_FILE_KEPT),
    ...outdated.map((file) => ({ file, at: now })),
  ];
  return { ...project, files, replaced };
}

/**
 * Changes the project with an id. `change` returns its next state, or undefined to leave it. It is called again if
 * another writer got in first, so no change is lost.
 */
export async function reviseProject(
  bucket: Bucket,
  id: string,
  change: (state: ProjectState | null) => Promise<ProjectState | undefined>,
): Promise<ProjectState | null> {
  const outcome: { state: ProjectState | null; isChanged: boolean } = { state: null, isChanged: false };
  await PROJECTS.document(bucket, id).update(async (project) => {
    const before = project && (await stateOf(bucket, project));
    const after = await change(before);
    outcome.isChanged = after !== undefined;
    outcome.state = after ? { ...after, project: await writeLists(bucket, before, after) } : before;
    return after && outcome.state?.project;
  });
  if (outcome.isChanged) await announceChange(bucket, id);
  return outcome.state;
}
