// What an advisory says about one package. This is all that matching needs, so the whole record need not be loaded.
import { advisorySeverity, cvesAmong, reportsMalware } from "../claims/advisory.js";
import type { Advisory, AffectedEntry } from "../claims/claims.js";
import { bestScore } from "../claims/cvss.js";
import { advisoryKey } from "../claims/providers.js";
import type { Severity } from "../claims/severity.js";
import { type Ecosystem, packageKey, splitEcosystem } from "./ecosystems/ecosystems.js";
import { isListCovered } from "./ranges/covered-lists.js";

export interface PackageAdvisory {
  id: string;
  /** The advisory's `advisoryKey`. It is left out where it equals the id. */
  key?: string;
  /** The package as this record spells it. */
  name: string;
  title: string | null;
  severity: Severity;
  cvssScore: number | null;
  published: string | null;
  modified: string | null;
  withdrawn: string | null;
  aliases: string[];
  /**
   * The CVEs that the advisory describes. A notice, which is a distribution's announcement of an update, may cover
   * many.
   */
  cves: string[];
  malicious: boolean;
  entries: PackageEntry[];
}

/** Returns the key that identifies an advisory among all others, which its id alone may not do. */
export const uniqueKey = ({ id, key }: PackageAdvisory): string => key ?? id;

/** One of an advisory's statements about a package: its ranges and listed versions in one stream. */
export interface PackageEntry extends Pick<
  AffectedEntry,
  "ranges" | "rating" | "arch" | "modules" | "cves" | "malformed" | "fixState" | "justification"
> {
  /** The stream that the entry is about, such as `12` in `Debian:12`, or null for the whole ecosystem. */
  stream: string | null;
  /** The listed versions, one a line. A distribution's list is left out where its range covers it. */
  versions: string;
}

export const mayAffect = ({ fixState }: PackageEntry): boolean => fixState !== "not_affected";

/** Returns the CVEs that a record is about, as they count for a package of this ecosystem. */
function cvesOf(advisory: Advisory, ecosystem: Ecosystem): string[] {
  const sameFlaw = [advisory.id, ...advisory.aliases, ...advisory.upstream];
  if (!ecosystem.filedUnder) return cvesAmong(sameFlaw);
  // A distribution's notice may name only its own record of each CVE, such as UBUNTU-CVE-2025-9230.
  const cvesIn = (ids: string[]): string[] => cvesAmong(ids.map((id) => id.replace(/^[A-Z]+-(?=CVE-)/, "")));
  const own = cvesIn(sameFlaw);
  // Older notices have their CVEs in `related`. Anywhere else, that field names other flaws.
  return own.length > 0 ? own : cvesIn(advisory.related);
}

/** Splits an advisory into what it says about each package, by package key. */
export function byPackage(advisory: Advisory): Map<string, PackageAdvisory> {
  const packages = new Map<string, PackageAdvisory>();
  const severity = advisorySeverity(advisory);
  const cvssScore = bestScore(advisory.scores)?.score ?? null;
  const malicious = reportsMalware(advisory);
  const key = advisoryKey(advisory);
  const { id, title, publishedAt: published, updatedAt: modified, withdrawnAt: withdrawn, aliases } = advisory;
  let cves: string[] | undefined;
  for (const entry of advisory.affected) {
    const { name, ranges, versions, arch, modules, malformed, fixState, justification } = entry;
    const { ecosystem, stream } = splitEcosystem(entry.ecosystem);
    const keyOfPackage = packageKey(ecosystem, name);
    cves ??= cvesOf(advisory, ecosystem);
    const about = packages.get(keyOfPackage) ?? {
      id,
      key: key === id ? undefined : key,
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
    const rating = ecosystem.filedUnder ? entry.rating : undefined;
    about.entries.push({
      stream,
      ranges,
      versions: ecosystem.filedUnder && isListCovered(entry, ecosystem.scheme) ? "" : versions.join("\n"),
      rating,
      arch,
      modules,
      cves: entry.cves,
      malformed,
      fixState,
      justification,
    });
    packages.set(keyOfPackage, about);
  }
  return packages;
}
