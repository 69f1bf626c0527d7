// Nixpkgs' conventions for a pull request, as far as its title, commit messages and base show them.

export interface ConventionProblem {
  rule: string;
  /** `title`, `base`, or a commit's hash. */
  where: string;
  message: string;
  fixable: boolean;
}

const SUBJECT = /^(\[[^\]]+\] )*(Revert "|[^\s:][^:]*: \S)/;

/** The first line as the conventions want it, where that can be told. The rest stays as it is. */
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

function subjectProblems(where: string, message: string): ConventionProblem[] {
  const fixed = conventionalMessage(message);
  return [
    ...(fixed === message
      ? []
      : [{ rule: "subject_format", where, message: `Write it as: ${fixed.split("\n")[0] ?? ""}`, fixable: true }]),
    ...(SUBJECT.test(fixed)
      ? []
      : [
          {
            rule: "subject_prefix",
            where,
            message: 'Start with the attribute or module, as in "xz: 5.4.6 -> 5.6.2".',
            fixable: false,
          },
        ]),
  ];
}

export function conventionProblems(
  pull: { title: string; targetBranch: string },
  commits: readonly { sha: string; message: string; parents: string[] }[],
): ConventionProblem[] {
  const problem = (rule: string, where: string, message: string): ConventionProblem[] => [
    { rule, where, message, fixable: false },
  ];
  const series = /^(?:release|staging)-(\d\d\.\d\d)$/.exec(pull.targetBranch)?.[1];
  return [
    ...subjectProblems("title", pull.title),
    ...(/^(nixos|nixpkgs)-/.test(pull.targetBranch)
      ? problem("channel_branch", "base", "Channel branches take no pull requests. Use master or a release branch.")
      : []),
    ...(series !== undefined && !pull.title.includes(series)
      ? problem("backport_title", "title", `Start a backport's title with [${series}].`)
      : []),
    ...commits.flatMap(({ sha, message, parents }) =>
      parents.length > 1
        ? problem("merge_commit", sha, "Rebase instead of merging.")
        : /^(fixup|squash|amend)! /.test(message)
          ? problem("fixup_commit", sha, "Squash it into the commit that it mends.")
          : subjectProblems(sha, message),
    ),
  ];
}
