// Works out which commits of a repository are still to be read, and notes how far the reading has come.

/** A commit, with its place on the branch. Position 0 is the first commit that was ever read. */
export interface Mark {
  position: number;
  commit: string;
  time: string;
}

/** Commits that were read without a gap, beginning with all the files of the oldest. */
export interface Span {
  oldest: Mark;
  newest: Mark;
}

export interface ReadCommits extends Span {
  /** Older commits that are being read. They count once they reach `oldest`. */
  earlier?: Span;
}

/** Some commits to read, and the one before them. Without that, all the files of the first one are read. */
export interface Run {
  parent: string | null;
  commits: Mark[];
}

export type DatedCommit = Omit<Mark, "position">;

/** Gives a branch's commits their positions. Returns null if the branch has none of the commits that mark `read`. */
export function placeCommits(branch: readonly DatedCommit[], read: ReadCommits): Mark[] | null {
  for (const known of [read.newest, read.oldest]) {
    const found = branch.findIndex(({ commit }) => commit === known.commit);
    if (found >= 0) return branch.map((commit, index) => ({ ...commit, position: known.position + index - found }));
  }
  return null;
}

/** Returns the last commit by a time, which says how things stood then, or else the first commit. */
export function startOf<Commit extends DatedCommit>(branch: readonly Commit[], since: string | null) {
  return (since === null ? undefined : branch.findLast(({ time }) => time <= since)) ?? branch[0];
}

/** Returns the commits between `start` and the oldest that was read, continuing an unfinished reading of them. */
function earlierRun(branch: readonly Mark[], start: Mark, { oldest, earlier }: ReadCommits): Run | null {
  const has = (mark: Mark): boolean => branch.some(({ commit }) => commit === mark.commit);
  if (start.position >= oldest.position || !has(oldest)) return null;
  const resumed = earlier && earlier.oldest.position <= start.position && has(earlier.newest) ? earlier.newest : null;
  const first = resumed ? resumed.position + 1 : start.position;
  const commits = branch.filter(({ position }) => position >= first && position <= oldest.position);
  return { parent: resumed?.commit ?? null, commits };
}

function laterRun(branch: readonly Mark[], { newest }: ReadCommits): Run | null {
  const found = branch.findIndex(({ commit }) => commit === newest.commit);
  return found < 0 ? null : { parent: newest.commit, commits: branch.slice(found + 1) };
}

/** Returns what is left to read of a branch, back to a time. */
export function runsToRead(branch: readonly Mark[], since: string | null, read: ReadCommits | undefined): Run[] {
  const start = startOf(branch, since);
  if (!start) return [];
  if (!read) return [{ parent: null, commits: branch.slice(branch.indexOf(start)) }];
  const runs = [laterRun(branch, read), earlierRun(branch, start, read)];
  return runs.filter((run): run is Run => run !== null && run.commits.length > 0);
}

/** Cuts a run into shorter ones, each of which is stored by itself. */
export function cutRun({ parent, commits }: Run, size: number): Run[] {
  return Array.from({ length: Math.ceil(commits.length / size) }, (_, index) => ({
    parent: commits[index * size - 1]?.commit ?? parent,
    commits: commits.slice(index * size, (index + 1) * size),
  }));
}

/** Returns what has been read once a run is stored. */
export function afterRun(read: ReadCommits | undefined, { parent, commits }: Run): ReadCommits {
  const [first] = commits;
  const last = commits.at(-1);
  if (!first || !last) throw new Error("A run has at least one commit.");
  if (!read) return { oldest: first, newest: last };
  if (last.position > read.oldest.position) return { oldest: read.oldest, newest: last, earlier: read.earlier };
  const start = parent === null ? first : (read.earlier?.oldest ?? first);
  if (last.position === read.oldest.position) return { oldest: start, newest: read.newest };
  return { oldest: read.oldest, newest: read.newest, earlier: { oldest: start, newest: last } };
}
