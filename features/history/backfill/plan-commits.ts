// Plans the reading of a git repository.
import { join } from "node:path";
import type { Manifest } from "../../../buckets/generations/manifest.js";
import { STAGING } from "../../../buckets/storage/keys.js";
import { mapConcurrently } from "../../../domain/common/lists.js";
import { iso, latest } from "../../../domain/common/time.js";
import { orderedTimes } from "../../../domain/history/commit-times.js";
import type { ArchiveRequest } from "../../../domain/history/request.js";
import {
  afterRun,
  cutRun,
  type DatedCommit,
  type Mark,
  placeCommits,
  type ReadCommits,
  type Run,
  runsToRead,
  startOf,
} from "../../../domain/history/spans.js";
import {
  addressOf,
  describeRepository,
  isRemote,
  isShallow,
  listCommits,
  openRepository,
  type Repository,
} from "../../../sources/git/repository.js";
import type { JobContext } from "../../job-context.js";
import { type ArchiveIdentity, firstObservedAt, type StoredArchive, storedArchives } from "../archives.js";
import type { ArchivePlan } from "./step.js";

export const COMMITS_PER_STEP = 2500;

export interface CommitStep extends Run {
  kind: "commits";
  request: ArchiveRequest;
  archive: ArchiveIdentity;
  /** Set on the step that reads the last commit: until when there was no further one. */
  through?: string;
}

export function openArchive({ store, signal }: JobContext, { location, since }: ArchiveRequest, needed?: string) {
  return openRepository(location, { copies: join(store.cache.location, "repositories"), since, needed, signal });
}

/** Returns the request with a `since` that reaches what was read before, so that a fetch leaves no gap after that. */
function reachingStored(request: ArchiveRequest, stored: StoredArchive[]): ArchiveRequest {
  const { since, location } = request;
  const same = stored.find(({ url }) => url !== null && url === addressOf(location).replace(/\.git$/, ""));
  const newest = same?.read.newest.time;
  return since !== null && newest !== undefined && newest < since ? { ...request, since: newest } : request;
}

async function readBranch(repository: Repository): Promise<DatedCommit[]> {
  const commits = await listCommits(repository);
  const times = orderedTimes(
    commits.map(({ time }) => time),
    Date.now(),
  );
  return commits.map(({ id }, index) => ({ commit: id, time: iso(times[index] ?? 0) }));
}

/** Finds the archive that a branch continues. It is known by its commits, wherever the repository now lies. */
function recognise(branch: DatedCommit[], since: string | null, stored: StoredArchive[]) {
  for (const known of stored) {
    const marks = placeCommits(branch, known.read);
    if (marks) return { known, marks };
  }
  const start = branch.findIndex((commit) => commit === startOf(branch, since));
  return { known: undefined, marks: branch.map((commit, index): Mark => ({ ...commit, position: index - start })) };
}

async function notesOn(repository: Repository, branch: DatedCommit[], { since }: ArchiveRequest): Promise<string[]> {
  const reach = branch[0]?.time ?? "";
  if (since !== null && reach <= since) return [];
  if (await isShallow(repository))
    return [
      `The clone is shallow, and reaches back only to ${reach.slice(0, 10)}. "git fetch --unshallow" gets the rest.`,
    ];
  return since === null ? [] : [`Its first commit is of ${reach.slice(0, 10)}.`];
}

export async function planCommits(
  context: JobContext,
  manifest: Manifest,
  asked: ArchiveRequest,
): Promise<ArchivePlan> {
  const { source, location, since } = asked;
  const stored = storedArchives(manifest).filter((archive) => archive.source === source);
  const request = reachingStored(asked, stored);
  const repository = await openArchive(context, request);
  const branch = await readBranch(repository);
  const { known, marks } = recognise(branch, since, stored);
  const { name, url } = known?.url ? known : await describeRepository(location, repository);
  const archive = { id: known?.id ?? storedArchives(manifest).length + 1, source, name, url };

  const observedAt = firstObservedAt(manifest, source);
  const wanted = marks.filter(({ time }) => observedAt === null || time < observedAt);
  const isObservedThroughout = wanted.length === 0 || (observedAt !== null && since !== null && since >= observedAt);
  if (isObservedThroughout) {
    const note = `This store has observed ${source} itself since ${observedAt?.slice(0, 10) ?? ""}, which leaves nothing to fill.`;
    return { name, from: null, through: null, notes: [note], steps: [] };
  }

  // A repository that was fetched just now is known to have no later commit. One on disk may have been left behind.
  const tipAt = isRemote(location) ? iso(Date.now()) : (branch.at(-1)?.time ?? "");
  const reach = observedAt !== null && observedAt < tipAt ? observedAt : tipAt;
  const runs = runsToRead(wanted, since, known?.read).flatMap((run) => cutRun(run, COMMITS_PER_STEP));
  const steps = runs.map((run): CommitStep => {
    const through = run.commits.at(-1) === wanted.at(-1) ? reach : undefined;
    return { kind: "commits", request, archive, ...run, through };
  });
  const read = runs.reduce<ReadCommits | undefined>(afterRun, known?.read);
  return {
    name,
    from: read?.oldest.time ?? null,
    through: latest([known?.through, read?.newest.time, ...steps.map(({ through }) => through)]),
    notes: await notesOn(repository, branch, asked),
    steps: await mapConcurrently(steps, 4, (step) => context.store.keepJson(step, STAGING)),
  };
}
