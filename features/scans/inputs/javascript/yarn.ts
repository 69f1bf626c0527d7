// Reads yarn.lock, as Yarn classic and Yarn Berry write it.
import { groupBy } from "../../../../domain/common/lists.js";
import { shorten } from "../../../../domain/common/text.js";
import { doubt, type Doubt, type DoubtKind } from "../../../../domain/coverage/doubt.js";
import type { FileSet, TextFile } from "../file-set.js";
import {
  checkFormatVersion,
  lacks,
  type LockedPackage,
  type LockFileContents,
  type LockFormat,
  type Root,
} from "../format.js";
import { declaredIn, doubtOnResolved, doubtOnSpec, manifestBeside, splitAtName } from "./package-json.js";
import { workspaceMatcher, workspacePatterns } from "./package-json.js";
import { parseYarnLock, type YarnEntry } from "./yarn-syntax.js";

const NEWEST_BERRY_VERSION = 10;
const METADATA = "__metadata";
const WORKSPACE = "workspace:";

const idOf = ({ line }: YarnEntry): string => String(line);

/** Returns the function that gives the ids of the entries which satisfy a request. */
function resolverOf(entries: readonly YarnEntry[]): (name: string, range: string) => string[] {
  const byRequest = new Map(entries.flatMap((entry) => entry.requests.map((request) => [request, entry])));
  const byName = groupBy(byRequest, ([request]) => splitAtName(request).name);
  return (name, range) => {
    const exact = byRequest.get(`${name}@${range}`) ?? byRequest.get(`${name}@npm:${range}`);
    // The manifest's `resolutions` replace a request, and the lock file has only the replacement.
    return exact ? [idOf(exact)] : (byName.get(name) ?? []).slice(0, 10).map(([, entry]) => idOf(entry));
  };
}

/** Returns a doubt if an entry needs a package that has no entry, as in a file that was cut short. */
function doubtsOnMissing(
  entries: readonly YarnEntry[],
  resolve: ReturnType<typeof resolverOf>,
  kind: DoubtKind,
): Doubt[] {
  const needed = entries.flatMap(({ dependencies }) => dependencies);
  const [missing] = needed.find(([name, range]) => !doubtOnSpec(range) && resolve(name, range).length === 0) ?? [];
  return missing === undefined
    ? []
    : [doubt(kind, `it has no entry for ${shorten(missing, 100)}, so it may be cut short`)];
}

function versionOf({ fields, line }: YarnEntry): string {
  const version = fields.get("version");
  if (!version) throw lacks(`version for the entry on line ${line}`);
  return version;
}

function classicPackage(entry: YarnEntry): LockedPackage {
  const requests = entry.requests.map(splitAtName);
  const alias = requests.find(({ rest }) => rest.startsWith("npm:"));
  const name = alias ? splitAtName(alias.rest.slice("npm:".length)).name : (requests[0]?.name ?? "");
  const asked = requests.map(({ rest }) => doubtOnSpec(rest)).find(Boolean);
  const onOrigin = doubtOnResolved(entry.fields.get("resolved") ?? "") ?? asked;
  return { id: idOf(entry), name, version: versionOf(entry), line: entry.line, doubt: onOrigin };
}

function readClassic(file: TextFile, others: FileSet): LockFileContents {
  const entries = parseYarnLock(file.text);
  const header = /^# yarn lockfile v(\d+)/m.exec(file.text);
  if (!header && entries.length === 0) throw lacks("entries");
  checkFormatVersion(header?.[1] ?? 1, 1);
  const resolve = resolverOf(entries);
  const packages = entries.map((entry) => {
    return { ...classicPackage(entry), needs: entry.dependencies.flatMap(([name, range]) => resolve(name, range)) };
  });
  const manifest = manifestBeside(file, others);
  // A package may need one of the workspaces, which have no entries.
  const mayHaveWorkspaces = !manifest || workspacePatterns(manifest).length > 0;
  const doubts = doubtsOnMissing(entries, resolve, mayHaveWorkspaces ? "incomplete_file" : "unreadable_file");
  if (!manifest) return { packages, doubts };
  const roots = declaredIn(manifest).flatMap(({ name, spec, dev }) => resolve(name, spec).map((id) => ({ id, dev })));
  if (!mayHaveWorkspaces) return { packages, roots, doubts };
  // The lock file does not list what the workspaces ask for, so these are only some of the direct dependencies.
  const direct = new Set(roots.map(({ id }) => id));
  return {
    packages: packages.map((one) => (direct.has(one.id) ? { ...one, direct: true } : one)),
    locksMember: workspaceMatcher(manifest),
    doubts,
  };
}

/** Returns a Berry entry's real name and where it comes from. For a patched package, that is the original's origin. */
function resolutionOf({ fields, line }: YarnEntry): { name: string; origin: string } {
  const resolution = fields.get("resolution");
  if (!resolution) throw lacks(`resolution for the entry on line ${line}`);
  const { name, rest } = splitAtName(resolution);
  if (!rest.startsWith("patch:")) return { name, origin: rest };
  const original = rest.replace(/%(25)*3A/gi, ":").replace(/^(patch:@?[^@]+@)+/, "");
  return { name, origin: original.split("#")[0] ?? "" };
}

function workspaceFolder(entry: YarnEntry): string | undefined {
  const { origin } = resolutionOf(entry);
  return origin.startsWith(WORKSPACE) ? origin.slice(WORKSPACE.length) : undefined;
}

function berryEntries(file: TextFile): YarnEntry[] {
  const entries = parseYarnLock(file.text);
  const metadata = entries.find(({ requests }) => requests[0] === METADATA);
  checkFormatVersion(metadata?.fields.get("version"), NEWEST_BERRY_VERSION);
  return entries.filter((entry) => entry !== metadata);
}

function readBerry(file: TextFile, others: FileSet): LockFileContents {
  const entries = berryEntries(file);
  const resolve = resolverOf(entries);
  const packages: LockedPackage[] = [];
  const roots: Root[] = [];
  const folders = new Set<string>();
  for (const entry of entries) {
    const folder = workspaceFolder(entry);
    if (folder === undefined) {
      const { name, origin } = resolutionOf(entry);
      const needs = entry.dependencies.flatMap(([needed, range]) => resolve(needed, range));
      packages.push({
        id: idOf(entry),
        name,
        version: versionOf(entry),
        line: entry.line,
        needs,
        doubt: doubtOnSpec(origin),
      });
      continue;
    }
    folders.add(folder);
    // A workspace's entry mixes its dependencies of all kinds, so only its manifest tells them apart.
    const manifest = manifestBeside(file, others, folder);
    const forProduction = new Set(declaredIn(manifest ?? {}).flatMap(({ name, dev }) => (dev ? [] : [name])));
    for (const [name, range] of entry.dependencies)
      roots.push(...resolve(name, range).map((id) => ({ id, dev: manifest && !forProduction.has(name) })));
  }
  const doubts = doubtsOnMissing(entries, resolve, "unreadable_file");
  return {
    packages,
    doubts,
    roots: folders.size > 0 ? roots : undefined,
    locksMember: (folder) => folders.has(folder),
  };
}

export const yarnBerry: LockFormat = {
  name: "Yarn Berry",
  purlType: "npm",
  path: /(^|\/)yarn\.lock$/,
  start: /^__metadata:/m,
  related: (file) => berryEntries(file).flatMap((entry) => workspaceFolder(entry)?.concat("/package.json") ?? []),
  read: readBerry,
  upgradeCommand: ({ name, to, direct }) => ["yarn", "up", ...(direct ? [`${name}@${to}`] : ["--recursive", name])],
};

export const yarnClassic: LockFormat = {
  name: "Yarn classic",
  purlType: "npm",
  path: /(^|\/)yarn\.lock$/,
  start: /^# yarn lockfile v/m,
  related: () => ["package.json"],
  read: readClassic,
  // Yarn classic cannot upgrade one indirect dependency, so it upgrades them all within their ranges.
  upgradeCommand: ({ name, to, direct }) => ["yarn", "upgrade", ...(direct ? [`${name}@${to}`] : [])],
};
