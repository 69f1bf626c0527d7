// Finds the files in a folder that a scan reads or accounts for. It honours .gitignore, and follows no link to a folder.
import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { messageOf, Refusal } from "../../domain/common/errors.js";
import { compareText } from "../../domain/common/lists.js";
import { counted, decodeText } from "../../domain/common/text.js";
import { wantedFrom } from "../../features/scans/inputs/kinds.js";

const MAX_ENTRIES = 2_000_000;
const MAX_IGNORE_BYTES = 1 << 20;
/** What is installed is listed in the lock file beside it. */
const NEVER_ENTERED = [".git", "node_modules"];

/** The paths are relative to the folder, with forward slashes. */
export interface Walk {
  found: { path: string; wants: "bytes" | "name"; problem?: string }[];
  skipped: { path: string; reason: string }[];
}

/** The rules of one .gitignore, which are about the paths below its folder. */
interface Rules {
  prefix: string;
  matcher: Ignore;
}

const matcherOf = (patterns: string | string[]): Ignore =>
  ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);

/** Tells whether git ignores a path. The nearest file that has a rule for it decides. */
function isIgnored(rules: readonly Rules[], path: string): boolean {
  for (const { prefix, matcher } of rules.toReversed()) {
    const { ignored, unignored } = matcher.test(path.slice(prefix.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

function rulesIn(folder: string, prefix: string, entries: readonly Dirent[]): Rules[] {
  const path = join(folder, ".gitignore");
  const exists = entries.some((entry) => entry.name === ".gitignore" && entry.isFile());
  if (!exists || statSync(path).size > MAX_IGNORE_BYTES) return [];
  return [{ prefix, matcher: matcherOf(decodeText(readFileSync(path))) }];
}

function isLinkToFolder(entry: Dirent, path: string): boolean {
  try {
    return entry.isSymbolicLink() && statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Walks a folder. `shownAs` gives the path by which a file's format is told, since that may depend on its folders. */
export function walk(root: string, excluded: readonly string[], shownAs: (path: string) => string): Walk {
  const result: Walk = { found: [], skipped: [] };
  const exclusions = matcherOf(excluded.map((pattern) => pattern.replace(/^\.\//, "/")));
  const folders = [{ prefix: "", above: [] as Rules[] }];
  let entriesSeen = 0;
  // The loop also visits the folders that it adds.
  for (const { prefix, above } of folders) {
    const folder = join(root, prefix);
    let entries: Dirent[];
    let rules: Rules[];
    try {
      entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => compareText(a.name, b.name));
      rules = [...above, ...rulesIn(folder, prefix, entries)];
    } catch (error) {
      result.found.push({ path: prefix, wants: "name", problem: `The folder cannot be read: ${messageOf(error)}.` });
      continue;
    }
    entriesSeen += entries.length;
    if (entriesSeen > MAX_ENTRIES)
      throw new Refusal(`${root} has more than ${counted(MAX_ENTRIES, "file")}. Leave some out with --exclude.`);

    for (const entry of entries.filter(({ name }) => !NEVER_ENTERED.includes(name))) {
      const isLinked = isLinkToFolder(entry, join(folder, entry.name));
      const isFolder = entry.isDirectory() || isLinked;
      const path = `${prefix}${entry.name}${isFolder ? "/" : ""}`;
      const wants = isFolder ? null : wantedFrom(shownAs(path));
      if (!isFolder && wants === null) continue;
      if (exclusions.ignores(path)) result.skipped.push({ path, reason: "--exclude" });
      else if (isIgnored(rules, path)) result.skipped.push({ path, reason: ".gitignore" });
      else if (isLinked) result.skipped.push({ path, reason: "a symbolic link to a folder" });
      else if (wants === null) folders.push({ prefix: path, above: rules });
      else result.found.push({ path, wants });
    }
  }
  return result;
}
