// What a dossier needs beyond a CVE's document. It is a pack of its own, so that a plain look-up does not unpack it.
import type { CveListClaim } from "../../../domain/claims/claims.js";
import { type ExploitSummaries, summariseExploits } from "../../../domain/claims/exploits.js";
import { sourceOfProvider } from "../../../domain/claims/providers.js";
import { sha256 } from "../../../domain/common/canonical-json.js";
import { shorten } from "../../../domain/common/text.js";
import type { affectedBy, AffectedPackage, FixEvidence } from "../../../domain/cve/affected.js";
import type { TrackerIssue } from "../../../domain/nixpkgs/issues.js";
import { addressKey } from "../../../warehouse/ledger/address.js";
import { FILED_BY_CVE, type StoredEvidence } from "./evidence.js";
import type { Signals } from "./signals.js";
import { vendorRows } from "../../../domain/cve/vendors.js";

export type IssueSummary = Pick<
  TrackerIssue,
  "number" | "title" | "state" | "url" | "createdAt" | "closedAt" | "attributes" | "packages"
>;

export interface DossierFacts {
  /** The generation of its newest record. */
  generation: number;
  assigner?: CveListClaim["assigner"];
  reservedAt?: string | null;
  capecs?: CveListClaim["capecs"];
  /** How many references its main record has. */
  references: number;
  packages: AffectedPackage[];
  totalPackages: number;
  fix: FixEvidence | null;
  solution?: string;
  /** Left out where no vendor says anything. */
  vendors?: ReturnType<typeof vendorRows>;
  exploits: ExploitSummaries;
  issues: IssueSummary[];
  records: [source: string, id: string, hash: string, observedAt: string][];
  /** For each exploit index with entries, and the tracker: one hash over those entries. */
  hashes: Record<string, string>;
  /** The exploit indexes, or the tracker, where an entry that names the CVE is in quarantine. */
  unreadable: string[];
}

export const NO_FACTS: DossierFacts = {
  generation: 0,
  references: 0,
  packages: [],
  totalPackages: 0,
  fix: null,
  exploits: {},
  issues: [],
  records: [],
  hashes: {},
  unreadable: [],
};

const MAX_PACKAGES = 50;
const MAX_SOLUTION = 1000;
const MAX_ADVISORY_RECORDS = 10;

/** Returns one hash for several. A single hash stands for itself. */
function combineHashes(hashes: string[]): string {
  return hashes.length === 1 ? hashes.join() : sha256(hashes.join());
}

export function dossierFacts(
  evidence: StoredEvidence,
  signals: Signals,
  { packages, fix }: ReturnType<typeof affectedBy>,
): DossierFacts {
  const { id, cvelist, nvd, mentions, versions } = evidence;
  const vendors = vendorRows(evidence);
  const records: DossierFacts["records"] = [];
  const addRecord = (provider: string, source: string, recordId: string): void => {
    const version = versions.get(addressKey({ source, kind: "record", id: recordId }));
    if (version) records.push([provider, recordId, version.hash, version.timestamp]);
  };
  for (const source of FILED_BY_CVE) addRecord(source, source, id);
  for (const { advisory } of mentions.slice(0, MAX_ADVISORY_RECORDS))
    addRecord(advisory.provider, sourceOfProvider(advisory.provider), advisory.id);
  return {
    generation: [...versions.values()].reduce((newest, { generation }) => Math.max(newest, generation), 0),
    assigner: cvelist?.assigner,
    reservedAt: cvelist?.reservedAt,
    capecs: cvelist?.capecs.length ? cvelist.capecs : undefined,
    references: (cvelist ?? nvd ?? mentions[0]?.advisory)?.references.length ?? 0,
    packages: packages.slice(0, MAX_PACKAGES),
    totalPackages: packages.length,
    fix,
    solution: cvelist?.solution ? shorten(cvelist.solution, MAX_SOLUTION) : undefined,
    vendors: vendors.total > 0 ? vendors : undefined,
    exploits: summariseExploits(signals.exploits),
    issues: signals.issues.map(({ number, title, state, url, createdAt, closedAt, attributes, packages: names }) => ({
      number,
      title,
      state,
      url,
      createdAt,
      closedAt,
      attributes,
      packages: names,
    })),
    records,
    hashes: Object.fromEntries([...signals.hashes].map(([source, hashes]) => [source, combineHashes(hashes)])),
    unreadable: signals.unreadable,
  };
}
