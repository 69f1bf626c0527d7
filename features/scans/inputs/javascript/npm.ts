// Reads package-lock.json and npm-shrinkwrap.json, in versions 1 to 3.
import { isObject, type JsonObject, object, text } from "../../../../domain/common/json.js";
import type { FileSet, TextFile } from "../file-set.js";
import {
  checkFormatVersion,
  lacks,
  type LockedPackage,
  type LockFileContents,
  type LockFormat,
  notFromRegistry,
} from "../format.js";
import { parseJson } from "../syntax/json.js";
import { members, type Tree } from "../syntax/tree.js";
import { declaredIn, doubtOnResolved, doubtOnSpec, manifestBeside, splitAtName } from "./package-json.js";
import { workspaceMatcher } from "./package-json.js";

const MODULES = "node_modules/";

/** The entries of a lock file by the folder that each is installed in. */
type Installed = Map<string, { entry: JsonObject; line: number | undefined }>;

/** Adds the nested entries of version 1 in the form that later versions give them. */
function addVersion1(installed: Installed, dependencies: unknown, prefix: string, lineOf: Tree["lineOf"]): void {
  for (const [name, old] of members(dependencies)) {
    const spec = text(old.version) ?? "";
    const alias = spec.startsWith("npm:") ? splitAtName(spec.slice("npm:".length)) : undefined;
    const version = doubtOnSpec(spec) ? null : (alias?.rest ?? spec);
    const entry = {
      name: alias?.name,
      version,
      spec,
      resolved: old.resolved,
      dev: old.dev,
      dependencies: old.requires,
    };
    const folder = `${prefix}${MODULES}${name}`;
    installed.set(folder, { entry, line: lineOf(old) });
    addVersion1(installed, old.dependencies, `${folder}/`, lineOf);
  }
}

/** Finds the folder that Node.js would load a name from, when the package in `from` asks for it. */
function resolve(installed: Installed, from: string, name: string): string | undefined {
  for (let folder = from; ; folder = folder.slice(0, Math.max(0, folder.lastIndexOf("/")))) {
    const candidate = `${folder}${folder === "" ? "" : "/"}${MODULES}${name}`;
    const entry = installed.get(candidate)?.entry;
    if (entry) return entry.link === true ? (text(entry.resolved) ?? "") : candidate;
    if (folder === "") return undefined;
  }
}

function packageOf(folder: string, entry: JsonObject, line: number | undefined): LockedPackage {
  const nameStart = folder.lastIndexOf(MODULES);
  const folderName = folder.slice(nameStart < 0 ? folder.lastIndexOf("/") + 1 : nameStart + MODULES.length);
  const fetched = doubtOnSpec(text(entry.spec) ?? "") ?? doubtOnResolved(text(entry.resolved) ?? "");
  return {
    id: folder,
    name: text(entry.name) ?? folderName,
    version: text(entry.version),
    line,
    dev: entry.dev === true,
    declaredAs: nameStart >= 0 && (text(entry.name) ?? folderName) !== folderName ? folderName : undefined,
    doubt: nameStart < 0 ? notFromRegistry("a path") : fetched,
  };
}

function read(file: TextFile, others: FileSet): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  // The shrinkwrap files of npm 4 state no version, and have the form of version 1.
  checkFormatVersion(root.lockfileVersion ?? (isObject(root.dependencies) ? 1 : null), 3);
  const installed: Installed = new Map(
    members(root.packages).map(([folder, entry]) => [folder, { entry, line: lineOf(entry) }]),
  );
  if (!isObject(root.packages)) {
    if (root.lockfileVersion === 3) throw lacks('"packages"');
    addVersion1(installed, root.dependencies, "", lineOf);
  }
  const manifest = installed.get("")?.entry ?? manifestBeside(file, others);
  const isWorkspace = workspaceMatcher(object(manifest));
  const isOwn = (folder: string): boolean => folder === "" || (!folder.includes(MODULES) && isWorkspace(folder));

  const packages = new Map<string, LockedPackage>();
  for (const [folder, { entry, line }] of installed) {
    // npm keeps the entry of a workspace that has been removed or renamed.
    const isLeftOver = entry.extraneous === true && !folder.includes(MODULES);
    if (entry.link !== true && !isOwn(folder) && !isLeftOver) packages.set(folder, packageOf(folder, entry, line));
  }
  // Only the specification tells a tarball's address from a registry's, so it marks the package that it leads to.
  const dependenciesOf = (folder: string, entry: JsonObject) =>
    declaredIn(entry).flatMap(({ name, spec, dev }) => {
      const target = packages.get(resolve(installed, folder, name) ?? "");
      if (target && /^https?:/.test(spec)) target.doubt ??= doubtOnSpec(spec);
      return target ? [{ id: target.id, dev }] : [];
    });
  for (const [folder, locked] of packages)
    locked.needs = dependenciesOf(folder, object(installed.get(folder)?.entry)).map(({ id }) => id);

  const workspaces = [...installed].filter(([folder]) => folder !== "" && isOwn(folder));
  const ofWorkspaces = workspaces.flatMap(([folder, { entry }]) =>
    dependenciesOf(folder, entry).map((root) => ({ ...root, folder })),
  );
  const ofTop = dependenciesOf("", manifest ?? {});
  const askedAtTop = new Set(ofTop.map(({ id }) => id));
  for (const { id, folder } of ofWorkspaces) {
    const locked = packages.get(id);
    if (locked && !askedAtTop.has(id)) locked.workspace ??= folder;
  }
  const roots = manifest && [...ofTop, ...ofWorkspaces];
  return { packages: [...packages.values()], roots, locksMember: (folder) => installed.has(folder) };
}

export const npm: LockFormat = {
  name: "npm",
  purlType: "npm",
  path: /(^|\/)(package-lock|npm-shrinkwrap)\.json$/,
  start: /^\s*\{[^{]*"lockfileVersion"(?![^{]*"workspaces")/,
  related: () => ["package.json"],
  read,
  upgradeCommand({ name, to, direct, dev, declaredAs, workspace }) {
    if (!direct) return ["npm", "update", declaredAs ?? name];
    const options = [...(dev ? ["--save-dev"] : []), ...(workspace === undefined ? [] : [`--workspace=${workspace}`])];
    return ["npm", "install", ...options, `${declaredAs === undefined ? "" : `${declaredAs}@npm:`}${name}@${to}`];
  },
};
