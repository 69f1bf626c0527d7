// What an advisory says about one package: all that matching needs, without the record.
import { advisorySeverity, cvesAmong } from "../advisory.js";
import type { Advisory, AffectedEntry } from "../claims.js";
import { bestScore } from "../cvss.js";
import type { Severity } from "../severity.js";
import { type Ecosystem, packageKey, splitEcosystem } from "./ecosystems.js";

export interface PackageAdvisory {
  id: string;
  /** The package as this record spells it. */
  name: string;
  title: string | null;
  severity: Severity;
  cvssScore: number | null;
  published: string | null;
  modified: string | null;
  withdrawn: string | null;
  aliases: string[];
  /** The CVEs that it is, or as a notice takes in. */
  cves: string[];
  malicious: boolean;
  entries: PackageEntry[];
}

export interface PackageEntry {
  /** Null where it holds for the whole ecosystem. */
  stream: string | null;
  ranges: AffectedEntry["ranges"];
  /** One a line. A distribution lists hundreds, and one string is much quicker to load than as many. */
  versions: string;
}

function cvesOf(advisory: Advisory, ecosystem: Ecosystem): string[] {
  const own = cvesAmong([advisory.id, ...advisory.aliases, ...advisory.upstream]);
  // Older notices have their CVEs in `related`. Anywhere else, that field names other flaws.
  return own.length === 0 && ecosystem.filedUnder ? cvesAmong(advisory.related) : own;
}

/** By package key. */
export function byPackage(advisory: Advisory): Map<string, PackageAdvisory> {
  const packages = new Map<string, PackageAdvisory>();
  const [severity, cvssScore] = [advisorySeverity(advisory), bestScore(advisory.scores)?.score ?? null];
  const malicious =
    [advisory.id, ...advisory.aliases].some((id) => id.startsWith("MAL-")) ||
    (advisory.source === "forge" && /^Malicious (package|code) in /i.test(advisory.title ?? ""));
  let cves: string[] | undefined;
  for (const { ecosystem: written, name, ranges, versions } of advisory.affected) {
    const { ecosystem, stream } = splitEcosystem(written);
    const key = packageKey(ecosystem, name);
    const { id, title, publishedAt: published, updatedAt: modified, withdrawnAt: withdrawn, aliases } = advisory;
    cves ??= cvesOf(advisory, ecosystem);
    const about = packages.get(key) ?? {
      id,
      name,
      title,
      severity,
      cvssScore,
      published,
      modified,
      withdrawn,
      aliases,
      cves,
      malicious,
      entries: [],
    };
    about.entries.push({ stream, ranges, versions: versions.join("\n") });
    packages.set(key, about);
  }
  return packages;
}
