import { affectedBy, type AffectedPackage } from "../../../domain/cve/affected.js";
import { reconcile, type ReconciledCve } from "../../../domain/cve/reconcile.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import type { BuildContext, DirtyKey } from "../../../warehouse/publish/builder.js";
import { wireAffected } from "../../wire/cve.js";
import { encodeDocument } from "./document.js";
import { gatherEvidence, type StoredEvidence } from "./evidence.js";
import { dossierFacts, type DossierFacts } from "./facts.js";
import { gatherSignals, type Signals } from "./signals.js";

/** Everything that follows from the current records about one CVE. */
export interface DerivedCve {
  evidence: StoredEvidence;
  /** Null if no source has a record of it, or names it in an advisory. */
  cve: ReconciledCve | null;
  signals: Signals;
  /** All the affected packages. `facts` keeps only a limited number of them. */
  packages: AffectedPackage[];
  facts: DossierFacts;
}

/** Reads and reconciles the records about a CVE. `links` are the addresses of those that name it. */
export function deriveCve(generation: Generation, id: string, links: string[]): DerivedCve {
  const evidence = gatherEvidence(generation, id, { links });
  const cve = reconcile(evidence);
  const signals = gatherSignals(generation, id, links);
  const affected = cve && cve.state !== "REJECTED" ? wireAffected(affectedBy(evidence)) : { packages: [], fix: null };
  return { evidence, cve, signals, packages: affected.packages, facts: dossierFacts(evidence, signals, affected) };
}

// The builders of one key are called one after another, so remembering the last key is enough.
let last: { key: DirtyKey; derived: DerivedCve } | undefined;

/** Derives a dirty CVE once, for all the builders that need it. */
export function deriveDirtyCve(key: DirtyKey, { generation }: BuildContext): DerivedCve {
  if (last?.key !== key) last = { key, derived: deriveCve(generation, key.name, key.links) };
  return last.derived;
}

/** Returns a CVE's value in the `documents` pack, or null if it has none. */
export function documentText({ cve, evidence, signals, facts }: DerivedCve): string | null {
  return cve && encodeDocument(cve, evidence, facts.issues, signals.newestIssueHash);
}

/** Whether a CVE has a value in the `facts` pack. An exploit or an issue that names it is enough. */
export function hasFacts({ cve, signals }: DerivedCve): boolean {
  return cve !== null || signals.hashes.size > 0 || signals.unreadable.length > 0;
}
