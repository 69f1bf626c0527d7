// The files that show that a project has dependencies, and from which no versions can be taken: manifests, which need
// their lock file, and the formats that have no reader.
import { object } from "../../../domain/common/json.js";
import { declaredIn } from "./javascript/package-json.js";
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
}

const PYTHON_LOCKS = ["Poetry", "uv", "Pipenv", "pip requirements"];
const mentions = (pattern: RegExp) => (text: string) => pattern.test(text);

function pyprojectHasDependencies(text: string): boolean {
  const pyproject = parseToml(text);
  const isDynamic = /dependencies/.test(JSON.stringify(object(pyproject.project).dynamic ?? []));
  return isDynamic || declaredInPyproject(pyproject).length > 0;
}

function composerHasDependencies(text: string): boolean {
  const { root } = parseJson(text);
  // A name without a vendor is PHP itself, or one of its extensions.
  return [...keysOf(root.require), ...keysOf(root["require-dev"])].some((name) => name.includes("/"));
}

// prettier-ignore
const MANIFESTS: readonly Manifest[] = [
  { path: /(^|\/)package\.json$/, lockedBy: ["npm", "Yarn classic", "Yarn Berry", "pnpm", "Bun"], howToLock: "npm install --package-lock-only", hasDependencies: (text) => declaredIn(parseJson(text).root).length > 0 },
  { path: /(^|\/)pyproject\.toml$/, lockedBy: ["Poetry", "uv"], howToLock: "uv lock, or poetry lock", hasDependencies: pyprojectHasDependencies },
  { path: /(^|\/)setup\.(py|cfg)$/, lockedBy: ["Poetry", "uv", "Pipenv"], howToLock: "pip freeze > requirements.txt", hasDependencies: mentions(/install_requires/) },
  { path: /(^|\/)requirements[^/]*\.in$/, lockedBy: PYTHON_LOCKS, howToLock: "pip-compile", hasDependencies: mentions(/^\w/m) },
  { path: /(^|\/)pipfile$/, lockedBy: ["Pipenv"], howToLock: "pipenv lock", hasDependencies: mentions(/packages\]/) },
  { path: /(^|\/)cargo\.toml$/, lockedBy: ["Cargo"], howToLock: "cargo generate-lockfile", hasDependencies: mentions(/dependencies/) },
  { path: /(^|\/)(gemfile|gems\.rb)$/, lockedBy: ["Bundler"], howToLock: "bundle lock", hasDependencies: mentions(/\bgem(spec)?\b/) },
  { path: /(^|\/)composer\.json$/, lockedBy: ["Composer"], howToLock: "composer update --no-install", hasDependencies: composerHasDependencies },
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
