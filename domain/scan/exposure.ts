// Tells whether one flaw affects one SBOM. There are three answers, because part of an SBOM may not have been checked.
import { distinctDoubts, type Doubt, type Known, matchStatus, preventsNoMatch } from "../coverage/doubt.js";
import { type Finding, idsOfFinding, isCleared } from "../matching/findings.js";
import type { PackageAdvisory } from "../matching/package-advisory.js";
import type { JudgedTarget } from "./judge.js";

export const EXPOSURES = { affected: "affected", no_match: "not_affected", not_checked: "could_not_tell" } as const;

export interface ExposedPackage {
  purl: string | null;
  advisory: string;
  fixedIn: string | null;
  lowestClearVersion: string | null;
  vex?: string;
  exemption?: Finding["exemption"];
}

export interface Exposure {
  status: (typeof EXPOSURES)[keyof typeof EXPOSURES];
  /** The packages that have the flaw, each once. One that VEX clears is listed, but does not make the SBOM affected. */
  affected: ExposedPackage[];
  /** The number of components that may have the flaw, and could not be checked for it. */
  notChecked: number;
  doubts: Doubt[];
}

/**
 * Returns those of a package's doubts that could hide the flaw. A doubt about its version can do so only if an advisory
 * ties the flaw to the package. Any other doubt always can.
 */
export function doubtsHiding(
  ids: ReadonlySet<string>,
  { doubts, undecided, undecidedCves = [] }: JudgedTarget,
): Doubt[] {
  const namesFlaw = ({ id, aliases, cves }: PackageAdvisory): boolean =>
    [id, ...aliases, ...cves].some((name) => ids.has(name.toUpperCase()));
  const isAboutVersion = ({ kind }: Doubt): boolean => ["no_version", "invalid_version", "undecided"].includes(kind);
  const mayHaveFlaw = undecided.some(namesFlaw) || undecidedCves.some(({ id }) => ids.has(id));
  return mayHaveFlaw ? doubts : doubts.filter((doubt) => !isAboutVersion(doubt));
}

/** Returns a scanned SBOM's exposure to one flaw. `ids` are all the names of the flaw, in upper case. */
export function exposureTo(ids: ReadonlySet<string>, scan: Known<JudgedTarget[]>): Exposure {
  const rows = new Map<string, ExposedPackage>();
  const uncleared: Finding[] = [];
  const hiding: Doubt[][] = [];
  for (const judged of scan.value) {
    const findings = judged.value.filter((finding) => idsOfFinding(finding).some((id) => ids.has(id)));
    for (const { id, fixedIn, lowestClearVersion, vex, exemption } of findings) {
      const row = { purl: judged.lookup.purl, advisory: id, fixedIn, lowestClearVersion, vex: vex?.status, exemption };
      rows.set(JSON.stringify(row), row);
    }
    uncleared.push(...findings.filter(({ vex }) => !isCleared(vex)));
    if (findings.length === 0) hiding.push(doubtsHiding(ids, judged));
  }
  const doubts = distinctDoubts([...hiding.flat(), ...scan.doubts]);
  if (scan.value.length === 0) doubts.push({ kind: "unidentified", reason: "the SBOM lists no components" });
  return {
    status: EXPOSURES[matchStatus({ value: uncleared, doubts })],
    affected: [...rows.values()],
    notChecked: hiding.filter((some) => some.some(preventsNoMatch)).length,
    doubts,
  };
}
