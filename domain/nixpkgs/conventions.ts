// Checks the title, base branch and commit messages of a pull request against the conventions of Nixpkgs.

export interface ConventionProblem {
  rule: string;
  /** `title`, `base`, or a commit's hash. */
  where: string;
  message: string;
  fixable: boolean;
}

interface Pull {
  title: string;
  targetBranch: string;
}

interface Commit {
  sha: string;
  message: string;
  parents: string[];
}

const SUBJECT = /^(\[[^\]]+\] )*(Revert "|[^\s:][^:]*: \S)/;

/** Rewrites the first line of a message to follow the conventions, as far as that can be done mechanically. */
export function conventionalMessage(message: string): string {
  return message.replace(/^.*/, (subject) =>
    subject
      .trim()
      .replace(/^(?:update|bump|upgrade) (\S+) from v?(\d\S*) to v?(\d\S*)$/i, "$1: $2 -> $3")
      .replace(/^([\w.+/-]+) ?:(?![:/]) */, "$1: ")
      .replace(/^([\w.+-]+:) v?(\d\S*?) ?(?:-+>|=>|→| to ) ?v?(\d)/, "$1 $2 -> $3")
      .replace(/(?<!\.)\.$/, ""),
  );
}

function unfixable(rule: string, where: string, message: string): ConventionProblem {
  return { rule, where, message, fixable: false };
}

function subjectProblems(where: string, message: string): ConventionProblem[] {
  const problems: ConventionProblem[] = [];
  const fixed = conventionalMessage(message);
  if (fixed !== message) {
    const [subject = ""] = fixed.split("\n");
    problems.push({ rule: "subject_format", where, message: `Write it as: ${subject}`, fixable: true });
  }
  if (!SUBJECT.test(fixed)) {
    const advice = 'Start with the attribute or module, as in "xz: 5.4.6 -> 5.6.2".';
    problems.push(unfixable("subject_prefix", where, advice));
  }
  return problems;
}

function branchProblems({ title, targetBranch }: Pull): ConventionProblem[] {
  if (/^(nixos|nixpkgs)-/.test(targetBranch)) {
    const advice = "Channel branches take no pull requests. Use master or a release branch.";
    return [unfixable("channel_branch", "base", advice)];
  }
  const series = /^(?:release|staging)-(\d\d\.\d\d)$/.exec(targetBranch)?.[1];
  if (series === undefined || title.includes(series)) return [];
  return [unfixable("backport_title", "title", `Start a backport's title with [${series}].`)];
}

function commitProblems({ sha, message, parents }: Commit): ConventionProblem[] {
  if (parents.length > 1) return [unfixable("merge_commit", sha, "Rebase instead of merging.")];
  if (/^(fixup|squash|amend)! /.test(message)) {
    return [unfixable("fixup_commit", sha, "Squash it into the commit that it corrects.")];
  }
  return subjectProblems(sha, message);
}

export function conventionProblems(pull: Pull, commits: readonly Commit[]): ConventionProblem[] {
  return [...subjectProblems("title", pull.title), ...branchProblems(pull), ...commits.flatMap(commitProblems)];
}
