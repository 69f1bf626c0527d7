// Gathers the records that name a CVE without describing it: exploits and tracker issues.
import { LRUCache } from "lru-cache";
import { type Exploit, indexOfExploit } from "../../../domain/claims/exploits.js";
import type { TrackerIssue } from "../../../domain/nixpkgs/issues.js";
import { sourcesClaiming } from "../../../sources/registry.js";
import type { Source } from "../../../sources/source.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { parseAddress } from "../../../warehouse/ledger/address.js";
import { readClaim } from "../../../warehouse/ledger/claims.js";
import { readVersion } from "../../../warehouse/ledger/records.js";

export interface Signals {
  exploits: Exploit[];
  /** The issues, newest first. Pull requests are left out. */
  issues: TrackerIssue[];
  newestIssueHash?: string;
  /** The records' hashes, by exploit index or by source. */
  hashes: Map<string, string[]>;
  /** The exploit indexes and sources where a record that names the CVE is in quarantine. */
  unreadable: string[];
}

// A "vulnerability roundup" issue names dozens of CVEs, and would otherwise be parsed once for each of them.
const parsedIssues = new LRUCache<string, TrackerIssue>({ max: 5000 });

function readIssueClaim(generation: Generation, source: Source, hash: string): TrackerIssue {
  const key = `${hash} ${source.parserVersion}`;
  const issue = parsedIssues.get(key) ?? readClaim(generation, { source, kind: "issue", hash });
  parsedIssues.set(key, issue);
  return issue;
}

const SIGNAL_SOURCES = new Map(
  [...sourcesClaiming("exploits"), ...sourcesClaiming("issue")].map((source) => [source.name, source]),
);

export function gatherSignals(generation: Generation, cve: string, links = readLinks(generation, "cve", cve)): Signals {
  const signals: Signals = { exploits: [], issues: [], hashes: new Map(), unreadable: [] };
  const issueHashes = new Map<TrackerIssue | undefined, string>();
  for (const link of links) {
    const { source: name, kind, id } = parseAddress(link);
    const source = SIGNAL_SOURCES.get(name);
    const hash = source && readVersion(generation, link)?.hash;
    if (!source || hash === undefined) continue;
    const origin = indexOfExploit(id) ?? name;
    if (kind === "quarantined") {
      signals.unreadable.push(origin);
      continue;
    }
    // Links are never removed, so a linked record may no longer name the CVE.
    if (source.claims?.issue) {
      const issue = readIssueClaim(generation, source, hash);
      if (issue.isPull || !issue.cves.includes(cve)) continue;
      signals.issues.push(issue);
      issueHashes.set(issue, hash);
    } else {
      const entry = readClaim(generation, { source, kind: "exploits", hash });
      if (!entry.cves.includes(cve)) continue;
      for (const exploit of entry.exploits) signals.exploits.push(exploit);
    }
    signals.hashes.set(origin, [...(signals.hashes.get(origin) ?? []), hash]);
  }
  signals.issues.sort((a, b) => b.number - a.number);
  signals.newestIssueHash = issueHashes.get(signals.issues[0]);
  return signals;
}
