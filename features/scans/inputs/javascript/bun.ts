// Reads bun.lock, in versions 0 to 2.
import { isObject, type JsonObject, list, object, text } from "../../../../domain/common/json.js";
import type { TextFile } from "../file-set.js";
import { checkFormatVersion, lacks, type LockedPackage, type LockFileContents, type LockFormat } from "../format.js";
import { parseJson } from "../syntax/json.js";
import { members } from "../syntax/tree.js";
import { declaredIn, doubtOnSpec, splitAtName } from "./package-json.js";

/** Returns a key without its last package. A key is a chain of names such as `@scope/parent/child`. */
function parentKey(key: string): string {
  const steps = key.split("/");
  return steps.slice(0, steps.at(-2)?.startsWith("@") ? -2 : -1).join("/");
}

function read(file: TextFile): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  checkFormatVersion(root.lockfileVersion, 2);
  if (!isObject(root.workspaces)) throw lacks('"workspaces"');
  const entries = object(root.packages);
  const resolve = (from: string, name: string): string => {
    let key = from;
    while (key !== "" && entries[`${key}/${name}`] === undefined) key = parentKey(key);
    return key === "" ? name : `${key}/${name}`;
  };
  const dependenciesOf = (key: string, manifest: JsonObject) =>
    declaredIn(manifest).map(({ name, dev }) => ({ id: resolve(key, name), dev }));

  const packages = Object.entries(entries).flatMap(([key, entry]): LockedPackage[] => {
    const resolution = text(list(entry)[0]);
    if (resolution === null) throw lacks(`name and version for the entry on line ${lineOf(entry) ?? "?"}`);
    const { name, rest } = splitAtName(resolution);
    if (/^(workspace|root):/.test(rest)) return [];
    const doubt = doubtOnSpec(rest);
    const needs = dependenciesOf(key, object(list(entry).find(isObject))).map(({ id }) => id);
    return [{ id: key, name, version: doubt ? null : rest, line: lineOf(entry), needs, doubt }];
  });
  const workspaces = new Map(members(root.workspaces));
  const roots = [...workspaces].flatMap(([folder, manifest]) =>
    dependenciesOf(folder === "" ? "" : (text(manifest.name) ?? ""), manifest),
  );
  return { packages, roots, locksMember: (folder) => workspaces.has(folder) };
}

export const bun: LockFormat = {
  name: "Bun",
  purlType: "npm",
  path: /(^|\/)bun\.lock$/,
  start: /^\s*\{[^{]*"lockfileVersion"[^{]*"workspaces"/,
  read,
  upgradeCommand: ({ name, to, direct, dev }) =>
    direct ? ["bun", "add", ...(dev ? ["--dev"] : []), `${name}@${to}`] : ["bun", "update"],
};
