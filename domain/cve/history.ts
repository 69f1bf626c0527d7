// Keeps a CVE's history: it takes a snapshot whenever one of the tracked fields changes.
import type { Severity } from "../claims/severity.js";
import { canonicalJson, sha256 } from "../common/canonical-json.js";
import { diffFields, type FieldChange } from "../common/diff.js";
import { sortedSet } from "../common/lists.js";
import type { Evidence } from "./evidence.js";
import type { Availability, ReconciledCve } from "./reconcile.js";

export const CHANGE_TYPES = ["created", "updated", "severity_changed"] as const;

/** The fields that a snapshot holds itself. The rest of its content can be reconciled again from the records. */
export interface Headline {
  state: string;
  availability: Availability;
  severity: Severity;
  cvssScore: number | null;
  cvssVersion: string | null;
  cvssSource: string | null;
  /** True when KEV was known to list the CVE. It is also false if the catalogue had not been loaded. */
  kevListed: boolean;
  sources: string[];
}

export interface CveSnapshot extends Headline {
  generation: number;
  timestamp: string;
  backfilled: boolean;
  changeType: (typeof CHANGE_TYPES)[number];
  hash: string;
  changes: FieldChange[];
}

/** When something was observed. */
export type ObservationTime = Pick<CveSnapshot, "generation" | "timestamp" | "backfilled">;

export type TrackedContent = Headline & Record<string, unknown>;

export function headlineOf(from: Headline): Headline {
  const { state, availability, severity, cvssScore, cvssVersion, cvssSource, kevListed, sources } = from;
  return { state, availability, severity, cvssScore, cvssVersion, cvssSource, kevListed, sources };
}

/** Returns the fields whose change makes a snapshot. Modification times and EPSS are left out, as they change often. */
export function trackedContent(cve: ReconciledCve, { cvelist, nvd, kev }: Evidence): TrackedContent {
  return {
    state: cve.state,
    availability: cve.availability,
    severity: cve.severity,
    cvssScore: cve.cvssScore,
    cvssVersion: cve.cvssVersion,
    cvssSource: cve.cvssSource,
    kevListed: kev !== null,
    sources: cve.sources,
    cvssVector: cve.cvssVector,
    title: cve.title,
    description: cve.description,
    publishedAt: cve.publishedAt,
    cwes: sortedSet(cve.cwes.map(({ id }) => id)),
    tags: cve.tags,
    aliases: cve.aliases,
    references: sortedSet((cvelist ?? nvd)?.references.map(({ url }) => url) ?? []),
    affected: cvelist?.affected ?? [],
    ssvcExploitation: cve.ssvc?.exploitation ?? null,
    ssvcAutomatable: cve.ssvc?.automatable ?? null,
    ssvcTechnicalImpact: cve.ssvc?.technicalImpact ?? null,
    kevDateAdded: kev?.dateAdded ?? null,
    kevRansomware: kev?.knownRansomwareCampaignUse ?? null,
    nvdStatus: nvd?.status ?? null,
  };
}

/** The content of a CVE that was known once and that no source names any more. */
export const VANISHED: TrackedContent = {
  state: "UNKNOWN",
  availability: "withdrawn",
  severity: "unknown",
  cvssScore: null,
  cvssVersion: null,
  cvssSource: null,
  kevListed: false,
  sources: [],
};

/**
 * Returns the snapshot that follows `previous`, or null when no tracked field has changed. `contentAt` reconciles the
 * records of an earlier snapshot again.
 */
export function nextSnapshot(
  content: TrackedContent,
  previous: CveSnapshot | undefined,
  contentAt: (snapshot: CveSnapshot) => TrackedContent,
  observed: ObservationTime,
): CveSnapshot | null {
  const hash = sha256(canonicalJson(content));
  if (previous?.hash === hash) return null;
  const taken = Object.assign(headlineOf(content), observed, { hash });
  if (!previous) return Object.assign(taken, { changeType: "created" as const, changes: [] });
  // The fields that the previous snapshot stored take precedence over what today's rules make of its records.
  const before = { ...contentAt(previous), ...headlineOf(previous) };
  // If the old records now give the same content, only the rules have changed, as when a field is newly tracked.
  if (sha256(canonicalJson(before)) === hash) return null;
  const changes = diffFields(before, content);
  return { ...taken, changeType: previous.severity === content.severity ? "updated" : "severity_changed", changes };
}
