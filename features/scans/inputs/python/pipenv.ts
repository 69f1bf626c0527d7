// Reads Pipfile.lock.
import { isObject, type JsonObject, text } from "../../../../domain/common/json.js";
import type { Doubt } from "../../../../domain/coverage/doubt.js";
import type { FileSet, TextFile } from "../file-set.js";
import { checkFormatVersion, lacks, type LockFileContents, type LockFormat, notFromRegistry } from "../format.js";
import { parseJson } from "../syntax/json.js";
import { parseToml } from "../syntax/toml.js";
import { keysOf, members } from "../syntax/tree.js";
import { normalName } from "./names.js";

function doubtOn(entry: JsonObject): Doubt | undefined {
  if (["git", "hg", "svn", "bzr"].some((system) => system in entry)) return notFromRegistry("git");
  if ("path" in entry) return notFromRegistry("a path");
  return "file" in entry ? notFromRegistry("a URL") : undefined;
}

/** Says for each standard category whether it is for development. A project may have categories of its own too. */
const IS_DEV = new Map([
  ["default", false],
  ["develop", true],
]);

function read(file: TextFile, others: FileSet): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  if (!isObject(root._meta)) throw lacks('"_meta"');
  checkFormatVersion(root._meta["pipfile-spec"] ?? 1, 6);
  const pipfile = others.parseBeside(file, "Pipfile", parseToml);
  const declared = pipfile && new Set(Object.values(pipfile).flatMap(keysOf).map(normalName));
  const categories = members(root).filter(([category]) => category !== "_meta");
  const packages = categories.flatMap(([category, entries]) =>
    members(entries).map(([name, entry]) => ({
      id: `${category} ${name}`,
      name,
      version: text(entry.version)?.replace(/^===?/, "") ?? null,
      line: lineOf(entry),
      direct: declared?.has(normalName(name)),
      dev: IS_DEV.get(category),
      doubt: doubtOn(entry),
    })),
  );
  return { packages };
}

export const pipenv: LockFormat = {
  name: "Pipenv",
  purlType: "pypi",
  path: /(^|\/)pipfile\.lock$/,
  start: /"pipfile-spec"/,
  related: () => ["Pipfile"],
  read,
  upgradeCommand: ({ name, to, dev }) => ["pipenv", "upgrade", ...(dev ? ["--dev"] : []), `${name}==${to}`],
};
