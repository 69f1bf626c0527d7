// The arguments by which an agent narrows the findings in an answer. The verdict is always about all of them.
import { type Static, Type } from "@sinclair/typebox";
import { bySeverity } from "../../domain/claims/severity.js";
import { byUrgency, type Finding } from "../../domain/matching/findings.js";
import type { ScannedComponent } from "../../domain/scan/result.js";
import { oneOf } from "../wire/common.js";
import type { LeftOut } from "./shrink.js";

export const FindingFilter = Type.Object({
  minSeverity: Type.Optional(
    oneOf(["critical", "high", "medium", "low"], { description: "Keeps these and worse, malware, and the unrated" }),
  ),
  kevOnly: Type.Optional(Type.Boolean({ description: "Keeps what KEV lists, or may list, and malware" })),
  limit: Type.Optional(Type.Integer({ minimum: 1, description: "The most findings to list, most urgent first" })),
});
export type FindingFilter = Static<typeof FindingFilter>;

export const isFiltering = ({ minSeverity, kevOnly, limit }: FindingFilter): boolean =>
  minSeverity !== undefined || kevOnly === true || limit !== undefined;

function isWanted({ severity, kev, malicious }: Finding, { minSeverity, kevOnly }: FindingFilter): boolean {
  const isSevere = !minSeverity || severity === "unknown" || bySeverity(severity, minSeverity) <= 0;
  return malicious || (isSevere && !(kevOnly && kev === false));
}

export function filterFindings<One extends Finding>(
  findings: readonly One[],
  filter: FindingFilter,
  leftOut: LeftOut,
): One[] {
  const kept = findings
    .filter((finding) => isWanted(finding, filter))
    .sort(byUrgency)
    .slice(0, filter.limit);
  if (kept.length < findings.length) leftOut.findings = findings.length - kept.length;
  return kept;
}

/** Keeps the components that have a wanted finding, or that were not fully checked. */
export function filterComponents<One extends ScannedComponent>(
  components: readonly One[],
  filter: FindingFilter,
  leftOut: LeftOut,
): One[] {
  const wanted = new Set<Finding>(
    filterFindings(
      components.flatMap(({ findings }) => findings),
      filter,
      leftOut,
    ),
  );
  const kept = components
    .map((component) => ({ ...component, findings: component.findings.filter((finding) => wanted.has(finding)) }))
    .filter(({ findings, reason }) => findings.length > 0 || reason !== undefined);
  if (kept.length < components.length) leftOut.components = components.length - kept.length;
  return kept;
}
