import { keyHash } from "../../../buckets/pack/format.js";
import { sortedSet } from "../../../domain/common/lists.js";
import { affectedBy, fixedVersionsOf } from "../../../domain/cve/affected.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import {
  nextSnapshot,
  type ObservationTime,
  trackedContent,
  type TrackedContent,
  VANISHED,
} from "../../../domain/cve/history.js";
import { missingFields } from "../../../domain/cve/quality.js";
import { reconcile, type ReconciledCve } from "../../../domain/cve/reconcile.js";
import { cveChanges } from "../../../domain/ingest/changes.js";
import { keysOfSubject, subjectOf, summariseSubject } from "../../../domain/nixpkgs/identity/subject.js";
import { attributesListedOn } from "../../../domain/nixpkgs/issues.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { auditBucket } from "../../../warehouse/ledger/datasets.js";
import { addressKey, parseAddress, readVersion } from "../../../warehouse/ledger/records.js";
import { DOCUMENTS, FACTS, HISTORY } from "../../../warehouse/packs.js";
import type { ShardBuilder } from "../../../warehouse/publish/shard-builder.js";
import type { PendingGeneration } from "../../../warehouse/publish/work.js";
import { CVE_SCORES, CVES } from "../../../warehouse/tables/derived.js";
import { CVE_KEYS } from "../../../warehouse/tables/pkgset.js";
import { cveSearchDocument, searchKey } from "../../search/documents.js";
import { wireAffected } from "../../wire/cve.js";
import { encodeDocument } from "./document.js";
import { gatherEvidence, type StoredEvidence } from "./evidence.js";
import { dossierFacts, type DossierFacts, readFacts } from "./facts.js";
import { gatherSignals } from "./signals.js";
import { auditRow, readSnapshots } from "./snapshots.js";

interface CveToDerive extends Required<Pick<PendingGeneration, "moment" | "rebuild" | "addedParts">> {
  id: string;
  links: string[];
}

/** Whether all that this generation adds to a CVE comes from sources, or parts of one, that the store did not have. */
function comesFromAddedParts(
  { versions }: StoredEvidence,
  { generation }: ObservationTime,
  addedParts: readonly string[],
): boolean {
  const fresh = [...versions].filter(([, version]) => version.generation === generation);
  return (
    fresh.length > 0 &&
    fresh.every(([address, { part }]) => addedParts.includes(`${parseAddress(address).source}/${part}`))
  );
}

/** Writes one CVE's document and rows, and takes a snapshot if its tracked content has changed. */
export function deriveCve(
  { id, links, moment, rebuild, addedParts }: CveToDerive,
  generation: Generation,
  into: ShardBuilder,
): void {
  const { output } = into;
  const evidence = gatherEvidence(generation, id, { links });
  const cve = reconcile(evidence);
  const history = readSnapshots(generation, id);
  const previous = history.at(-1);

  const signals = gatherSignals(generation, id, links);
  const affected = cve && cve.state !== "REJECTED" ? wireAffected(affectedBy(evidence)) : { packages: [], fix: null };
  const facts = dossierFacts(evidence, signals, affected);
  const [newestIssue] = signals.issues;
  const issueHash =
    newestIssue &&
    readVersion(generation, addressKey({ source: "tracker", kind: "record", id: String(newestIssue.number) }))?.hash;
  if (cve) output.pack(DOCUMENTS).put(id, encodeDocument(cve, evidence, facts.issues, issueHash));
  else output.pack(DOCUMENTS).delete(id);
  if (cve ?? signals.hashes.size + signals.unreadable.length > 0) output.pack(FACTS).put(id, JSON.stringify(facts));
  else output.pack(FACTS).delete(id);
  if (cve)
    output.search().add(searchKey("cve", id), cveSearchDocument(cve, evidence, affected.packages, signals.exploits));
  else output.search().remove(searchKey("cve", id));
  if (cve && previous && facts.fix && !rebuild && !readFacts(generation, id)?.fix)
    into.changes.push({
      kind: "fix_stated",
      id,
      severity: cve.severity,
      detail: { versions: fixedVersionsOf(facts.packages) },
    });
  const subject = subjectOf(evidence, attributesListedOn(signals.issues));
  const summary = cve?.state === "REJECTED" ? null : JSON.stringify(summariseSubject(subject));
  output.table(CVE_KEYS).add({ cve_id: id, hashes: keysOfSubject(subject).map(keyHash), subject: summary });
  const firstSeenAt = history[0]?.timestamp ?? (cve?.sources.length ? moment.timestamp : null);
  output.table(CVES).replace(id, cve ? [cveRow(cve, evidence, facts, firstSeenAt)] : [], true);
  const scores = (cve?.scores ?? []).map(({ author, seenIn, version, score, severity, vector }, at, all) => {
    const isLead = all.findIndex((other) => other.author === author) === at;
    return { cve_id: id, author, seen_in: seenIn, version, score, severity, vector, is_lead: isLead };
  });
  output.table(CVE_SCORES).replace(id, scores, previous !== undefined);

  // An id that was only announced has no content to keep yet.
  if (!previous && (!cve || cve.sources.length === 0)) return;
  const contentAt = ({ generation: generationNumber }: ObservationTime): TrackedContent => {
    const then = gatherEvidence(generation, id, { links, generation: generationNumber });
    return contentOf(reconcile(then), then);
  };
  const taken = nextSnapshot(contentOf(cve, evidence), previous, contentAt, moment);
  if (!taken) return;
  output.table(auditBucket(moment.timestamp)).add(auditRow(id, taken));
  output.pack(HISTORY).put(id, JSON.stringify([...history, taken]));
  into.changes.push(...cveChanges(id, previous, taken, rebuild || comesFromAddedParts(evidence, moment, addedParts)));
  into.snapshots++;
}

function contentOf(cve: ReconciledCve | null, evidence: Evidence): TrackedContent {
  return cve ? trackedContent(cve, evidence) : VANISHED;
}

function cveRow(
  cve: ReconciledCve,
  { cvelist, nvd }: Evidence,
  facts: DossierFacts,
  firstSeenAt: string | null,
): Record<keyof typeof CVES.columns, unknown> {
  return {
    id: cve.id,
    state: cve.state,
    availability: cve.availability,
    severity: cve.severity,
    cvss_score: cve.cvssScore,
    cvss_version: cve.cvssVersion,
    cvss_vector: cve.cvssVector,
    cvss_source: cve.cvssSource,
    title: cve.title,
    description: cve.description,
    assigner: cvelist?.assigner.shortName ?? null,
    published_at: cve.publishedAt,
    updated_at: cve.updatedAt,
    reserved_at: cvelist?.reservedAt ?? null,
    rejected_at: cve.rejection?.date ?? null,
    replaced_by: cvelist?.replacedBy ?? [],
    tags: cve.tags,
    cwes: cve.cwes.map(({ id }) => id),
    aliases: cve.aliases,
    ssvc_exploitation: cve.ssvc?.exploitation ?? null,
    nvd_status: nvd?.status ?? null,
    sources: cve.sources,
    has_fix: facts.fix !== null,
    conflicts: sortedSet(cve.conflicts.map(({ field }) => field)),
    missing_fields: missingFields(cve, facts),
    first_seen_at: firstSeenAt,
  };
}
