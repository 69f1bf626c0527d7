import { sha256 } from "../../../domain/canonical-json.js";
import { EXPLOIT_INDEXES } from "../../../domain/exploits.js";
import { recordPage } from "../../../domain/ids.js";
import { recordKey } from "../../../domain/wire-names.js";
import { EXPLOIT_TERMS } from "../../../sources/exploits/record.js";
import type { DossierFacts } from "../../cve-facts.js";
import { lastCheckOf, type View } from "../coverage.js";
import type { StoredCve } from "../cve-lookup.js";

export interface ProvenanceEntry {
  source: string;
  recordId?: string;
  sourceUrl: string;
  /** Null where the source was read and has nothing. */
  hash: string | null;
  fetchedAt: string | null;
  analysis?: string | null;
  licence?: string;
  attribution?: string;
}

export function provenanceOf(
  { snapshot }: View,
  { id, epss }: StoredCve,
  facts: DossierFacts,
  nvdStatus: string | null,
): ProvenanceEntry[] {
  const { manifest } = snapshot;
  const entries: ProvenanceEntry[] = facts.records.map(([source, recordId, hash, fetchedAt]) => ({
    source: recordKey(source),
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
      fetchedAt: lastCheckOf(manifest, "epss"),
    });
  }
  const [issue] = facts.issues;
  if (issue)
    entries.push({
      source: recordKey("tracker"),
      sourceUrl: issue.url,
      hash: facts.hashes.tracker ?? null,
      fetchedAt: lastCheckOf(manifest, "tracker"),
    });
  for (const index of EXPLOIT_INDEXES) {
    const fetchedAt = manifest.sources.exploits?.parts[index]?.checkedAt;
    const { homepage, licence, credit } = EXPLOIT_TERMS[index];
    if (fetchedAt)
      entries.push({
        source: recordKey(index),
        sourceUrl: homepage,
        hash: facts.hashes[index] ?? null,
        fetchedAt,
        licence,
        attribution: credit,
      });
  }
  return entries;
}
