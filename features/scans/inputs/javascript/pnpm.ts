// Reads pnpm-lock.yaml, in versions 5 to 9.
import { posix } from "node:path";
import { isObject, type JsonObject, object, text } from "../../../../domain/common/json.js";
import type { Doubt } from "../../../../domain/coverage/doubt.js";
import type { TextFile } from "../file-set.js";
import {
  checkFormatVersion,
  lacks,
  type LockedPackage,
  type LockFileContents,
  type LockFormat,
  notFromRegistry,
  type Root,
} from "../format.js";
import { members, type Tree } from "../syntax/tree.js";
import { parseYaml } from "../syntax/yaml.js";
import { doubtOnResolved, doubtOnSpec, splitAtName } from "./package-json.js";

/** Returns a key without the peers and the patch that it was resolved with, which follow in brackets. */
const withoutPeers = (key: string): string => key.split("(", 1)[0] ?? key;

/** Splits a package's key: `/name/1.0.0_peers` in version 5, `/name@1.0.0(peers)` in 6, and the same unslashed in 9. */
function splitKey(key: string, isVersion5: boolean): { name: string; rest: string } {
  const plain = withoutPeers(key).replace(/^\//, "");
  if (!isVersion5) return splitAtName(plain);
  const slash = plain.lastIndexOf("/");
  return { name: plain.slice(0, slash), rest: plain.slice(slash + 1).split("_", 1)[0] ?? "" };
}

function doubtOn(key: string, reference: string, resolution: JsonObject): Doubt | undefined {
  if (resolution.type === "git") return notFromRegistry("git");
  if (resolution.type === "directory") return notFromRegistry("a path");
  const isTarballKey = /\.(tgz|tar\.gz)$/.test(withoutPeers(key));
  const fetched = doubtOnResolved(text(resolution.tarball) ?? "") ?? doubtOnSpec(reference);
  return fetched ?? (isTarballKey ? notFromRegistry("a URL") : undefined);
}

/** Returns each dependency of an importer or package, with the version or key that it resolves to. */
function dependenciesIn(entry: JsonObject): { name: string; reference: string; dev: boolean }[] {
  return ["dependencies", "optionalDependencies", "devDependencies"].flatMap((section) =>
    Object.entries(object(entry[section])).map(([name, value]) => {
      return { name, reference: text(object(value).version ?? value) ?? "", dev: section === "devDependencies" };
    }),
  );
}

function readDocument({ root, lineOf }: Tree, idPrefix: string) {
  checkFormatVersion(root.lockfileVersion, 9);
  const isVersion5 = Number(root.lockfileVersion) < 6;
  const importers = new Map(isObject(root.importers) ? members(root.importers) : [[".", root]]);
  const described = object(root.packages);
  // Version 9 describes each package once, and lists its dependencies once for each set of peers.
  const resolved = new Map([...members(described), ...members(root.snapshots)]);
  const keyOf = (name: string, reference: string): string | undefined =>
    [`${name}@${reference}`, `/${name}@${reference}`, `/${name}/${reference}`, reference].find((key) =>
      resolved.has(key),
    );
  const idsOf = (entry: JsonObject) =>
    dependenciesIn(entry).flatMap(({ name, reference, dev }) => {
      const key = keyOf(name, reference);
      return key === undefined ? [] : [{ id: idPrefix + key, dev }];
    });

  const withPeers = new Set([...resolved.keys()].filter((key) => key.includes("(")).map(withoutPeers));
  const snapshots = object(root.snapshots);
  const packages = [...resolved].flatMap(([key, entry]): LockedPackage[] => {
    if (isObject(root.snapshots) && withPeers.has(key) && snapshots[key] === undefined) return [];
    const about = object(described[key] ?? described[withoutPeers(key)] ?? entry);
    const resolution = object(about.resolution);
    const { name, rest } = splitKey(key, isVersion5);
    const doubt = doubtOn(key, rest, resolution);
    const locked = {
      id: idPrefix + key,
      name: text(about.name) ?? name,
      version: text(about.version) ?? (doubt ? null : rest),
      line: lineOf(about),
      needs: idsOf(entry).map(({ id }) => id),
      isOwn: importers.has(text(resolution.directory) ?? ""),
      doubt,
    };
    return [locked];
  });

  const roots: Root[] = [];
  for (const [folder, importer] of importers) {
    for (const one of idsOf(importer)) roots.push(one);
    for (const { name, reference, dev } of dependenciesIn(importer)) {
      const isLink = reference.startsWith("link:");
      if (!isLink && keyOf(name, reference) === undefined) throw lacks(`entry for its dependency ${name}`);
      if (!isLink || importers.has(posix.join(folder, reference.slice("link:".length), "."))) continue;
      const id = `${idPrefix}${folder} ${name}`;
      packages.push({ id, name, version: null, line: lineOf(importer), doubt: notFromRegistry("a path") });
      roots.push({ id, dev });
    }
  }
  return { packages, roots, folders: [...importers.keys()] };
}

function read(file: TextFile): LockFileContents {
  // pnpm locks its own plugins in a document before the project's.
  const documents = parseYaml(file.text).map((tree, index) => readDocument(tree, `${index} `));
  if (documents.length === 0) throw lacks('"lockfileVersion"');
  const folders = new Set(documents.flatMap((document) => document.folders));
  return {
    packages: documents.flatMap(({ packages }) => packages),
    roots: documents.flatMap(({ roots }) => roots),
    locksMember: (folder) => folders.has(folder),
  };
}

export const pnpm: LockFormat = {
  name: "pnpm",
  purlType: "npm",
  path: /(^|\/)pnpm-lock\.ya?ml$/,
  start: /^lockfileVersion:/m,
  read,
  upgradeCommand: ({ name, to, direct }) => ["pnpm", "update", "--recursive", direct ? `${name}@${to}` : name],
};
