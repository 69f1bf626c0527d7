import type { Ssvc } from "../../../domain/claims.js";
import { EXPLOIT_INDEXES, maturityOf, type ExploitIndex } from "../../../domain/exploits.js";
import { recordKey } from "../../../domain/wire-names.js";
import type { DossierFacts } from "../../cve-facts.js";
import { lastCheckOf, type View } from "../coverage.js";
import type { Reach } from "./reach.js";

const SOURCES_OF_EXPLOITATION = ["cvelist", "kev", ...EXPLOIT_INDEXES].map(recordKey);

const NOTES = {
  active: "CISA reports exploitation in the wild.",
  poc: "Exploit code or a detection template is public. Repositories are not vetted.",
  unreported: "Every source answered, and none lists it. That is no proof that no exploit exists.",
  unknown: "A source did not answer, so this must not be read as unreported.",
};

export function exploitMaturity(
  view: View,
  { exploits }: DossierFacts,
  { checked, unreached, behind }: Reach,
  inKev: boolean,
  ssvc: Ssvc | null,
) {
  const sourcesUnreached = SOURCES_OF_EXPLOITATION.filter((source) => unreached.includes(source));
  const ssvcExploitation = ssvc?.exploitation ?? null;
  const { level, basis } = maturityOf({ inKev, ssvcExploitation, exploits }, sourcesUnreached);
  const block = (index: ExploitIndex) => {
    const { total = 0, items = [] } = exploits[index] ?? {};
    return total === 0 && (unreached.includes(recordKey(index)) || !checked.includes(recordKey(index)))
      ? null
      : { total, items };
  };
  return {
    level,
    basis,
    sourcesUnreached,
    sourcesBehind: SOURCES_OF_EXPLOITATION.filter((source) => behind.includes(source)),
    note: NOTES[level],
    kev: inKev || (unreached.includes("kev") ? null : false),
    ssvcExploitation,
    exploitArchive: block("exploitdb"),
    exploitFramework: block("metasploit"),
    templates: block("nuclei"),
    repoPoc: block("poc"),
    scannedAt: lastCheckOf(view.snapshot.manifest, "exploits"),
  };
}
