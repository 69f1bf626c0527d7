// What an agent can do with a dossier, and what it should do next.
import type { MATURITY_LEVELS } from "../../../domain/claims/exploits.js";
import type { Severity } from "../../../domain/claims/severity.js";
import { type AffectedPackage, fixedVersionsOf } from "../../../domain/cve/affected.js";
import type { Availability } from "../../../domain/cve/reconcile.js";
import type { EvidenceStatus, Graded } from "./grades.js";

export const TASK_STATUSES = ["ready", "partial", "blocked"] as const;
export const NEXT_ACTIONS = ["refresh", "map_package", "wait_for_upstream", "provide_inventory", "none"] as const;

export interface Situation {
  availability: Availability;
  severity: Severity;
  evidence: EvidenceStatus;
  level: (typeof MATURITY_LEVELS)[number];
  packages: readonly AffectedPackage[];
  consultIds: readonly string[];
  disputed: boolean;
  nvdPending: boolean;
  /** Loaded once, and now stale or failing. */
  behind: readonly string[];
  unreached: readonly string[];
}

const HOW = {
  refresh: "Ingest the source, or ask for the dossier with ?fresh=true.",
  wait_for_upstream: "Nobody has published it yet. Follow the CVE to hear when that changes.",
  map_package: "Find the package in the record's description and references.",
};

function missingEvidence({ availability, evidence, level, packages, nvdPending, behind, unreached }: Situation) {
  const entry = (code: string, fact: string, whyItMatters: string, type: keyof typeof HOW, detail = HOW[type]) => ({
    code,
    fact,
    whyItMatters,
    howToObtain: { type, detail },
  });
  const lacks = ({ status }: Graded): boolean => status === "unknown" || status === "not_observed";
  const remedy = ({ status }: Graded): keyof typeof HOW => (status === "unknown" ? "refresh" : "wait_for_upstream");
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

function tasksOf({ packages, evidence, level }: Situation) {
  const task = (name: string, status: (typeof TASK_STATUSES)[number], requires: string) => ({
    task: name,
    status,
    requires: status === "ready" ? [] : [requires],
  });
  const byGrade = ({ status }: Graded) =>
    status === "confirmed" || status === "single_source"
      ? "ready"
      : status === "inferred" || status === "contradicted"
        ? "partial"
        : "blocked";
  const inEcosystem = packages.some(({ ecosystem }) => ecosystem !== null);
  return [
    task(
      "determine_affected_packages",
      inEcosystem ? "ready" : packages.length > 0 ? "partial" : "blocked",
      "package_mapping",
    ),
    task("determine_fixed_version", byGrade(evidence.fixedVersion), "upstream_fixed_version"),
    task(
      "determine_exploitation",
      level === "unknown" ? "blocked" : level !== "active" && evidence.kev.status === "unknown" ? "partial" : "ready",
      "exploitation_sources",
    ),
    task(
      "determine_pkgset_status",
      evidence.pkgset.status === "not_observed" ? "ready" : byGrade(evidence.pkgset),
      evidence.pkgset.status === "inferred" ? "tracker_issue" : "pkgset_sources",
    ),
    task("determine_exposure", "blocked", "installed_package_version"),
  ];
}

function nextAction({ availability, severity, evidence, level, packages, consultIds }: Situation) {
  const urgency =
    level === "active"
      ? "critical"
      : severity === "critical" || severity === "high"
        ? "high"
        : severity === "low"
          ? "low"
          : "medium";
  const next = (action: (typeof NEXT_ACTIONS)[number], reason: string, priority = urgency) => ({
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

export function agentHints(situation: Situation) {
  const { availability, evidence, level, packages, disputed, behind } = situation;
  const stands = availability !== "rejected" && availability !== "withdrawn";
  const knownFixedVersions = fixedVersionsOf(packages);
  const needsTriage =
    stands && (disputed || packages.length === 0 || !["confirmed", "single_source"].includes(evidence.severity.status));
  const recommendedActions = [
    !stands && "Do not use this id for remediation.",
    stands && level === "active" && "Treat it as urgent: it is being exploited.",
    stands && level === "poc" && "Raise its priority: exploit or detection code is public.",
    stands && disputed && "Read the dispute in its references before acting.",
    stands && packages.length > 0 && "Check your installed versions against affectedPackages.",
    stands &&
      (knownFixedVersions.length > 0
        ? "Upgrade to the fixed version of your own package and release."
        : "No fix is known here. Look for mitigations in its references."),
  ].filter((action) => action !== false);
  const fixSettled = ["confirmed", "single_source"].includes(evidence.fixedVersion.status);
  return {
    recommendedActions,
    knownFixedVersions,
    needsIngest: availability === "awaiting_ingest" || availability === "partial",
    needsTriage,
    dataCompleteForAutomation:
      availability === "published" &&
      !needsTriage &&
      fixSettled &&
      level !== "unknown" &&
      evidence.kev.status !== "unknown" &&
      behind.length === 0,
    tasks: tasksOf(situation),
    missingEvidence: stands ? missingEvidence(situation) : [],
    nextAction: nextAction(situation),
  };
}
