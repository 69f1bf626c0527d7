import { Refusal } from "../../domain/common/errors.js";
import type { CommandHelp } from "../help/command-help.js";
import { completionsOf, SHELLS } from "../help/completion.js";
import { GROUPS } from "../settings/settings.js";
import { say } from "../terminal/terminal.js";
import type { Run } from "./run.js";

export function completionCommand(commands: readonly CommandHelp[]): Run {
  return (_, [shell = ""]) => {
    const script = SHELLS.get(shell);
    if (!script)
      throw new Refusal(`There is no completion for "${shell}". The shells are ${[...SHELLS.keys()].join(", ")}.`);
    say(...script(completionsOf(commands, GROUPS)));
    return Promise.resolve(0);
  };
}
