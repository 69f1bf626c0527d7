// Reads mix.lock, an Elixir map with one entry on each line.
import type { TextFile } from "./file-set.js";
import { badLine, lacks, type LockedPackage, type LockFileContents, type LockFormat } from "./format.js";
import { notFromRegistry } from "./format.js";

const ENTRY_START = /^(?:%\{)?\s*"?(\w+)"?(?::| =>) \{\s*(?::(hex|git|path)\b|$)/;
const HEX_PACKAGE = /\{\s*:hex,\s*:"?(\w+)"?,\s*"([^"]+)"/;
const DEPENDENCY = /\{:"?(\w+)"?,\s*(?:"[^"]*"|nil),\s*\[/g;

/** Returns each entry with all its text, since a formatter may have spread it over several lines. */
function entriesOf(text: string): { app: string; line: number; text: string }[] {
  const entries: { app: string; line: number; text: string }[] = [];
  text.split("\n").forEach((written, index) => {
    const line = written.trim();
    if (line.startsWith("#")) return;
    const app = ENTRY_START.exec(line)?.[1];
    const last = entries.at(-1);
    if (app !== undefined) entries.push({ app, line: index + 1, text: line });
    else if (last && !/^"\w+":/.test(line)) last.text += line;
    else if (!/^(%\{)?\}?$/.test(line)) throw badLine(index + 1, line);
  });
  return entries;
}

function read({ text }: TextFile): LockFileContents {
  const code = text.replace(/^[ \t]*#.*$/gm, "").trim();
  const count = (sign: string): number => code.split(sign).length;
  if (!code.startsWith("%{") || count("{") !== count("}")) throw lacks("complete map");
  const packages = entriesOf(text).map(({ app, line, text: entry }): LockedPackage => {
    const [, name, version] = HEX_PACKAGE.exec(entry) ?? [];
    if (name !== undefined && version !== undefined) {
      const needs = [...entry.matchAll(DEPENDENCY)].map(([, needed = ""]) => needed);
      return { id: app, name, version, line, needs };
    }
    if (!/\{\s*:(git|path)\b/.test(entry)) throw badLine(line, entry);
    return {
      id: app,
      name: app,
      version: null,
      line,
      doubt: notFromRegistry(entry.includes(":git") ? "git" : "a path"),
    };
  });
  // An application of an umbrella project names the lock file that it shares.
  return { packages, locksMember: (_folder, manifest) => manifest.text.includes("mix.lock") };
}

export const mix: LockFormat = {
  name: "Mix",
  purlType: "hex",
  path: /(^|\/)mix\.lock$/,
  start: /^%\{/m,
  read,
  upgradeCommand: ({ name }) => ["mix", "deps.update", name],
};
