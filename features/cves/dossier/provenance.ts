import { EXPLOIT_INDEXES } from "../../../domain/claims/exploits.js";
import { recordPage } from "../../../domain/claims/ids.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { EXPLOIT_TERMS } from "../../../sources/exploits/record.js";
import { lastCheckedAt, type ReadContext } from "../../status/coverage.js";
import { wireName } from "../../wire/names.js";
import type { StoredCve } from "../lookup.js";
import type { DossierFacts } from "../stored/facts.js";

export interface ProvenanceEntry {
  source: string;
  recordId?: string;
  sourceUrl: string;
  /** Null where the source was read and has nothing about the CVE. */
  hash: string | null;
  fetchedAt: string | null;
  analysis?: string | null;
  licence?: string;
  attribution?: string;
}

/**
 * Lists the records that a dossier rests on. An exploit index is listed once it has been checked, even if it has no
 * entry for the CVE.
 */
export function listProvenance(
  { generation }: ReadContext,
  { id, epss }: StoredCve,
  facts: DossierFacts,
  nvdStatus: string | null,
): ProvenanceEntry[] {
  const { manifest } = generation;
  const entries: ProvenanceEntry[] = facts.records.map(([source, recordId, hash, fetchedAt]) => ({
    source: wireName(source),
    recordId,
    sourceUrl: recordPage(source, recordId),
    hash,
    fetchedAt,
    analysis: source === "nvd" ? nvdStatus : undefined,
  }));
  if (epss) {
    const hash = sha256(`{"date":"${epss.date}","epss":${epss.epss},"percentile":${String(epss.percentile)}}`);
    entries.push({
      source: "epss",
      sourceUrl: `https://api.first.org/data/v1/epss?cve=${id}`,
      hash,
      fetchedAt: lastCheckedAt(manifest, "epss"),
    });
  }
  const [issue] = facts.issues;
  if (issue)
    entries.push({
      source: wireName("tracker"),
      sourceUrl: issue.url,
      hash: facts.hashes.tracker ?? null,
      fetchedAt: lastCheckedAt(manifest, "tracker"),
    });
  for (const index of EXPLOIT_INDEXES) {
    const fetchedAt = manifest.sources.exploits?.parts[index]?.checkedAt;
    const { homepage, licence, credit } = EXPLOIT_TERMS[index];
    if (fetchedAt)
      entries.push({
        source: wireName(index),
        sourceUrl: homepage,
        hash: facts.hashes[index] ?? null,
        fetchedAt,
        licence,
        attribution: credit,
      });
  }
  return entries;
}
