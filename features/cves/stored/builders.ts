// Keeps the datasets that describe CVEs up to date.
import { cveIdsIn, cweId, isCveId } from "../../../domain/claims/ids.js";
import { fixedVersionsOf } from "../../../domain/cve/affected.js";
import { productKeysIn } from "../../../domain/cve/cpe-verdict.js";
import { LINKS } from "../../../warehouse/datasets/links.js";
import type { BuildContext, Builder } from "../../../warehouse/publish/builder.js";
import type { RecordChange } from "../../../warehouse/publish/record-change.js";
import { CVE_PRODUCTS, CVE_SCORES, CVES, CWE, DOCUMENTS, FACTS } from "./datasets.js";
import { type DerivedCve, deriveDirtyCve, documentText, hasFacts } from "./derive.js";
import { HISTORY_BUILDER } from "./history-builder.js";
import { readFacts } from "./read.js";
import { cveRow, productRows, scoreRows } from "./rows.js";
import { readSnapshots } from "./snapshots.js";

/** Marks a CVE to be built again when a record filed under its id changes, whether or not that could be read. */
function markCveDirty({ id }: RecordChange<unknown>, build: BuildContext): void {
  if (isCveId(id)) build.markDirty("cve", id);
}

/** Links bytes that could not be read to every CVE id in them, so that those answers can report a doubt. */
export function linkCvesInText({ versions, address }: RecordChange<string>, build: BuildContext): void {
  for (const cve of versions.flatMap(cveIdsIn)) build.markDirty("cve", cve, address);
}

const MAX_PRODUCT_KEY_LENGTH = 300;
const FILED_UNDER_CVE = { cveRecord: markCveDirty, cveAnalysis: markCveDirty, knownExploited: markCveDirty };

function linkProducts(id: string, keys: string[], build: BuildContext): void {
  for (const key of keys) if (key.length <= MAX_PRODUCT_KEY_LENGTH) build.markDirty("product", key, id);
}

const links: Builder = {
  dataset: LINKS,
  records: {
    ...FILED_UNDER_CVE,
    cveRecord(change, build) {
      markCveDirty(change, build);
      for (const { affected, adpAffected, configurations } of change.versions)
        linkProducts(change.id, productKeysIn([...affected, ...adpAffected], configurations), build);
    },
    cveAnalysis(change, build) {
      markCveDirty(change, build);
      for (const { configurations } of change.versions)
        linkProducts(change.id, productKeysIn([], configurations), build);
    },
  },
  unreadable: FILED_UNDER_CVE,
};

const documents: Builder = {
  dataset: DOCUMENTS,
  keys: {
    cve(key, build) {
      const text = documentText(deriveDirtyCve(key, build));
      if (text === null) build.writer.pack(DOCUMENTS).delete(key.name);
      else build.writer.pack(DOCUMENTS).put(key.name, text);
    },
  },
};

/** Logs that a record now names a fix for a CVE that was known without one. */
function logFirstFix({ cve, facts }: DerivedCve, build: BuildContext): void {
  const { generation, pending } = build;
  if (!cve || !facts.fix || pending.rebuild || readSnapshots(generation, cve.id).length === 0) return;
  if (readFacts(generation, cve.id)?.fix) return;
  const detail = { versions: fixedVersionsOf(facts.packages) };
  build.logChange({ kind: "fix_stated", id: cve.id, severity: cve.severity, detail });
}

const facts: Builder = {
  dataset: FACTS,
  keys: {
    cve(key, build) {
      const derived = deriveDirtyCve(key, build);
      if (hasFacts(derived)) build.writer.pack(FACTS).put(key.name, JSON.stringify(derived.facts));
      else build.writer.pack(FACTS).delete(key.name);
      logFirstFix(derived, build);
    },
  },
};

const cves: Builder = {
  dataset: CVES,
  keys: {
    cve(key, build) {
      const { cve, evidence, facts } = deriveDirtyCve(key, build);
      // A CVE without a snapshot gets its first in this publish, unless it was only announced.
      const [first] = readSnapshots(build.generation, key.name);
      const firstSeenAt = first?.timestamp ?? (cve?.sources.length ? build.pending.moment.timestamp : null);
      build.writer.table(CVES).replace(key.name, cve ? [cveRow(cve, evidence, facts, firstSeenAt)] : [], true);
    },
  },
};

const scores: Builder = {
  dataset: CVE_SCORES,
  keys: {
    cve(key, build) {
      const { cve } = deriveDirtyCve(key, build);
      const rows = cve ? scoreRows(cve) : [];
      const mayHaveRows = rows.length === 0 && readSnapshots(build.generation, key.name).length > 0;
      build.writer.table(CVE_SCORES).replace(key.name, rows, mayHaveRows);
    },
  },
};

const products: Builder = {
  dataset: CVE_PRODUCTS,
  keys: {
    cve(key, build) {
      const { cve, evidence } = deriveDirtyCve(key, build);
      const rows = cve && cve.state !== "REJECTED" ? productRows(evidence) : [];
      const mayHaveRows = rows.length === 0 && readSnapshots(build.generation, key.name).length > 0;
      build.writer.table(CVE_PRODUCTS).replace(key.name, rows, mayHaveRows);
    },
  },
};

const weaknesses: Builder = {
  dataset: CWE,
  records: {
    weakness({ id, current, replacesRows }, { writer }) {
      writer.table(CWE).replace(id, current ? [{ ...current, id: cweId(current.id) }] : [], replacesRows);
    },
  },
};

export const CVE_BUILDERS = [links, documents, facts, cves, scores, products, HISTORY_BUILDER, weaknesses];
