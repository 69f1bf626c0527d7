// Reads composer.lock.
import { object, objects, text } from "../../../domain/common/json.js";
import type { FileSet, TextFile } from "./file-set.js";
import { lacks, type LockFileContents, type LockFormat, notFromRegistry } from "./format.js";
import { parseJson } from "./syntax/json.js";
import { keysOf } from "./syntax/tree.js";

function read(file: TextFile, others: FileSet): LockFileContents {
  const { root, lineOf } = parseJson(file.text);
  if (!Array.isArray(root.packages)) throw lacks('"packages" list');
  const entries = [
    ...objects(root.packages).map((entry) => ({ entry, dev: false })),
    ...objects(root["packages-dev"]).map((entry) => ({ entry, dev: true })),
  ].map(({ entry, dev }, index) => ({ entry, dev, id: String(index), name: text(entry.name) ?? "" }));

  // A package also satisfies the names that it replaces or provides, unless one has that name itself.
  const standIns = entries.flatMap(({ entry, id }) =>
    [...keysOf(entry.replace), ...keysOf(entry.provide)].map((name) => ({ name, id })),
  );
  const idByName = new Map([...standIns, ...entries].map(({ name, id }) => [name.toLowerCase(), id]));
  const idsOf = (required: unknown): string[] =>
    keysOf(required).flatMap((name) => idByName.get(name.toLowerCase()) ?? []);

  const packages = entries.map(({ entry, dev, id, name }) => ({
    id,
    name,
    version: text(entry.version),
    line: lineOf(entry),
    needs: idsOf(entry.require),
    dev,
    doubt: object(entry.dist).type === "path" ? notFromRegistry("a path") : undefined,
  }));
  const manifest = others.parseBeside(file, "composer.json", parseJson)?.root;
  const roots = manifest && [...idsOf(manifest.require), ...idsOf(manifest["require-dev"])].map((id) => ({ id }));
  return { packages, roots };
}

export const composer: LockFormat = {
  name: "Composer",
  purlType: "composer",
  path: /(^|\/)composer\.lock$/,
  start: /^\s*\{[^{]*"(content-hash|_readme)"/,
  related: () => ["composer.json"],
  read,
  upgradeCommand: ({ name, to, direct, dev }) =>
    direct
      ? [
          "composer",
          "require",
          ...(dev ? ["--dev"] : []),
          "--with-all-dependencies",
          `${name}:^${to.replace(/^v/, "")}`,
        ]
      : ["composer", "update", "--with-dependencies", name],
};
