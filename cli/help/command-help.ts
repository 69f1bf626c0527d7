// What the help says about a command. The same lists decide which flags apply to it, and what a shell completes.
import type { GROUPS, SettingName } from "../settings/settings.js";

export type GroupName = keyof typeof GROUPS;

/** A flag by its name, or with the words for what it means to this command. */
export type Flag = SettingName | [name: string, help: string];

export interface CommandHelp {
  usage: string;
  description: string;
  /** The words that its first argument can be. */
  actions?: string[];
  /** The flags that its help lists. */
  flags?: Flag[];
  /** The groups of flags that apply too. Its help only names them. */
  groups?: GroupName[];
  /** The flags that apply too, and are seldom needed. */
  alsoTakes?: SettingName[];
  examples: string[];
}

/** The flags of each group, by its name. */
export type FlagGroups = Partial<Record<GroupName, Record<string, { takes: string | null; help: string }>>>;

export const commandName = ({ usage }: CommandHelp): string => usage.split(" ")[0] ?? usage;

export const flagName = (flag: Flag): string => (typeof flag === "string" ? flag : flag[0]);

/** Returns the names of all the flags that apply to a command. Those of the store apply to every one. */
export function flagsOf({ flags = [], groups = [], alsoTakes = [] }: CommandHelp, all: FlagGroups): string[] {
  const ofGroups = [...groups, "Store" as const].flatMap((group) => Object.keys(all[group] ?? {}));
  return [...new Set([...flags.map(flagName), ...alsoTakes, ...ofGroups])];
}
