// The files that show that a project has dependencies, and from which no versions can be taken: manifests, which need
// their lock file, and the formats that have no reader.
import { object, text } from "../../../domain/common/json.js";
import type { FileSet } from "./file-set.js";
import { declaredIn, manifestBeside } from "./javascript/package-json.js";
import { normalName } from "./python/names.js";
import { declaredInPyproject } from "./python/poetry.js";
import { parseJson } from "./syntax/json.js";
import { parseToml } from "./syntax/toml.js";
import { keysOf } from "./syntax/tree.js";

export interface Manifest {
  /** Matches the paths of its files, which are given in lower case. */
  path: RegExp;
  /** The names of the formats that can lock it. */
  lockedBy: string[];
  /** What writes its lock file. */
  howToLock: string;
  /** Tells whether a file asks for anything. It may throw `BadInput`. */
  hasDependencies: (text: string) => boolean;
  /** Returns the packages that its lock file must have. It may throw `BadInput`. */
  namesIn?: (text: string) => string[];
}

const wordsOf = (text: string): string[] =>
  text
    .toLowerCase()
    .replace(/[-_.]+/g, "-")
    .match(/[a-z\d-]+/g) ?? [];

/** Returns a test of whether a lock file of any format mentions a name. It errs towards yes, and so raises no false doubt. */
export function nameFinder(lock: string): (name: string) => boolean {
  let words: Set<string> | undefined;
  return (name) => wordsOf(name).every((word) => (words ??= new Set(wordsOf(lock))).has(word));
}

/** Returns the names of the JavaScript projects among some files. */
export function namesOfWorkspaces(set: FileSet): Set<string> {
  const manifests = set.files.filter(({ path }) => /(^|\/)package\.json$/i.test(path));
  return new Set(manifests.flatMap((file) => text(manifestBeside(file, set)?.name) ?? []));
}

function namesInPackageJson(json: string): string[] {
  // Not every package manager installs peers, or locks a link.
  const declared = declaredIn({ ...parseJson(json).root, peerDependencies: {}, optionalDependencies: {} });
  return declared.filter(({ spec }) => !/^(workspace|link|file|portal):/.test(spec)).map(({ name }) => name);
}

function namesInPyproject(toml: string): string[] {
  const pyproject = parseToml(toml);
  const own = normalName(text(object(pyproject.project).name) ?? "");
  return declaredInPyproject(pyproject).flatMap(({ name }) => (name === own ? [] : [name]));
}

const PYTHON_LOCKS = ["Poetry", "uv", "Pipenv", "pip requirements"];
const mentions = (pattern: RegExp) => (content: string) => pattern.test(content);

function pyprojectHasDependencies(toml: string): boolean {
  const pyproject = parseToml(toml);
  const isDynamic = /dependencies/.test(JSON.stringify(object(pyproject.project).dynamic ?? []));
  return isDynamic || declaredInPyproject(pyproject).length > 0;
}

function namesInComposerJson(json: string): string[] {
  const { root } = parseJson(json);
  const standsInFor = [...keysOf(root.replace), ...keysOf(root.provide)];
  // A name without a vendor is PHP itself, or one of its extensions.
  return [...keysOf(root.require), ...keysOf(root["require-dev"])].filter(
    (name) => name.includes("/") && !standsInFor.includes(name),
  );
}

// prettier-ignore
const MANIFESTS: readonly Manifest[] = [
  { path: /(^|\/)package\.json$/, lockedBy: ["npm", "Yarn classic", "Yarn Berry", "pnpm", "Bun"], howToLock: "npm install --package-lock-only", hasDependencies: (json) => declaredIn(parseJson(json).root).length > 0, namesIn: namesInPackageJson },
  { path: /(^|\/)pyproject\.toml$/, lockedBy: ["Poetry", "uv"], howToLock: "uv lock, or poetry lock", hasDependencies: pyprojectHasDependencies, namesIn: namesInPyproject },
  { path: /(^|\/)setup\.(py|cfg)$/, lockedBy: ["Poetry", "uv", "Pipenv"], howToLock: "pip freeze > requirements.txt", hasDependencies: mentions(/install_requires/) },
  { path: /(^|[/_.-])requirements[^/]*\.in$|(^|\/)requirements\/[^/]+\.in$/, lockedBy: PYTHON_LOCKS, howToLock: "pip-compile", hasDependencies: mentions(/^\w/m) },
  { path: /(^|\/)pipfile$/, lockedBy: ["Pipenv"], howToLock: "pipenv lock", hasDependencies: mentions(/packages\]/) },
  { path: /(^|\/)cargo\.toml$/, lockedBy: ["Cargo"], howToLock: "cargo generate-lockfile", hasDependencies: mentions(/dependencies/) },
  { path: /(^|\/)(gemfile|gems\.rb)$/, lockedBy: ["Bundler"], howToLock: "bundle lock", hasDependencies: mentions(/\bgem(spec)?\b/) },
  { path: /(^|\/)composer\.json$/, lockedBy: ["Composer"], howToLock: "composer update --no-install", hasDependencies: (json) => namesInComposerJson(json).length > 0, namesIn: namesInComposerJson },
  { path: /\.(cs|fs|vb)proj$/, lockedBy: ["NuGet"], howToLock: "dotnet restore --use-lock-file", hasDependencies: mentions(/<PackageReference\b/i) },
  { path: /(^|\/)build\.gradle(\.kts)?$/, lockedBy: ["Gradle"], howToLock: "./gradlew dependencies --write-locks, with dependency locking on", hasDependencies: mentions(/\bdependencies\b/) },
  { path: /(^|\/)mix\.exs$/, lockedBy: ["Mix"], howToLock: "mix deps.get", hasDependencies: mentions(/\{:\w+,/) },
  { path: /(^|\/)pubspec\.yaml$/, lockedBy: ["Pub"], howToLock: "dart pub get", hasDependencies: mentions(/dependencies:/) },
  { path: /(^|\/)package\.swift$/, lockedBy: ["Swift"], howToLock: "swift package resolve", hasDependencies: mentions(/\.package\s*\(/) },
];

export function manifestAt(path: string): Manifest | undefined {
  const lowerCase = path.toLowerCase();
  return MANIFESTS.find((manifest) => manifest.path.test(lowerCase));
}

const WITH_SYFT = "Vulnlake has no reader for it; scan an SBOM of the project, such as Syft writes";

const WITHOUT_READER: [path: RegExp, reason: string][] = [
  [/(^|\/)bun\.lockb$/, "it is Bun's binary format; run: bun install --save-text-lockfile"],
  [/(^|\/)(pdm|conan|deno|podfile|gopkg|glide|paket|rebar|pixi|shard)\.lock$/, WITH_SYFT],
  [/(^|\/)(pylock(\.[^/]+)?\.toml|conda-lock\.ya?ml|environment\.ya?ml|packages\.config|build\.sbt)$/, WITH_SYFT],
  [/(^|\/)(stack\.yaml\.lock|cabal\.project\.freeze|conanfile\.(txt|py)|vcpkg\.json)$|\.opam\.locked$/, WITH_SYFT],
  [/(?<!(gradle|maven)-wrapper)\.(jar|war|ear|whl)$/, "it is an archive; name it, or scan its folder with --rootfs"],
  [
    /(^|\/)(var\/lib\/dpkg\/status|lib\/apk\/db\/installed|rpm\/(packages(\.db)?|rpmdb\.sqlite))$/,
    "it is a system's package database; scan that system with --rootfs",
  ],
];

/** Returns why a file that lists or holds packages is not read, or undefined if it is no such file. */
export function whyNotRead(path: string): string | undefined {
  const lowerCase = path.toLowerCase();
  return WITHOUT_READER.find(([pattern]) => pattern.test(lowerCase))?.[1];
}
