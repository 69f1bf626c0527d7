import { cveIdsIn } from "../../domain/claims/ids.js";
import { object, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { decodeText } from "../../domain/common/text.js";
import { issueOf } from "../../features/cves/stored/signals.js";
import { issueSearchDocument, searchKey } from "../../features/search/documents.js";
import { readExploitEntry } from "../../sources/exploits/record.js";
import type { Generation } from "../generations/generation.js";
import { addressKey, readRecord } from "../ledger/records.js";
import { ISSUE_INDEX } from "../packs.js";
import { EXPLOITS, TRACKER_ISSUES } from "../tables/signals.js";
import type { RecordChange, ShardBuilder } from "./shard-builder.js";

/** Every version that may have named a CVE, the one that stands last. */
function versionsOf({ replaced, replayed = [], current }: RecordChange): string[] {
  return [...replayed, replaced, current].filter(isPresent);
}

export function deriveExploit(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  const entries = versionsOf(change).map((hash) => readExploitEntry(readRecord(generation, hash)));
  for (const cve of entries.flatMap(({ cves }) => cves)) into.touch("cve", cve, addressKey(change));
  const { cves = [], exploits = [] } = (change.current !== null && entries.at(-1)) || {};
  const rows = cves.flatMap((cve) =>
    exploits.map(({ index, name, url, date, provesExploit }) => ({
      entry_id: change.id,
      cve_id: cve,
      source: index,
      name,
      url,
      dated: date,
      proves_exploit: provesExploit,
    })),
  );
  into.output.table(EXPLOITS).replace(change.id, rows, change.replaced !== null);
}

export function deriveIssue(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  const { id, current, replaced, replayed } = change;
  for (const cve of versionsOf(change).flatMap((hash) => issueOf(generation, hash).cves))
    into.touch("cve", cve, addressKey(change));
  // Issues are never removed.
  if (current === null) return;
  const issue = issueOf(generation, current);
  const { number, isPull, title, state, layout, url, cves, attributes, packages } = issue;
  into.output.pack(ISSUE_INDEX).put(id, JSON.stringify(issue));
  const row = {
    number,
    is_pull: isPull,
    title,
    state,
    layout,
    url,
    created_at: issue.createdAt,
    closed_at: issue.closedAt,
    cves,
    attributes,
    packages,
  };
  into.output.table(TRACKER_ISSUES).replace(id, [row], false);
  if (isPull) return;
  into.output
    .search()
    .add(searchKey("issue", id), issueSearchDocument(issue, text(object(readRecord(generation, current)).body) ?? ""));
  const before = replaced === null ? null : issueOf(generation, replaced).state;
  if (!replayed && state !== before && state !== "unknown")
    into.changes.push({
      kind: state === "open" ? "issue_opened" : "issue_closed",
      id,
      severity: null,
      detail: { cves, packages },
    });
}

export function quarantinedText(generation: Generation, hash: string): string {
  return decodeText(Buffer.from(text(object(readRecord(generation, hash)).base64) ?? "", "base64"));
}

/** Guesses from a quarantined record's text which CVEs it is about, so that those answers can say that something is missing. */
export function linkUnreadable(change: RecordChange, generation: Generation, into: ShardBuilder): void {
  for (const cve of versionsOf(change).flatMap((hash) => cveIdsIn(quarantinedText(generation, hash))))
    into.touch("cve", cve, addressKey(change));
}
