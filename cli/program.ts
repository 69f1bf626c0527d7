// Parses the command line, and runs one command. The full program and the one-file client share it.
import { Command, Option } from "commander";
import { namesItsCause } from "../buckets/storage/bucket.js";
import { codeOf, messageOf, Refusal } from "../domain/common/errors.js";
import type { Run } from "./commands/run.js";
import { Lifetime } from "./process/lifetime.js";
import { VERSION } from "./process/package.js";
import { resolveSettings, type Settings } from "./settings/settings.js";
import { note } from "./terminal/terminal.js";

type LoadCommand = () => Promise<{ run: Run }>;

export type CommandEntry = [usage: string, description: string, load: LoadCommand];

export const SCAN_USAGE = [
  "scan [paths...]",
  "scan folders, lock files or SBOMs; exits 0 when they pass, 1 on findings, 2 when it could not scan",
] as const;

/** The formats that only one command writes, each with that command. */
const FORMAT_OWNERS: Record<string, string | undefined> = {
  sarif: "scan",
  cyclonedx: "scan",
  markdown: "scan",
  openvex: "scan",
  csv: "sql",
  parquet: "sql",
};
const REPEATABLE = ["vex", "fail-on", "exclude", "csaf-provider"];

/** The flags on the command line, by name. A switch has the value "1", and a repeated flag's values are joined. */
const flags = new Map<string, string>();

function recordFlag(name: string, text = "1"): void {
  const earlier = REPEATABLE.includes(name) ? flags.get(name) : undefined;
  flags.set(name, earlier === undefined ? text : `${earlier},${text}`);
}

/** Refuses a format or a flag that belongs to another command, and would otherwise be ignored in silence. */
function refuseMisplacedSettings(command: string, [action]: string[], { format }: Settings): void {
  const owner = FORMAT_OWNERS[format];
  const isVexExport = command === "projects" && action === "vex" && ["openvex", "cyclonedx"].includes(format);
  if (owner !== undefined && owner !== command && !isVexExport)
    throw new Refusal(`--format ${format} is only for "vulnlake ${owner}".`);
  const readOperatorFile = ["overrides", "dependency-graph"].find((name) => flags.has(name));
  if (readOperatorFile && !["ingest", "up", "worker"].includes(command))
    throw new Refusal(
      `--${readOperatorFile} is read into the store: use "vulnlake ingest operator --${readOperatorFile} FILE".`,
    );
  if (flags.has("processes") && command !== "serve") throw new Refusal('--processes is only for "vulnlake serve".');
}

/** Returns the exit code for a command that throws. A scan gives 2, because for a scan 1 means findings. */
function failureCode(command: Command): number {
  const isScan =
    ["scan", "exposure"].includes(command.name()) || (command.name() === "watch" && command.args[0] === "exposure");
  return isScan ? 2 : 1;
}

/** Runs a command, stops whatever it started, and exits. Bad settings give the exit code 2. */
async function runCommand(command: Command, load: LoadCommand): Promise<void> {
  const lifetime = new Lifetime();
  let exitCode = 2;
  try {
    const settings = resolveSettings(flags, process.env, note);
    refuseMisplacedSettings(command.name(), command.args, settings);
    exitCode = failureCode(command);
    const { run } = await load();
    exitCode = await run(settings, command.args, lifetime);
  } catch (error) {
    if (!lifetime.ending) console.error(namesItsCause(error) ? `vulnlake: ${messageOf(error)}` : error);
  }
  await lifetime.end(exitCode);
}

export async function runProgram(
  commands: readonly CommandEntry[],
  groups: Record<string, Record<string, { takes: string | null; help: string }>>,
): Promise<void> {
  // A reader such as `head` may leave early, which must not change the exit code.
  process.stdout.on("error", (error) => {
    if (codeOf(error) !== "EPIPE") process.exit(2);
  });

  const program = new Command("vulnlake")
    .description("Self-hosted vulnerability intelligence.")
    .version(VERSION)
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("afterAll", "\nEvery flag is also a variable: --base-url is VULNLAKE_BASE_URL.")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

  for (const [heading, group] of Object.entries(groups)) {
    for (const [name, { takes, help }] of Object.entries(group)) {
      const usage = takes === null ? `--${name}` : `--${name} <${takes}>`;
      program.addOption(new Option(usage, help).helpGroup(`${heading}:`));
      program.on(`option:${name}`, (text?: string) => recordFlag(name, text));
    }
  }

  for (const [usage, description, load] of commands) {
    const command = program.command(usage).description(description);
    command.action(() => runCommand(command, load));
  }

  await program.parseAsync();
}
