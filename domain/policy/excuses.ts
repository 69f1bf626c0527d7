// Decides whether one finding fails the gate. An excuse is the reason why it does not.
import { bySeverity } from "../claims/severity.js";
import { type Finding, isCleared } from "../matching/findings.js";
import type { ScannedComponent } from "../scan/result.js";
import { isInBaseline } from "./baseline.js";
import { ignoreFor } from "./ignores.js";
import type { Policy } from "./policy.js";

/** The excuses that record somebody's decision about the finding. A report shows these as suppressions. */
export const DECISIONS = [
  "vex",
  "triage",
  "ignored",
  "baseline",
  "unimportant",
  "negligible",
  "kernel_headers",
] as const;
export const EXCUSE_KINDS = [...DECISIONS, "no_fix", "not_in_kev", "unscored", "below_threshold"] as const;

export interface Excuse {
  kind: (typeof EXCUSE_KINDS)[number];
  reason: string;
}

/** Returns the excuse that somebody's decision gives a finding, if any does. */
function decisionOn(finding: Finding, component: ScannedComponent, policy: Policy): Excuse | null {
  const { state, until = "", by = "" } = finding.triage ?? {};
  if (state === "not_affected") return { kind: "triage", reason: `not affected, says ${by}` };
  if (state === "accepted") return { kind: "triage", reason: `accepted by ${by} until ${until.slice(0, 10)}` };
  if (isCleared(finding.vex))
    return {
      kind: "vex",
      reason:
        finding.vex?.status === "not_affected" && finding.vex.by
          ? `not affected, says ${finding.vex.by}`
          : `VEX: ${finding.vex?.status ?? ""}`,
    };
  const ignore = ignoreFor(finding, component, policy.ignores);
  if (ignore) return { kind: "ignored", reason: `ignored until ${ignore.expires.slice(0, 10)}: ${ignore.reason}` };
  if (finding.exemption && !policy.strict) return finding.exemption;
  if (finding.new === false) return { kind: "baseline", reason: "known by the date of --since" };
  return isInBaseline(finding, component, policy.baseline) ? { kind: "baseline", reason: "in the baseline" } : null;
}

/** Returns an excuse if a finding reaches none of the policy's thresholds. Without thresholds there is none. */
function excuseByThreshold({ severity, kev }: Finding, policy: Policy): Excuse | null {
  if (policy.kev && kev) return null;
  if (policy.severity === null) {
    if (!policy.kev) return null;
    return { kind: "not_in_kev", reason: kev === null ? "not known to be in KEV" : "not in KEV" };
  }
  if (severity === "unknown") return policy.allowUnscored ? { kind: "unscored", reason: "unscored" } : null;
  return bySeverity(severity, policy.severity) > 0
    ? { kind: "below_threshold", reason: `below ${policy.severity}` }
    : null;
}

/** Returns the reason why a finding passes the gate, or null if it fails. A malicious package always fails. */
export function excuseFor(finding: Finding, component: ScannedComponent, policy: Policy): Excuse | null {
  if (finding.malicious) return null;
  const decision = decisionOn(finding, component, policy);
  if (decision) return decision;
  if (policy.onlyFixed && finding.fixedIn === null) return { kind: "no_fix", reason: "no fix yet" };
  return excuseByThreshold(finding, policy);
}
