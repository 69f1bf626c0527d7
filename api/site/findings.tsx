// Shows findings and verdicts in the same way on the pages of packages, scans and projects.
import { STATUS_IN_WORDS } from "../../domain/claims/fix-state.js";
import { shorten } from "../../domain/common/text.js";
import { cvesByUrgency, type Finding } from "../../domain/matching/findings.js";
import { severityNote } from "../../domain/scan/rows.js";
import type { VerdictInWords } from "../../features/scans/reports/verdicts.js";
import { Badge, FirstFew, IdLink } from "./parts.js";

export function Urgency({ finding }: { finding: Finding }) {
  const { severity, malicious, kev, vex, exemption } = finding;
  const notes = [severityNote(finding), exemption?.reason].filter(Boolean).join("; ");
  return (
    <>
      <Badge word={malicious ? "critical" : severity} label={malicious ? "malware" : undefined} />{" "}
      {kev && <Badge word="active" label="in KEV" />} {vex && <Badge word={vex.status} />}
      {notes && <div class="muted">{notes}</div>}
    </>
  );
}

/** Links a finding's most urgent CVE and its advisory. A notice's other CVEs are folded away. */
export function FlawLinks({ finding, withSummary }: { finding: Finding; withSummary?: boolean }) {
  const cves = cvesByUrgency(finding);
  const shown = new Set([...cves.slice(0, 1), finding.id]);
  const items = [...new Set([...shown, ...cves])].map((id) => (
    <>
      <IdLink id={id} />{" "}
    </>
  ));
  return (
    <>
      <FirstFew items={items} most={shown.size} />
      {withSummary && finding.summary && <div class="muted">{shorten(finding.summary, 90)}</div>}
    </>
  );
}

export const fixedInText = ({ fixedIn, fixState = "not_fixed" }: Finding): string =>
  fixedIn ?? STATUS_IN_WORDS[fixState];

export const VERDICT_TONES = { affected: "critical", not_checked: "medium", no_match: "good" };

export function Verdict({ status, words }: VerdictInWords) {
  return <p class={`verdict ${VERDICT_TONES[status]}`}>{words}</p>;
}
