// The rules for what RPM's version order alone does not settle: epochs, module streams and extended support.
import type { PackageEntry } from "../package-advisory.js";
import { compareDigits } from "../versions/scheme.js";
import { epochOf, withoutEpoch } from "./distributions.js";

function fixesIn({ ranges }: PackageEntry): string[] {
  return ranges.flatMap(({ events }) => events.flatMap(([kind, version]) => (kind === "fixed" ? [version] : [])));
}

/** Returns the epochs of the entries' fixes, lowest first. */
export function recordedEpochs(entries: readonly PackageEntry[]): string[] {
  return [...new Set(entries.flatMap(fixesIn).map((fix) => epochOf(fix) ?? "0"))].sort(compareDigits);
}

const isModuleBuild = (version: string): boolean => /\.module[+_]/.test(version);

/** Tells whether a version carries its stream's number, as nginx 1.20.1 does in `nginx:1.20`. */
function isNumberedAfter(module: string, version: string): boolean {
  return withoutEpoch(version)
    .replace("-", ".")
    .startsWith(`${module.replace(/.*:/, "")}.`);
}

export interface Build {
  version: string;
  /** Its module stream, where the SBOM states it. */
  module: string | undefined;
  /** Every module stream that a notice for this package names. */
  knownModules: ReadonlySet<string>;
}

/** Tells whether an entry is about the module stream that a build belongs to, or returns null if that is unknown. */
export function isSameModuleStream(entry: PackageEntry, { version, module, knownModules }: Build): boolean | null {
  const [fix] = fixesIn(entry);
  const isModular = module !== undefined || isModuleBuild(version);
  const entryIsModular = entry.modules !== undefined || (fix !== undefined && isModuleBuild(fix));
  // A flaw without a fix may be in a module too, but "not affected" clears only what it names.
  if (!entryIsModular) return !isModular || (fix === undefined && entry.fixState !== "not_affected");
  // A version without its release does not show whether it is a module's build.
  if (!isModular && version.includes("-")) return false;
  if (module !== undefined && entry.modules) return entry.modules.includes(module);
  if (fix === undefined) return entry.modules?.some((stream) => isNumberedAfter(stream, version)) ? true : null;

  // The streams are not both stated, so the version numbers have to show whether they are the same.
  const numbered = entry.modules?.find((stream) => isNumberedAfter(stream, fix));
  if (numbered !== undefined) return isNumberedAfter(numbered, version);
  if (module !== undefined && isNumberedAfter(module, version)) return isNumberedAfter(module, fix);
  const series = (text: string): string | undefined => /^\d+\.\d+/.exec(withoutEpoch(text))?.[0];
  return series(version) === series(fix) || knownModules.size === 1 ? true : null;
}

const EXTENDED_SUPPORT = /^rhel_(?:eus\w*|e4s|aus|tus|els|mission_critical):(\d+)(?:\.(\d+))?/;

/** Tells whether a Red Hat stream, such as `rhel_eus:9.2::baseos`, is extended support for a major release. */
export function isExtendedSupport(stream: string | null, major: string): boolean {
  return EXTENDED_SUPPORT.exec(stream ?? "")?.[1] === major;
}

/** Returns the minor release that a build was made for: 9.2 for `30.el9_2.7` and for `1.module+el9.2.0+20353`. */
export function minorReleaseOfBuild(version: string): string | undefined {
  return (/\.el(\d+)_(\d+)/.exec(version) ?? /\.module\+el(\d+)\.(\d+)/.exec(version))?.slice(1).join(".");
}

/**
 * Returns the minor release that an extended-support entry is for. A stream that names only a major release shows it in
 * the version of the fix.
 */
export function minorReleaseOfEntry(entry: PackageEntry): string | undefined {
  const [, major, minor] = EXTENDED_SUPPORT.exec(entry.stream ?? "") ?? [];
  return minor === undefined ? minorReleaseOfBuild(fixesIn(entry)[0] ?? "") : `${major ?? ""}.${minor}`;
}
