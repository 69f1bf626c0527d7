// Writes the scripts by which a shell completes commands, their actions and their flags. Anything else is a path.
import { type CommandHelp, commandName, type FlagGroups, flagsOf } from "./command-help.js";

interface Completions {
  name: string;
  actions: string[];
  flags: string[];
}

function bash(commands: Completions[]): string[] {
  const cases = commands.map(({ name, actions, flags }) => {
    const withDashes = [...flags, "help"].map((flag) => `--${flag}`);
    return `    ${name}) actions="${actions.join(" ")}" flags="${withDashes.join(" ")}" ;;`;
  });
  return [
    "_vulnlake() {",
    '  local word="${COMP_WORDS[COMP_CWORD]}" actions="" flags="--help --version" choices="" at',
    `  local commands="${commands.map(({ name }) => name).join(" ")}"`,
    "  for ((at = 1; at < COMP_CWORD; at++)); do",
    '    [[ " $commands " == *" ${COMP_WORDS[at]} "* ]] && break',
    "  done",
    '  case "${COMP_WORDS[at]}" in',
    ...cases,
    "  esac",
    '  if [[ "$word" == -* ]]; then choices="$flags"',
    '  elif [[ $at == "$COMP_CWORD" && "${COMP_WORDS[at - 1]}" != -* ]]; then choices="$commands"',
    '  elif [[ $((at + 1)) == "$COMP_CWORD" ]]; then choices="$actions"',
    "  fi",
    '  COMPREPLY=($(compgen -W "$choices" -- "$word"))',
    "}",
    "complete -o default -F _vulnlake vulnlake",
  ];
}

function zsh(commands: Completions[]): string[] {
  return [
    "(( $+functions[compdef] )) || { autoload -U compinit && compinit }",
    "autoload -U bashcompinit && bashcompinit",
    ...bash(commands),
  ];
}

function fish(commands: Completions[]): string[] {
  return commands.flatMap(({ name, actions, flags }) => {
    const inCommand = `complete -c vulnlake -n "__fish_seen_subcommand_from ${name}"`;
    return [
      `complete -c vulnlake -n __fish_use_subcommand -f -a ${name}`,
      ...(actions.length > 0 ? [`${inCommand} -a "${actions.join(" ")}"`] : []),
      `${inCommand} ${flags.map((flag) => `-l ${flag}`).join(" ")}`,
    ];
  });
}

export const SHELLS = new Map(Object.entries({ bash, zsh, fish }));

export function completionsOf(commands: readonly CommandHelp[], groups: FlagGroups): Completions[] {
  return commands.map((command) => ({
    name: commandName(command),
    actions: command.actions ?? [],
    flags: flagsOf(command, groups),
  }));
}
