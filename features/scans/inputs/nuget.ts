// Reads NuGet's packages.lock.json, in versions 1 and 2.
import { isObject, text } from "../../../domain/common/json.js";
import type { TextFile } from "./file-set.js";
import { checkFormatVersion, lacks, type LockFileContents, type LockFormat } from "./format.js";
import { parseJson } from "./syntax/json.js";
import { keysOf, members } from "./syntax/tree.js";

function read(file: TextFile): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  checkFormatVersion(root.version, 2);
  if (!isObject(root.dependencies)) throw lacks('"dependencies"');
  // Each target framework has its own list of packages.
  const packages = members(root.dependencies).flatMap(([framework, entries]) => {
    const idOf = (name: string): string => `${framework} ${name.toLowerCase()}`;
    return members(entries).map(([name, entry]) => ({
      id: idOf(name),
      name,
      version: text(entry.resolved),
      line: lineOf(entry),
      needs: keysOf(entry.dependencies).map(idOf),
      direct: entry.type === "Direct" || entry.type === "Project",
      isOwn: entry.type === "Project",
    }));
  });
  return { packages };
}

export const nuget: LockFormat = {
  name: "NuGet",
  purlType: "nuget",
  path: /(^|\/)packages\.([^/]+\.)?lock\.json$/,
  start: /"type": ?"(Direct|Transitive)"/,
  read,
  upgradeCommand: ({ name, to }) => ["dotnet", "add", "package", name, "--version", to],
};
