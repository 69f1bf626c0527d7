// Reads uv.lock, in version 1.
import { type JsonObject, object, objects, text, texts } from "../../../../domain/common/json.js";
import { groupBy } from "../../../../domain/common/lists.js";
import type { Doubt } from "../../../../domain/coverage/doubt.js";
import type { TextFile } from "../file-set.js";
import { checkFormatVersion, type LockFileContents, type LockFormat, notFromRegistry } from "../format.js";
import { packageTables, parseToml } from "../syntax/toml.js";
import { isDevelopmentGroup } from "./names.js";

function doubtOn(source: JsonObject): Doubt | undefined {
  if (source.registry !== undefined) return undefined;
  if (source.git !== undefined) return notFromRegistry("git");
  return notFromRegistry(source.url === undefined ? "a path" : "a URL");
}

const inGroups = (table: unknown): JsonObject[] => Object.values(object(table)).flatMap(objects);

function read(file: TextFile): LockFileContents {
  const root = parseToml(file.text);
  checkFormatVersion(root.version, 1);
  const manifest = object(root.manifest);
  const memberNames = new Set(texts(manifest.members));
  const tables = packageTables(root, file.text).map(({ table, line }, index) => {
    const source = object(table.source);
    const name = text(table.name) ?? "";
    const folder = text(source.editable ?? source.virtual);
    const isMember = folder !== null && (folder === "." || memberNames.has(name));
    return { table, line, id: String(index), name, version: text(table.version), source, folder, isMember };
  });
  // A dependency states a version only where the file has several of its name.
  const byName = groupBy(tables, ({ name }) => name);
  const byVersion = groupBy(tables, ({ name, version }) => `${name} ${version ?? ""}`);
  const idsOf = (dependencies: JsonObject[]): string[] =>
    dependencies.flatMap(({ name, version }) => {
      const found = byVersion.get(`${text(name) ?? ""} ${text(version) ?? ""}`) ?? byName.get(text(name) ?? "");
      return (found ?? []).slice(0, 10).map(({ id }) => id);
    });
  const needsOf = (table: JsonObject): string[] =>
    idsOf([...objects(table.dependencies), ...inGroups(table["optional-dependencies"])]);

  const packages = tables.flatMap(({ table, line, id, name, version, source, isMember }) =>
    isMember ? [] : [{ id, name, version, line, needs: needsOf(table), doubt: doubtOn(source) }],
  );
  const own = tables.filter(({ isMember }) => isMember);
  const forProduction = [...own.flatMap(({ table }) => needsOf(table)), ...idsOf(objects(manifest.requirements))];
  const groups = [...own.map(({ table }) => table["dev-dependencies"]), manifest["dependency-groups"]];
  const roots = [
    ...forProduction.map((id) => ({ id, dev: false })),
    ...groups
      .flatMap((table) => Object.entries(object(table)))
      .flatMap(([group, list]) => idsOf(objects(list)).map((id) => ({ id, dev: isDevelopmentGroup(group) }))),
  ];
  const folders = new Set(tables.map(({ folder }) => folder));
  return { packages, roots: roots.length > 0 ? roots : undefined, locksMember: (folder) => folders.has(folder) };
}

export const uv: LockFormat = {
  name: "uv",
  purlType: "pypi",
  path: /(^|\/)uv\.lock$|\.py\.lock$/,
  start: /^version = \d+\n(revision = \d+\n)?requires-python = /m,
  read,
  upgradeCommand: ({ name, to }) => ["uv", "lock", "--upgrade-package", `${name}==${to}`],
};
