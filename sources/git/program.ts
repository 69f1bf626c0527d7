// Runs the git program so that nothing in a repository's files or configuration is executed.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { dirname } from "node:path";
import { text as readText } from "node:stream/consumers";
import { codeOf, Refusal } from "../../domain/common/errors.js";
import { nonEmptyLines, shorten } from "../../domain/common/text.js";

/** These are the settings by which the commands used here could start another program. */
const SAFE_SETTINGS = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"];

/** Git sets these for its hooks, and they would point a command at another repository. */
const REPOSITORY_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

export interface GitOptions {
  /** The transport that the command may use. Without one, not even a partial clone fetches anything. */
  protocol?: string;
  signal?: AbortSignal;
}

export interface GitProcess {
  child: ChildProcessWithoutNullStreams;
  /** Settles when git has ended, and rejects with git's own message if it failed. */
  ended: Promise<void>;
}

function environmentFor(folder: string, protocol = "none"): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.includes(name));
  return {
    ...Object.fromEntries(inherited),
    GIT_ALLOW_PROTOCOL: protocol,
    // A folder that is no repository must not be taken for the repository around it.
    GIT_CEILING_DIRECTORIES: dirname(folder),
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_TERMINAL_PROMPT: "0",
    // Without this, git writes each commit's output by itself, which is much slower.
    GIT_FLUSH: "0",
    LC_ALL: "C",
  };
}

export function startGit(folder: string, args: string[], { protocol, signal }: GitOptions = {}): GitProcess {
  const settings = SAFE_SETTINGS.flatMap((setting) => ["-c", setting]);
  const child = spawn("git", ["-C", folder, ...settings, ...args], { env: environmentFor(folder, protocol), signal });
  // When git ends early, its exit code says why, and the broken pipe does not.
  child.stdin.on("error", () => undefined);
  const errors = readText(child.stderr).catch(() => "");
  const exitCode = new Promise<number | null>((resolve, reject) => child.on("error", reject).on("close", resolve));
  const ended = exitCode.then(
    async (code) => {
      if (code === 0) return;
      const lines = nonEmptyLines(await errors);
      const cause = lines.find((line) => line.startsWith("fatal:")) ?? lines[0] ?? "it was stopped";
      throw new Refusal(`git ${args[0] ?? ""} failed: ${shorten(cause.replace(/^fatal: /, ""), 300)}`);
    },
    (error: unknown) => {
      throw codeOf(error) === "ENOENT"
        ? new Refusal("Reading a repository needs git, which is not on the PATH.")
        : error;
    },
  );
  // A caller that stops reading early never asks how git ended.
  ended.catch(() => undefined);
  return { child, ended };
}

/** Runs git to its end, and returns what it wrote. */
export async function runGit(folder: string, args: string[], options?: GitOptions): Promise<string> {
  const { child, ended } = startGit(folder, args, options);
  child.stdin.end();
  const [output] = await Promise.all([readText(child.stdout), ended]);
  return output.trim();
}
