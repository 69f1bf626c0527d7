// Tells an automated client which tasks a dossier is enough for, what it lacks, and what to do next.
import type { MATURITY_LEVELS } from "../../../domain/claims/exploits.js";
import type { Severity } from "../../../domain/claims/severity.js";
import { type AffectedPackage, fixedVersionsOf } from "../../../domain/cve/affected.js";
import type { Availability } from "../../../domain/cve/reconcile.js";
import type { EvidenceStatus, Graded } from "./grades.js";

export const TASK_STATUSES = ["ready", "partial", "blocked"] as const;
export const NEXT_ACTIONS = ["refresh", "map_package", "wait_for_upstream", "provide_inventory", "none"] as const;

export interface HintInput {
  availability: Availability;
  severity: Severity;
  evidence: EvidenceStatus;
  level: (typeof MATURITY_LEVELS)[number];
  packages: readonly AffectedPackage[];
  /** The ids that a rejection refers to instead. */
  consultIds: readonly string[];
  disputed: boolean;
  nvdPending: boolean;
  /** The sources that were loaded once, and are now stale or failing. */
  behind: readonly string[];
  /** The sources of exploits that could not answer. */
  unreached: readonly string[];
}

/** How each kind of missing evidence can be obtained. */
const REMEDIES = {
  refresh: "Ingest the source, or ask for the dossier with ?fresh=true.",
  wait_for_upstream: "Nobody has published it yet. Follow the CVE to hear when that changes.",
  map_package: "Find the package in the record's description and references.",
};

function missingEvidence({ availability, evidence, level, packages, nvdPending, behind, unreached }: HintInput) {
  const entry = (
    code: string,
    fact: string,
    whyItMatters: string,
    type: keyof typeof REMEDIES,
    detail = REMEDIES[type],
  ) => ({
    code,
    fact,
    whyItMatters,
    howToObtain: { type, detail },
  });
  const lacks = ({ status }: Graded): boolean => status === "unknown" || status === "not_observed";
  const remedy = ({ status }: Graded): keyof typeof REMEDIES =>
    status === "unknown" ? "refresh" : "wait_for_upstream";
  const { severity, fixedVersion, epss, pkgset } = evidence;
  return [
    availability !== "published" &&
      entry(
        "cve_record_missing",
        "The CVE List record",
        "It is the authority on what the CVE is.",
        availability === "reserved" ? "wait_for_upstream" : "refresh",
      ),
    lacks(severity) && entry("severity_missing", "A severity", "Unscored does not mean harmless.", remedy(severity)),
    severity.status === "contradicted" &&
      entry(
        "severity_disputed",
        "An agreed severity",
        "Its authors put it in different bands.",
        "wait_for_upstream",
        "Compare canonical.scores, and judge for your own use.",
      ),
    packages.length === 0 &&
      entry("affected_packages_missing", "What it affects", "No inventory can be matched without it.", "map_package"),
    lacks(fixedVersion) &&
      entry("fixed_version_missing", "A fixed version", "There is nothing to upgrade to.", remedy(fixedVersion)),
    level === "unknown" &&
      entry(
        "exploitation_unknown",
        "Whether it is exploited",
        "A source that would say so was not read.",
        "refresh",
        `Ingest ${unreached.join(", ")}.`,
      ),
    lacks(epss) &&
      entry("epss_missing", "An EPSS score", "The likelihood of exploitation is not estimated.", remedy(epss)),
    pkgset.status === "unknown" &&
      entry(
        "pkgset_status_unknown",
        "Its status in Nixpkgs",
        "The tracker or the channels were not read.",
        "refresh",
        `Ingest ${pkgset.basis}.`,
      ),
    nvdPending &&
      entry(
        "nvd_enrichment",
        "NVD's own analysis",
        "It adds an independent score and product list.",
        "wait_for_upstream",
      ),
    behind.length > 0 &&
      entry(
        "source_behind",
        "Current data",
        "Later changes upstream are not in this answer.",
        "refresh",
        `Ingest ${behind.join(", ")}.`,
      ),
  ].filter((missing) => missing !== false);
}

type TaskStatus = (typeof TASK_STATUSES)[number];

const STATUS_BY_GRADE: Record<Graded["status"], TaskStatus> = {
  confirmed: "ready",
  single_source: "ready",
  inferred: "partial",
  contradicted: "partial",
  not_observed: "blocked",
  unknown: "blocked",
};

/** Whether a source states the fact itself, and none contradicts it. */
const isStated = ({ status }: Graded): boolean => status === "confirmed" || status === "single_source";

function packagesStatus({ packages }: HintInput): TaskStatus {
  if (packages.some(({ ecosystem }) => ecosystem !== null)) return "ready";
  return packages.length > 0 ? "partial" : "blocked";
}

function exploitationStatus({ level, evidence }: HintInput): TaskStatus {
  if (level === "unknown") return "blocked";
  return level !== "active" && evidence.kev.status === "unknown" ? "partial" : "ready";
}

function listTasks(input: HintInput) {
  const { fixedVersion, pkgset } = input.evidence;
  const task = (name: string, status: TaskStatus, requires: string) => ({
    task: name,
    status,
    requires: status === "ready" ? [] : [requires],
  });
  return [
    task("determine_affected_packages", packagesStatus(input), "package_mapping"),
    task("determine_fixed_version", STATUS_BY_GRADE[fixedVersion.status], "upstream_fixed_version"),
    task("determine_exploitation", exploitationStatus(input), "exploitation_sources"),
    task(
      "determine_pkgset_status",
      pkgset.status === "not_observed" ? "ready" : STATUS_BY_GRADE[pkgset.status],
      pkgset.status === "inferred" ? "tracker_issue" : "pkgset_sources",
    ),
    task("determine_exposure", "blocked", "installed_package_version"),
  ];
}

function defaultPriority({ level, severity }: HintInput) {
  if (level === "active") return "critical";
  if (severity === "critical" || severity === "high") return "high";
  return severity === "low" ? "low" : "medium";
}

function nextAction(input: HintInput) {
  const { availability, evidence, packages, consultIds } = input;
  const next = (action: (typeof NEXT_ACTIONS)[number], reason: string, priority = defaultPriority(input)) => ({
    action,
    reason,
    priority,
  });
  if (availability === "rejected")
    return next("none", `The id was rejected.${consultIds.length > 0 ? ` See ${consultIds.join(", ")}.` : ""}`, "low");
  if (availability === "withdrawn") return next("none", "Every advisory that named it was withdrawn.", "low");
  if (availability === "reserved")
    return next("wait_for_upstream", "The id is reserved, and nothing is published.", "low");
  if (availability === "awaiting_ingest") return next("refresh", "Its record exists upstream, and is not stored yet.");
  if (packages.length === 0)
    return availability === "partial"
      ? next("refresh", "No stored record says what it affects.")
      : next("map_package", "The record names no product or package.");
  if (evidence.fixedVersion.status === "unknown") return next("refresh", "A source that may state a fix was not read.");
  if (packages.every(({ ecosystem }) => ecosystem === null))
    return next("map_package", "It names products, and no package that an SBOM can be matched against.");
  if (evidence.fixedVersion.status === "not_observed")
    return next("wait_for_upstream", "No fixed version has been stated.");
  return next("provide_inventory", "Packages and fixes are known. Scan your installed versions.");
}

/** Lists what to do about a CVE that is neither rejected nor withdrawn. */
function recommendActions({ level, disputed, packages }: HintInput, hasFix: boolean): string[] {
  return [
    level === "active" && "Treat it as urgent: it is being exploited.",
    level === "poc" && "Raise its priority: exploit or detection code is public.",
    disputed && "Read the dispute in its references before acting.",
    packages.length > 0 && "Check your installed versions against affectedPackages.",
    hasFix
      ? "Upgrade to the fixed version of your own package and release."
      : "No fix is known here. Look for mitigations in its references.",
  ].filter((action) => action !== false);
}

export function agentHints(input: HintInput) {
  const { availability, evidence, level, packages, disputed, behind } = input;
  const isRetracted = availability === "rejected" || availability === "withdrawn";
  const knownFixedVersions = fixedVersionsOf(packages);
  const needsTriage = !isRetracted && (disputed || packages.length === 0 || !isStated(evidence.severity));
  const recommendedActions = isRetracted
    ? ["Do not use this id for remediation."]
    : recommendActions(input, knownFixedVersions.length > 0);
  return {
    recommendedActions,
    knownFixedVersions,
    needsIngest: availability === "awaiting_ingest" || availability === "partial",
    needsTriage,
    dataCompleteForAutomation:
      availability === "published" &&
      !needsTriage &&
      isStated(evidence.fixedVersion) &&
      level !== "unknown" &&
      evidence.kev.status !== "unknown" &&
      behind.length === 0,
    tasks: listTasks(input),
    missingEvidence: isRetracted ? [] : missingEvidence(input),
    nextAction: nextAction(input),
  };
}
