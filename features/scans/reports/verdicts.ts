// The one sentence with which a page or an agent's answer leads.
import { counted } from "../../../domain/common/text.js";
import { type MatchStatus, preventsNoMatch } from "../../../domain/coverage/doubt.js";
import { splitEcosystem } from "../../../domain/matching/ecosystems/ecosystems.js";
import { isCleared } from "../../../domain/matching/findings.js";
import type { ScannedComponent } from "../../../domain/scan/result.js";
import { type AffectedPackage, fixOf, tally } from "./packages.js";
import type { Report } from "./report.js";

export interface VerdictInWords {
  status: MatchStatus;
  words: string;
}

/** Without a release, the ranges of all a distribution's releases apply, and a fix may belong to another. */
function mixesReleases({ purl, ecosystem }: ScannedComponent): boolean {
  const { releases } = splitEcosystem(ecosystem ?? "").ecosystem;
  return purl !== null && releases !== undefined && !releases.inVersion && !/[?&]distro=/i.test(purl);
}

export function verdictOfComponent(component: ScannedComponent): VerdictInWords {
  const { status, findings, ecosystem, reason } = component;
  const caveat = mixesReleases(component)
    ? " That is for all releases together: add ?distro= to the purl for yours."
    : "";
  const standing = findings.filter(({ vex }) => !isCleared(vex));
  if (standing.length > 0)
    return {
      status: "affected",
      words: `Affected: ${fixOf(standing, ecosystem).fix}. Known flaws: ${tally(standing)}.${caveat}`,
    };
  if (status === "not_checked" || reason !== undefined)
    return { status: "not_checked", words: `Could not tell: ${reason ?? "it was not checked"}.` };
  return { status: "no_match", words: "No known flaw affects this version." };
}

export function verdictOfScan({ summary, gate, doubts }: Report, packages: readonly AffectedPackage[]): VerdictInWords {
  const affected = packages.filter(({ findings }) => findings.some(({ vex }) => !isCleared(vex)));
  const [first] = affected;
  const unchecked = summary.notChecked > 0 ? ` ${counted(summary.notChecked, "component")} could not be checked.` : "";
  if (first) {
    const words = `${counted(affected.length, "package")} affected. Start with ${first.label}: ${first.fix}.${unchecked}`;
    return { status: "affected", words };
  }
  // The gate's reason may end in a flag, which is of no use here.
  if (gate.exitCode === 2)
    return { status: "not_checked", words: `Could not tell: ${gate.reason.replace(/; --.*/, "")}.` };
  if (summary.notChecked > 0 || doubts.some(preventsNoMatch))
    return { status: "not_checked", words: `No known flaw in what was checked, but not everything was.${unchecked}` };
  return { status: "no_match", words: "Every package was checked, and no known flaw affects any." };
}
