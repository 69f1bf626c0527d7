// The records that name a CVE without describing it: exploits and tracker issues.
import { LRUCache } from "lru-cache";
import { type Exploit, indexOfExploit } from "../../../domain/claims/exploits.js";
import type { TrackerIssue } from "../../../domain/nixpkgs/issues.js";
import { readExploitEntry } from "../../../sources/exploits/record.js";
import { readIssue } from "../../../sources/tracker/record.js";
import { readLinks } from "../../../warehouse/datasets/links.js";
import type { Generation } from "../../../warehouse/generations/generation.js";
import { parseAddress, readRecord, readVersion } from "../../../warehouse/ledger/records.js";

export interface Signals {
  exploits: Exploit[];
  /** Newest first. Pull requests are left out. */
  issues: TrackerIssue[];
  /** The records' hashes, by exploit index or `tracker`. */
  hashes: Map<string, string[]>;
  unreadable: string[];
}

// A roundup names dozens of CVEs, and would be parsed for each.
const parsedIssues = new LRUCache<string, TrackerIssue>({ max: 5000 });

export function issueOf(generation: Generation, hash: string): TrackerIssue {
  const issue = parsedIssues.get(hash) ?? readIssue(readRecord(generation, hash));
  parsedIssues.set(hash, issue);
  return issue;
}

export function gatherSignals(generation: Generation, cve: string, links = readLinks(generation, "cve", cve)): Signals {
  const signals: Signals = { exploits: [], issues: [], hashes: new Map(), unreadable: [] };
  for (const link of links) {
    const { source, kind, id } = parseAddress(link);
    const hash = source === "osv" ? undefined : readVersion(generation, link)?.hash;
    if (hash === undefined) continue;
    const origin = indexOfExploit(id) ?? source;
    if (kind === "quarantined") {
      signals.unreadable.push(origin);
      continue;
    }
    if (source === "tracker") {
      const issue = issueOf(generation, hash);
      if (issue.isPull || !issue.cves.includes(cve)) continue;
      signals.issues.push(issue);
    } else {
      const entry = readExploitEntry(readRecord(generation, hash));
      if (!entry.cves.includes(cve)) continue;
      for (const exploit of entry.exploits) signals.exploits.push(exploit);
    }
    signals.hashes.set(origin, [...(signals.hashes.get(origin) ?? []), hash]);
  }
  signals.issues.sort((a, b) => b.number - a.number);
  return signals;
}
