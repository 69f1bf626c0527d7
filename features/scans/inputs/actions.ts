// Reads the actions that a GitHub Actions workflow, or a composite action, uses.
import { type JsonObject, object, objects, text } from "../../../domain/common/json.js";
import { doubt } from "../../../domain/coverage/doubt.js";
import type { TextFile } from "./file-set.js";
import type { LockedPackage, LockFileContents, LockFormat } from "./format.js";
import { members } from "./syntax/tree.js";
import { parseYaml } from "./syntax/yaml.js";

const COMMIT = /^[\da-f]{40}$/i;
const TAG = /^v?\d+(\.\d+)*([-+][\w.-]+)?$/;
/** Matches the comments that Dependabot, Renovate and pinning tools write after a commit: `# v4.1.1`, `# tag=v4`. */
const VERSION_COMMENT = /#\s*(?:tag=|pin ?@|ratchet:[^@\s]+@)?(v?\d+(?:\.\d+)*)(?=\s|$)/;

type Used = Pick<LockedPackage, "name" | "version" | "doubt">;

/** Returns what a `uses` value names, or null for an action in the same repository. */
function usedBy(uses: string, sourceLine: string): Used | null {
  if (/^[.$]/.test(uses)) return null;
  if (uses.startsWith("docker://")) {
    const reason = "it is a container image; scan it with --image";
    return { name: uses.slice("docker://".length), version: null, doubt: doubt("not_from_registry", reason) };
  }
  const [name = "", reference = ""] = uses.split("@");
  const version = COMMIT.test(reference) ? VERSION_COMMENT.exec(sourceLine)?.[1] : TAG.exec(reference)?.[0];
  if (version !== undefined) return { name, version };
  const reason = COMMIT.test(reference)
    ? "it is pinned to a commit, and no comment gives the version"
    : "it follows a branch, and not a version";
  return { name, version: null, doubt: doubt("no_version", reason) };
}

/** Returns the parts of a file that may use an action: its steps, and the jobs that call another workflow. */
function stepsAndJobs(root: JsonObject): JsonObject[] {
  const jobs = members(root.jobs).map(([, job]) => job);
  return [...jobs, object(root.runs)].flatMap((job) => [job, ...objects(job.steps)]);
}

function read(file: TextFile): LockFileContents {
  const lines = file.text.split("\n");
  const packages = parseYaml(file.text).flatMap(({ root, lineOfKey }) =>
    [...new Set(stepsAndJobs(root))].flatMap((step): LockedPackage[] => {
      const uses = text(step.uses)?.trim();
      const line = lineOfKey(step, "uses") ?? 0;
      const used = uses === undefined ? null : usedBy(uses, lines[line - 1] ?? "");
      return used ? [{ ...used, id: `${line} ${used.name}`, line, direct: true }] : [];
    }),
  );
  return { packages };
}

export const actions: LockFormat = {
  name: "GitHub Actions",
  purlType: "githubactions",
  path: /(^|\/)\.github\/workflows\/[^/]+\.ya?ml$|(^|\/)action\.ya?ml$/,
  start: /^jobs:/m,
  read,
  upgradeCommand: () => null,
};
