// The types of a scan's result, and the keys by which its components and findings are counted.
import type { Doubt, DoubtFields, MatchStatus } from "../coverage/doubt.js";
import type { Condition } from "../coverage/health.js";
import type { Basis } from "../history/basis.js";
import type { Named } from "../matching/ecosystems/identity.js";
import type { Finding } from "../matching/findings.js";
import type { Upgrade } from "../matching/upgrades/upgrade.js";
import type { UnappliedStatement } from "../policy/vex/apply.js";
import type { Component, Sbom } from "../sbom/component.js";
import type { Placement } from "../sbom/placement.js";
import type { UndecidedCve } from "./cve-findings.js";
import { getOrCompute } from "../matching/memoize.js";

export type Coverage = Record<string, Pick<Condition, "state" | "dataAsOf" | "ageHours" | "reason">>;

export interface PackageCoverage {
  sources: Coverage;
  ecosystems: Coverage;
  /** The number of OSV records that could not be read. */
  quarantined: number;
}

/** One component of a scan. Its doubts say why it was not checked or, if it is affected, why there may be more. */
export interface ScannedComponent extends DoubtFields, Placement, Pick<Component, "locations"> {
  purl: string | null;
  name: string | null;
  version: string | null;
  ecosystem: string | null;
  /** The CPE that it was judged by, where no purl could place it. */
  cpe?: string;
  /** The CVEs that name its product, and whose records do not settle its version or platform. */
  undecided?: UndecidedCve[];
  /** In a project with several versions in force, the one that has it. */
  projectVersion?: string;
  /** Set for the thing that the SBOM describes. */
  subject?: true;
  /** What was looked up, where that differs: a source package, or a version with its epoch. */
  checkedAs?: Named;
  status: MatchStatus;
  findings: Finding[];
}

export type PlannedUpgrade = Omit<ScannedComponent, "findings"> & Upgrade;

export interface Scan {
  generation: number;
  sample: boolean;
  date?: string;
  /** What the advisories of that date were taken from. */
  basis?: "observed" | "upstream_history" | "published_dates";
  basisBySource?: Record<string, Basis>;
  /** The day whose EPSS scores the findings of a past date have. */
  epssDate?: string;
  /** For a scan that fails only on what is new: the earlier scan that it was compared with. */
  since?: Pick<Scan, "date" | "basis"> & { newFindings: number };
  coverage: PackageCoverage;
  /** The doubts on the scan as a whole, which no one component has. */
  doubts: Doubt[];
  summary: {
    components: number;
    affected: number;
    noMatch: number;
    notChecked: number;
    findings: number;
    /** Counts a flaw once where several components share it: copies of a package, or the binaries of one source. */
    distinctFindings: number;
    notPackages: number;
    /** The packages that were left out because only development needs them, if that was asked for. */
    omitted?: number;
  };
  /** What became of each file, in a scan of files. */
  files?: ScannedFile[];
  components: ScannedComponent[];
  /** The entries that are no packages, such as files and the operating system. */
  notPackages: (Pick<Component, "purl" | "name" | "version"> & { kind: NonNullable<Component["notPackage"]> })[];
  unappliedVex?: UnappliedStatement[];
  plan?: PlannedUpgrade[];
}

export type SbomScan = Pick<Sbom, "format" | "specVersion"> & Scan;

/** An input that a flake.lock pins. */
export interface Pin {
  input: string;
  source: string;
  revision: string | null;
  isNixpkgs: boolean;
  /** The branch of Nixpkgs that it follows, such as `nixos-24.05`. */
  release: string | null;
  lastModified: string | null;
  ageDays: number | null;
}

export const FILE_STATUSES = ["read", "partly_read", "not_read"] as const;

export interface ScannedFile extends Omit<DoubtFields, "doubts"> {
  path: string;
  format: string | null;
  status: (typeof FILE_STATUSES)[number];
  components: number;
  /** The file that lists its packages: a manifest's lock file, or the requirements file that includes it. */
  readWith?: string;
  pins?: Pin[];
}

export interface FilesScan extends Scan {
  /** The format of the one file that lists packages, or `files` if there are several. */
  format: string;
  specVersion: string | null;
  files: ScannedFile[];
  /** What a walk through a folder left out, and why. */
  skipped?: { path: string; reason: string }[];
}

/** Returns a key that is equal for the components that were looked up as one package at one version. */
export function lookUpKey({ ecosystem, checkedAs, name, version }: Omit<ScannedComponent, "findings">): string {
  return `${ecosystem ?? ""} ${checkedAs?.name ?? name ?? ""} ${checkedAs?.version ?? version ?? ""}`;
}

/** Returns a key that is equal for the findings of one flaw in one package at one version. */
export function flawKey(component: ScannedComponent, finding: Finding): string {
  return `${lookUpKey(component)} ${finding.id}`;
}

/**
 * Leaves out each component that adds nothing to an earlier one: it has the same key, and shares its list of findings.
 * An SBOM may have thousands of copies of a package with hundreds of findings.
 */
export function withoutCopies<Component extends ScannedComponent>(
  components: readonly Component[],
  keyOf: (component: Component) => string = lookUpKey,
): Component[] {
  const seen = new Map<Finding[], Set<string>>();
  return components.filter((component) => {
    const keys = getOrCompute(seen, component.findings, () => new Set<string>(), null);
    const key = keyOf(component);
    const isFirst = !keys.has(key);
    keys.add(key);
    return isFirst;
  });
}
