// Takes a snapshot of a CVE whenever its tracked content changes. The snapshot goes into the permanent table
// `cve_audit`, and into the `history` pack, which holds the same by CVE.
import { groupBy } from "../../../domain/common/lists.js";
import type { Evidence } from "../../../domain/cve/evidence.js";
import {
  nextSnapshot,
  type ObservationTime,
  trackedContent,
  type TrackedContent,
  VANISHED,
} from "../../../domain/cve/history.js";
import { reconcile, type ReconciledCve } from "../../../domain/cve/reconcile.js";
import { cveChanges } from "../../../domain/ingest/changes.js";
import type { Shard } from "../../../domain/ingest/shards.js";
import { monthOfTable } from "../../../warehouse/datasets/dataset.js";
import { parseAddress } from "../../../warehouse/ledger/address.js";
import type { BuildContext, Builder, DirtyKey } from "../../../warehouse/publish/builder.js";
import { inShard } from "../../../warehouse/publish/replay.js";
import type { PendingGeneration } from "../../../warehouse/publish/work.js";
import { tableQuery } from "../../../warehouse/sql/views.js";
import { AUDIT, HISTORY } from "./datasets.js";
import { deriveDirtyCve } from "./derive.js";
import { gatherEvidence, type StoredEvidence } from "./evidence.js";
import { auditRow, readSnapshots, SNAPSHOT_OF_AUDIT_ROW } from "./snapshots.js";

function contentOf(cve: ReconciledCve | null, evidence: Evidence): TrackedContent {
  return cve ? trackedContent(cve, evidence) : VANISHED;
}

/** Whether all that this generation adds to a CVE comes from sources, or parts of one, that the store did not have. */
function comesFromAddedParts({ versions }: StoredEvidence, { moment, addedParts = [] }: PendingGeneration): boolean {
  const added = [...versions].filter(([, { generation }]) => generation === moment.generation);
  const parts = added.map(([address, { part }]) => `${parseAddress(address).source}/${part}`);
  return parts.length > 0 && parts.every((part) => addedParts.includes(part));
}

function takeSnapshot(key: DirtyKey, build: BuildContext): void {
  const { generation, writer, pending } = build;
  const { name: id, links } = key;
  const { cve, evidence } = deriveDirtyCve(key, build);
  const history = readSnapshots(generation, id);
  const previous = history.at(-1);
  // An id that was only announced has no content to keep yet.
  if (!previous && (!cve || cve.sources.length === 0)) return;

  const contentAt = (time: ObservationTime): TrackedContent => {
    const then = gatherEvidence(generation, id, { links, generation: time.generation });
    return contentOf(reconcile(then), then);
  };
  const snapshot = nextSnapshot(contentOf(cve, evidence), previous, contentAt, pending.moment);
  if (!snapshot) return;
  writer.table(monthOfTable(AUDIT, pending.moment.timestamp)).add(auditRow(id, snapshot));
  writer.pack(HISTORY).put(id, JSON.stringify([...history, snapshot]));
  build.countSnapshot();

  // New rules or a new source change many CVEs at once, which is news only where it changes something that matters.
  const isQuiet = pending.rebuild || comesFromAddedParts(evidence, pending);
  for (const change of cveChanges(id, previous, snapshot, isQuiet)) build.logChange(change);
}

/** Restores the `history` pack from the audit table during a rebuild, and marks each of its CVEs to be built again. */
async function restoreFromAudit(shard: Shard, build: BuildContext): Promise<void> {
  const { generation, writer } = build;
  const audit = tableQuery(AUDIT, generation.files(AUDIT).flat(), generation.pathOf);
  const rows = await writer.query<{ id: string; json: string }>(
    `SELECT cve_id AS id, ${SNAPSHOT_OF_AUDIT_ROW} AS json FROM (${audit})
     WHERE ${inShard("cve_id", shard)} ORDER BY cve_id, generation`,
  );
  for (const [id, snapshots] of groupBy(rows, (row) => row.id)) {
    writer.pack(HISTORY).put(id, JSON.stringify(snapshots.map(({ json }): unknown => JSON.parse(json))));
    build.markDirty("cve", id);
  }
}

export const HISTORY_BUILDER: Builder = { dataset: HISTORY, keys: { cve: takeSnapshot }, replay: restoreFromAudit };
