// What follows from one record alone. A source whose records have tables or links of their own gets an entry here.
import { advisorySeverity, cvesNamedBy } from "../../domain/advisory.js";
import { advisoryChange } from "../../domain/changes.js";
import type { CweEntry } from "../../domain/claims.js";
import { bestScore } from "../../domain/cvss.js";
import { cweId, isCveId } from "../../domain/ids.js";
import { sortedSet } from "../../domain/lists.js";
import { readKevEntry } from "../../sources/kev/record.js";
import { advisoryOf, FILED_BY_CVE } from "../evidence.js";
import { type Address, addressKey, collectionOf, cveKey, recordOf } from "../records.js";
import type { Snapshot } from "../snapshot.js";
import { ADVISORIES, CWE, KEV } from "../tables/derived.js";
import type { Derivation } from "./derivation.js";

export interface RecordChange extends Address {
  /** The hash of the version that stands now, or null after a removal. */
  current: string | null;
  /** The version that the derived data still reflects. */
  replaced: string | null;
  /** In a rebuild, every earlier version; `changes` then stays as it is. */
  replayed?: string[];
}

type Deriver = (change: RecordChange, snapshot: Snapshot, into: Derivation) => void;

const DERIVERS: Record<string, Deriver> = {
  osv(change, snapshot, into) {
    const { id, current, replaced, replayed } = change;
    const [before, after] = [replaced, current].map((hash) => (hash === null ? null : advisoryOf(snapshot, hash)));
    const versions = [before, after, ...(replayed ?? []).map((hash) => advisoryOf(snapshot, hash))];
    for (const cve of new Set(versions.flatMap((version) => (version ? cvesNamedBy(version) : [])))) {
      into.touch(cveKey(cve), addressKey(change));
    }
    if (after && !replayed) into.changes.push(advisoryChange(before ?? null, after));
    const rows = (after ? [after] : []).map((advisory) => ({
      id,
      source: advisory.source,
      summary: advisory.title,
      severity: advisorySeverity(advisory),
      cvss_score: bestScore(advisory.scores)?.score ?? null,
      published_at: advisory.publishedAt,
      modified_at: advisory.updatedAt,
      withdrawn_at: advisory.withdrawnAt,
      aliases: advisory.aliases,
      upstream: advisory.upstream,
      related: advisory.related,
      ecosystems: sortedSet(advisory.packages.map(({ ecosystem }) => ecosystem)),
    }));
    into.output.table(ADVISORIES).replace(id, rows, replaced !== null);
  },

  kev({ id, current, replaced }, snapshot, into) {
    const rows = (current === null ? [] : [readKevEntry(recordOf(snapshot, current))]).map((entry) => ({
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

  cwe({ id, current, replaced }, snapshot, into) {
    const entries = current === null ? [] : [recordOf(snapshot, current) as CweEntry];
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

export function deriveRecord(change: RecordChange, snapshot: Snapshot, into: Derivation): void {
  const { source, kind, id, current, replaced } = change;
  const collection = collectionOf(source, kind);
  into.growth[collection] = (into.growth[collection] ?? 0) + Number(current !== null) - Number(replaced !== null);
  if (FILED_BY_CVE.some((name) => name === source) && isCveId(id)) into.touch(cveKey(id));
  DERIVERS[collection]?.(change, snapshot, into);
}
