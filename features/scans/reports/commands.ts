// Chooses the command that moves a package to another version.
import type { GatedComponent } from "../../../domain/policy/gate.js";
import type { ScannedFile } from "../../../domain/scan/result.js";
import { projectFolder } from "../inputs/file-set.js";
import type { Move } from "../inputs/format.js";
import { formatsNamedBy, LOCK_FORMATS } from "../inputs/formats.js";

const apt = (names: string[]): string[] => ["apt-get", "install", "--only-upgrade", ...names];
const apk = (names: string[]): string[] => ["apk", "upgrade", "--no-cache", ...names];
const dnf = (names: string[]): string[] => ["dnf", "upgrade", ...names];
const tdnf = (names: string[]): string[] => ["tdnf", "upgrade", ...names];
const zypper = (names: string[]): string[] => ["zypper", "update", ...names];

/** The commands of the distributions, by the start of their purls. The first that fits counts. */
const SYSTEM_COMMANDS: [purl: RegExp, command: (names: string[]) => string[]][] = [
  [/^pkg:deb\//i, apt],
  [/^pkg:(apk|alpine)\//i, apk],
  [/^pkg:rpm\/(\w*suse|sle?s?\b)/i, zypper],
  [/^pkg:rpm\/(azure|mariner|photon)/i, tdnf],
  [/^pkg:rpm\//i, dnf],
  [/^pkg:nix\//i, () => ["nix", "flake", "update"]],
];

/** Quotes a word for a POSIX shell, unless it is safe as it is. */
function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** Returns the lock file that lists a component, with its format, also where an SBOM says which file that was. */
function lockFormatOf({ locations = [] }: GatedComponent, files: ReadonlyMap<string, ScannedFile>) {
  for (const location of locations) {
    const { path } = location;
    const format = LOCK_FORMATS.find(({ name }) => name === files.get(path)?.format) ?? formatsNamedBy(path).at(-1);
    if (format) return { format, location };
  }
  return undefined;
}

/** The usual package manager of an ecosystem, for a package whose SBOM does not say where it was found. */
const USUAL_FORMATS = new Map(
  Object.entries({
    npm: "npm",
    PyPI: "pip requirements",
    Go: "Go modules",
    "crates.io": "Cargo",
    RubyGems: "Bundler",
    Packagist: "Composer",
    NuGet: "NuGet",
    Hex: "Mix",
    Pub: "Pub",
  }),
);

/** Returns the command for the components that share a source package or a version, or null if none is known. */
export function upgradeCommand(
  components: readonly [GatedComponent, ...GatedComponent[]],
  to: string,
  files: ReadonlyMap<string, ScannedFile>,
): string | null {
  const [first] = components;
  const names = [...new Set(components.flatMap(({ name }) => name ?? []))];
  // A name that starts with a hyphen would be taken for an option.
  if (first.name === null || [...names, to].some((word) => word.startsWith("-"))) return null;
  const system = SYSTEM_COMMANDS.find(([pattern]) => pattern.test(first.purl ?? ""));
  if (system) return system[1](names).map(quoted).join(" ");
  // A package that was found installed, or inside a program, is not managed where the scan is run.
  const wasFoundElsewhere = (first.locations?.length ?? 0) > 1;
  const usual = wasFoundElsewhere ? undefined : USUAL_FORMATS.get(first.ecosystem ?? "");
  const { format = LOCK_FORMATS.find(({ name }) => name === usual), location } = lockFormatOf(first, files) ?? {};
  if (location?.declaredAs?.startsWith("-")) return null;
  const move: Move = {
    declaredAs: location?.declaredAs,
    workspace: location?.workspace,
    name: first.name,
    from: first.version ?? "",
    to,
    direct: components.some(({ direct }) => direct),
    dev: components.every(({ dev }) => dev),
  };
  const command = format?.upgradeCommand(move)?.map(quoted).join(" ");
  if (command === undefined) return null;
  // pip changes the environment, and not a file, so it can run anywhere.
  const runsAnywhere = !location || !files.has(location.path) || command.startsWith("pip ");
  return runsAnywhere ? command : inFolder(projectFolder(location.path), command);
}

function inFolder(folder: string, command: string): string {
  return folder === "." ? command : `cd ${quoted(folder.replace(/^-/, "./-"))} && ${command}`;
}
