// Writes the help: the list of commands, one command's flags and examples, or a group of flags.
import { wrapped } from "../terminal/terminal.js";
import { type CommandHelp, commandName, type Flag, type FlagGroups, flagName } from "./command-help.js";

const WIDTH = 100;
const VARIABLES = "Every flag is also a variable: --base-url is VULNLAKE_BASE_URL.";
const HELP_ROW: [string, string] = ["help", 'show a command\'s flags and examples; "help flags" lists every flag'];

/** Returns terms with their descriptions beside them. */
function columns(rows: [term: string, description: string][]): string[] {
  const indent = Math.max(...rows.map(([term]) => term.length)) + 4;
  return rows.flatMap(([term, description]) =>
    wrapped(description, WIDTH - indent).map((line, at) => (at === 0 ? `  ${term}` : "").padEnd(indent) + line),
  );
}

export function flagUsage(name: string, takes: string | null): string {
  return takes === null ? `--${name}` : `--${name} <${takes}>`;
}

function flagLines(flags: readonly Flag[], groups: FlagGroups): string[] {
  const all = new Map(Object.values(groups).flatMap((group) => Object.entries(group)));
  const rows = flags.flatMap((flag): [string, string][] => {
    const setting = all.get(flagName(flag));
    return setting
      ? [[flagUsage(flagName(flag), setting.takes), typeof flag === "string" ? setting.help : flag[1]]]
      : [];
  });
  return columns(rows);
}

export function programHelp(commands: readonly CommandHelp[]): string {
  const lines = [
    "Usage: vulnlake <command> [flags]",
    "",
    "Commands:",
    ...columns([...commands.map((command): [string, string] => [commandName(command), command.description]), HELP_ROW]),
    "",
    'Start with "vulnlake up", and then "vulnlake scan ." in a repository.',
    VARIABLES,
  ];
  return `${lines.join("\n")}\n`;
}

export function commandHelp(command: CommandHelp, all: FlagGroups): string {
  const { usage, description, flags = [], groups = [], examples } = command;
  const shared = [...groups, "Store"].filter((group) => group in all).map((group) => group.toLowerCase());
  const own = flagLines(flags, all);
  const lines = [
    `Usage: vulnlake ${usage} [flags]`,
    "",
    ...wrapped(`${description.charAt(0).toUpperCase()}${description.slice(1)}.`, WIDTH),
    ...(own.length > 0 ? ["", "Flags:", ...own] : []),
    "",
    "Examples:",
    ...examples.map((example) => `  vulnlake ${example}`),
    "",
    `More flags: vulnlake help flags ${shared.join(" ")}`,
  ];
  return `${lines.join("\n")}\n`;
}

/** Lists the flags of the groups that are named, or of all. */
export function flagsHelp(all: FlagGroups, named: readonly string[]): string {
  const wanted = Object.entries(all).filter(([heading]) =>
    named.some((name) => name.toLowerCase() === heading.toLowerCase()),
  );
  const sections = (wanted.length > 0 ? wanted : Object.entries(all)).flatMap(([heading, group]) => [
    `${heading}:`,
    ...flagLines(Object.keys(group) as Flag[], all),
    "",
  ]);
  return `${[...sections, VARIABLES].join("\n")}\n`;
}
