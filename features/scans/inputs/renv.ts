// Reads renv.lock, of R.
import { isObject, type JsonObject, text, texts } from "../../../domain/common/json.js";
import type { Doubt } from "../../../domain/coverage/doubt.js";
import type { TextFile } from "./file-set.js";
import { lacks, type LockFileContents, type LockFormat, notFromRegistry } from "./format.js";
import { parseJson } from "./syntax/json.js";
import { members } from "./syntax/tree.js";

function doubtOn(source: string): Doubt | undefined {
  if (["repository", "cran", "bioconductor"].includes(source)) return undefined;
  if (/git|bitbucket/.test(source)) return notFromRegistry("git");
  return notFromRegistry(source === "url" ? "a URL" : "a path");
}

/** Returns the names that an entry needs. Newer files copy them from the package, as `name (>= 1.0)`. */
function needsOf({ Requirements, Depends, Imports, LinkingTo }: JsonObject): string[] {
  return [Requirements, Depends, Imports, LinkingTo].flatMap(texts).map((need) => need.split(/[\s(]/, 1)[0] ?? "");
}

function read(file: TextFile): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  if (!isObject(root.Packages)) throw lacks('"Packages"');
  const packages = members(root.Packages).map(([name, entry]) => {
    const source = text(entry.Source)?.toLowerCase() ?? "repository";
    const isBioconductor = source === "bioconductor" || /^bioc/i.test(text(entry.Repository) ?? "");
    return {
      id: name,
      name: text(entry.Package) ?? name,
      version: text(entry.Version),
      line: lineOf(entry),
      purlType: isBioconductor ? "bioconductor" : undefined,
      needs: needsOf(entry),
      doubt: doubtOn(source),
    };
  });
  return { packages };
}

export const renv: LockFormat = {
  name: "renv",
  purlType: "cran",
  path: /(^|\/)renv\.lock$/,
  start: /^\s*\{\s*"R": ?\{/,
  read,
  upgradeCommand: ({ name, to }) => ["Rscript", "-e", `renv::install(${JSON.stringify(`${name}@${to}`)}, lock = TRUE)`],
};
