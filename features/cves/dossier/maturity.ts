import type { Ssvc } from "../../../domain/claims/claims.js";
import { EXPLOIT_INDEXES, type ExploitIndex, maturityOf } from "../../../domain/claims/exploits.js";
import { lastCheckedAt, type ReadContext } from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";
import type { DossierFacts } from "../stored/facts.js";
import type { CveCoverage } from "./coverage.js";

const SOURCES_OF_EXPLOITATION = ["cvelist", "kev", ...EXPLOIT_INDEXES].map(wireName);

const NOTES = {
  active: "CISA reports exploitation in the wild.",
  poc: "Exploit code or a detection template is public. Repositories are not vetted.",
  unreported: "Every source answered, and none lists it. That is no proof that no exploit exists.",
  unknown: "A source did not answer, so this must not be read as unreported.",
};

/** Returns the part of a dossier that says whether a CVE is exploited, and on what evidence. */
export function exploitMaturity(
  context: ReadContext,
  { exploits }: DossierFacts,
  { checked, unreached, behind }: CveCoverage,
  inKev: boolean,
  ssvc: Ssvc | null,
) {
  const sourcesUnreached = SOURCES_OF_EXPLOITATION.filter((source) => unreached.includes(source));
  const ssvcExploitation = ssvc?.exploitation ?? null;
  const { level, basis } = maturityOf({ inKev, ssvcExploitation, exploits }, sourcesUnreached);
  /** Returns an index's entries, or null if it has none and could not answer. */
  const indexEntries = (index: ExploitIndex) => {
    const { total = 0, items = [] } = exploits[index] ?? {};
    const name = wireName(index);
    const hasAnswered = checked.includes(name) && !unreached.includes(name);
    return total === 0 && !hasAnswered ? null : { total, items };
  };
  return {
    level,
    basis: basis.map(wireName),
    sourcesUnreached,
    sourcesBehind: SOURCES_OF_EXPLOITATION.filter((source) => behind.includes(source)),
    note: NOTES[level],
    kev: inKev || (unreached.includes("kev") ? null : false),
    ssvcExploitation,
    exploitArchive: indexEntries("exploitdb"),
    exploitFramework: indexEntries("metasploit"),
    templates: indexEntries("nuclei"),
    repoPoc: indexEntries("poc"),
    scannedAt: lastCheckedAt(context.generation.manifest, "exploits"),
  };
}
