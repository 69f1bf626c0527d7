// What follows from one record alone. A source whose records have tables or links of their own gets an entry here.
import type { CweEntry } from "../../domain/claims/claims.js";
import { cweId, isCveId } from "../../domain/claims/ids.js";
import { FILED_BY_CVE } from "../../features/cves/stored/evidence.js";
import { deriveAdvisory, linkUnreadableAdvisory } from "../../features/packages/stored/tables.js";
import { readKevEntry } from "../../sources/kev/record.js";
import { versionLink } from "../datasets/links.js";
import type { Generation } from "../generations/generation.js";
import { addressKey, collectionName, quarantinedInPart, readRecord } from "../ledger/records.js";
import { CWE, KEV } from "../tables/derived.js";
import type { RecordChange, ShardBuilder } from "./shard-builder.js";
import { deriveExploit, deriveIssue, linkUnreadable } from "./signals.js";

type Deriver = (change: RecordChange, generation: Generation, into: ShardBuilder) => void;

const DERIVERS: Record<string, Deriver> = {
  osv: deriveAdvisory,
  "osv.quarantined": linkUnreadableAdvisory,
  exploits: deriveExploit,
  "exploits.quarantined": linkUnreadable,
  tracker: deriveIssue,
  "tracker.quarantined": linkUnreadable,

  kev({ id, current, replaced }, generation, into) {
    const rows = (current === null ? [] : [readKevEntry(readRecord(generation, current))]).map((entry) => ({
      cve_id: id,
      vendor_project: entry.vendorProject,
      product: entry.product,
      name: entry.vulnerabilityName,
      date_added: entry.dateAdded || null,
      due_date: entry.dueDate || null,
      ransomware: entry.knownRansomwareCampaignUse,
      required_action: entry.requiredAction,
    }));
    into.output.table(KEV).replace(id, rows, replaced !== null);
  },

  "kev.quarantined"(change, _, into) {
    if (change.current !== null) into.touch("unreadable", "kev", versionLink(addressKey(change), change.current));
  },

  cwe({ id, current, replaced }, generation, into) {
    const entries = current === null ? [] : [readRecord(generation, current) as CweEntry];
    into.output.table(CWE).replace(
      id,
      entries.map((entry) => ({ ...entry, id: cweId(entry.id) })),
      replaced !== null,
    );
  },

  epss({ id, replayed }, _, into) {
    if (!replayed) into.changes.push({ kind: "epss_day", id, severity: null, detail: {} });
  },
};

export function deriveRecord(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  const { source, kind, id, current, part, replaced, replacedPart = part } = change;
  const collection = collectionName(source, kind);
  const grow = (count: string, by: number): void => void (into.growth[count] = (into.growth[count] ?? 0) + by);
  grow(collection, Number(current !== null) - Number(replaced !== null));
  if (kind === "quarantined" && current !== null) grow(quarantinedInPart(source, part), 1);
  if (kind === "quarantined" && replaced !== null) grow(quarantinedInPart(source, replacedPart), -1);
  if (FILED_BY_CVE.some((name) => name === source) && isCveId(id)) into.touch("cve", id);
  DERIVERS[collection]?.(change, generation, into);
}
