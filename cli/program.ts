// Parses the command line, and runs one command. The full program and the one-file client share it.
import { Command, Option } from "commander";
import { namesItsCause } from "../buckets/storage/bucket.js";
import { codeOf, messageOf, Refusal } from "../domain/common/errors.js";
import type { Run } from "./commands/run.js";
import { type CommandHelp, commandName, type FlagGroups, flagsOf } from "./help/command-help.js";
import { commandHelp, flagsHelp, flagUsage, programHelp } from "./help/text.js";
import { Lifetime } from "./process/lifetime.js";
import { VERSION } from "./process/package.js";
import { resolveSettings, type Settings } from "./settings/settings.js";
import { note } from "./terminal/terminal.js";

export interface CommandEntry extends CommandHelp {
  load: () => Promise<{ run: Run }>;
}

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
  // These change what people have stored, and to ignore the flag would do what it was given to prevent.
  if (flags.has("dry-run") && ["projects", "triage", "token"].includes(command))
    throw new Refusal(`"vulnlake ${command}" has no --dry-run.`);
  if (flags.has("processes") && command !== "serve") throw new Refusal('--processes is only for "vulnlake serve".');
}

/** Warns of the other flags that a command has no use for. Scripts may pass them, so they are not refused. */
function warnOfUnusedFlags(command: CommandHelp, groups: FlagGroups): void {
  // A script may pass --offline to every command, and a command that asks no upstream keeps that promise.
  const applying = [...flagsOf(command, groups), "offline"];
  for (const name of flags.keys())
    if (!applying.includes(name))
      note(`vulnlake: warning: --${name} does not apply to "${commandName(command)}", and is ignored.`);
}

/** Returns the exit code for a command that throws. A scan gives 2, because for a scan 1 means findings. */
function failureCode(command: Command): number {
  const isScan =
    ["scan", "exposure"].includes(command.name()) || (command.name() === "watch" && command.args[0] === "exposure");
  return isScan ? 2 : 1;
}

/** Runs a command, stops whatever it started, and exits. Bad settings give the exit code 2. */
async function runCommand(command: Command, entry: CommandEntry, groups: FlagGroups): Promise<void> {
  const lifetime = new Lifetime();
  let exitCode = 2;
  try {
    const settings = resolveSettings(flags, process.env, note);
    refuseMisplacedSettings(command.name(), command.args, settings);
    warnOfUnusedFlags(entry, groups);
    exitCode = failureCode(command);
    const { run } = await entry.load();
    exitCode = await run(settings, command.args, lifetime);
  } catch (error) {
    if (!lifetime.ending) console.error(namesItsCause(error) ? `vulnlake: ${messageOf(error)}` : error);
  }
  await lifetime.end(exitCode);
}

export async function runProgram(commands: readonly CommandEntry[], groups: FlagGroups): Promise<void> {
  // A reader such as `head` may leave early, which must not change the exit code.
  process.stdout.on("error", (error) => {
    if (codeOf(error) !== "EPIPE") process.exit(2);
  });

  const helpOn = (name: string | undefined): string => {
    const command = commands.find((one) => commandName(one) === name);
    return command ? commandHelp(command, groups) : programHelp(commands);
  };
  const program = new Command("vulnlake")
    .version(VERSION)
    .helpCommand(false)
    .configureHelp({ formatHelp: (command) => helpOn(command.name()) })
    .showHelpAfterError('"vulnlake --help" lists the commands, and "vulnlake COMMAND --help" their flags.')
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

  // Every flag belongs to the program, so that it is accepted with any command and in any position.
  for (const [name, { takes }] of Object.values(groups).flatMap((group) => Object.entries(group))) {
    program.addOption(new Option(flagUsage(name, takes)));
    program.on(`option:${name}`, (text?: string) => recordFlag(name, text));
  }

  for (const entry of commands) {
    const command = program.command(entry.usage);
    command.action(() => runCommand(command, entry, groups));
  }
  program.command("help [topic] [groups...]").action((topic: string | undefined, named: string[]) => {
    process.stdout.write(topic === "flags" ? flagsHelp(groups, named) : helpOn(topic));
  });

  await program.parseAsync();
}
