// Finds the source package that a distribution's binary package is built from, by the records' own lists of binaries.
import type { AffectedEntry } from "../../claims/claims.js";
import { epochOf, withoutEpoch } from "./distributions.js";
import { type Ecosystem, packageKey } from "./ecosystems.js";

export interface BinaryOrigin {
  stream: string | null;
  source: string;
  /**
   * How the source's version follows from the binary's: it is the same, it differs only in having this epoch, or it is
   * unrelated.
   */
  versioning: "same" | { epoch: string } | "unrelated";
}

function versioningOf(binaryVersion: string | null, sourceVersion: string | undefined): BinaryOrigin["versioning"] {
  if (binaryVersion === null || sourceVersion === undefined || binaryVersion === sourceVersion) return "same";
  if (withoutEpoch(binaryVersion) !== withoutEpoch(sourceVersion)) return "unrelated";
  return { epoch: epochOf(sourceVersion) ?? "0" };
}

/** Returns the origin of each binary that an entry lists. A listed binary has the version that the fixed source builds. */
export function binaryOrigins(entry: AffectedEntry, stream: string | null): [binary: string, origin: BinaryOrigin][] {
  if (!entry.binaries) return [];
  const fix = entry.ranges.flatMap(({ events }) => events).findLast(([kind]) => kind === "fixed")?.[1];
  const atSameVersion: BinaryOrigin = { stream, source: entry.name, versioning: "same" };
  return entry.binaries.map(({ name, version }) => {
    const versioning = versioningOf(version, fix);
    return [name, versioning === "same" ? atSameVersion : { ...atSameVersion, versioning }];
  });
}

/** Matches the build number in a kernel's binary packages: 91 in `linux-modules-5.15.0-91-generic`. */
const KERNEL_BUILD = /^(linux-.*?-\d+\.\d+\.\d+-)\d+(?=-|$)/gm;

/**
 * Returns the key under which a binary's origins are filed. All builds of a kernel share one, because a record lists
 * only the binaries of the fixed or the newest build, and those of older builds come from the same source.
 */
export function binaryKey(ecosystem: Ecosystem, name: string): string {
  return packageKey(ecosystem, name.replace(KERNEL_BUILD, "$1*"));
}

/** Returns a text that is equal for two entries of a package whose binaries have the same keys and origins. */
export function describeOrigins(origins: [binary: string, origin: BinaryOrigin][]): string {
  const lines = origins.map(([binary, { versioning }]) =>
    versioning === "same" ? binary : `${binary}\n${JSON.stringify(versioning)}`,
  );
  return lines.join("\n").replace(KERNEL_BUILD, "$1*");
}

/** Returns the version of the source that built a binary, or null where the two are numbered apart. */
export function sourceVersionOf(binaryVersion: string | null, origins: readonly BinaryOrigin[]): string | null {
  const versionings = origins.map(({ versioning }) => versioning);
  if (binaryVersion === null || versionings.includes("unrelated")) return null;
  const epoch = versionings.find((versioning) => typeof versioning === "object")?.epoch;
  if (epoch === undefined) return binaryVersion;
  return epoch === "0" ? withoutEpoch(binaryVersion) : `${epoch}:${withoutEpoch(binaryVersion)}`;
}
