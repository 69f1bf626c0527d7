// Chooses what the search index holds of each kind of record.
import { advisorySeverity, cvesAmong, cvesNamedBy, reportsMalware } from "../../domain/claims/advisory.js";
import type { Advisory } from "../../domain/claims/claims.js";
import type { Exploit } from "../../domain/claims/exploits.js";
import { cveId } from "../../domain/claims/ids.js";
import { GITHUB } from "../../domain/claims/providers.js";
import type { AffectedPackage } from "../../domain/cve/affected.js";
import type { Evidence } from "../../domain/cve/evidence.js";
import type { ReconciledCve } from "../../domain/cve/reconcile.js";
import { splitEcosystem } from "../../domain/matching/ecosystems/ecosystems.js";
import type { TrackerIssue } from "../../domain/nixpkgs/issues.js";
import { facetTerm, pathWords } from "../../domain/search/words.js";
import type { SearchDocument } from "../../warehouse/search/writer.js";
import { KINDS } from "./kinds.js";

export type DocumentKind = "cve" | "advisory" | "issue";

/** Returns the key of a document: the first letter of its kind, and then its id. */
export const searchKey = (kind: DocumentKind, id: string): string => `${kind[0] ?? ""}${id}`;

const MAX_NAMES = 100;
const FIRST_CVE_YEAR = 1999;
const NUMBERS_A_YEAR = 2 ** 24;

/** Returns the group of the documents about exactly one CVE: its year and number, packed into 32 bits if they fit. */
function groupOf([id, ...others]: readonly string[]): number | undefined {
  if (id === undefined || others.length > 0) return undefined;
  const [, year = 0, number = 0] = id.split("-").map(Number);
  const group = (year - FIRST_CVE_YEAR + 1) * NUMBERS_A_YEAR + number;
  return year >= FIRST_CVE_YEAR && number < NUMBERS_A_YEAR && group < 2 ** 32 ? group : undefined;
}

/** Returns the CVEs that an advisory is another name for, or else those that it names. */
export function cvesOfAdvisory(advisory: Advisory): string[] {
  const aliased = cvesAmong([advisory.id, ...advisory.aliases]);
  return aliased.length > 0 ? aliased : cvesNamedBy(advisory);
}

/** Returns a CVE's weight in the ranking, whatever the query. Signs of exploitation raise it. */
function cvePrior({ state }: ReconciledCve, inKev: boolean, exploitCount: number): number {
  if (state === "REJECTED") return 50;
  return 120 + (inKev ? 40 : 0) + Math.round(20 * Math.log2(1 + exploitCount));
}

export function cveSearchDocument(
  cve: ReconciledCve,
  { cvelist, nvd, kev }: Evidence,
  packages: readonly AffectedPackage[],
  exploits: readonly Exploit[],
): SearchDocument {
  // Without a record of its own, a CVE is described by advisories, and those are indexed themselves.
  const hasRecord = (cvelist ?? nvd) !== null;
  const links = new Set([...(cvelist?.references ?? []), ...(nvd?.references ?? [])].map(({ url }) => url));
  // An ecosystem with a colon is one release of a distribution, such as Debian:12.
  const named = packages.filter(({ ecosystem }) => ecosystem === null || !ecosystem.includes(":")).slice(0, MAX_NAMES);
  return {
    flags: KINDS.cve + (cvelist ? KINDS.cvelist : 0) + (nvd ? KINDS.nvd : 0) + (kev ? KINDS.inKev : 0),
    group: groupOf([cve.id]),
    severity: cve.severity,
    prior: cvePrior(cve, Boolean(kev), exploits.length),
    date: cve.publishedAt,
    otherDate: nvd?.publishedAt,
    ids: [cve.id, ...(hasRecord ? cve.aliases.filter((alias) => cveId(alias) === null) : [])],
    titles: [cvelist?.title, kev?.vulnerabilityName],
    names: [
      ...(hasRecord ? named.map(({ vendor = "", name }) => `${vendor} ${name}`) : []),
      ...(kev ? [`${kev.vendorProject} ${kev.product}`] : []),
    ],
    descriptions: [
      cvelist?.description,
      nvd?.description?.trim() === cvelist?.description?.trim() ? null : nvd?.description,
    ],
    hints: [
      ...[...links].map(pathWords),
      ...exploits.map(({ index, name }) => pathWords(index === "poc" ? name.replace(/.*\//, "") : name)),
      kev?.shortDescription,
    ].join(" "),
  };
}

/** Whether an advisory is a distribution's notice, as opposed to one from the project or its ecosystem. */
export function isNotice({ affected }: Advisory): boolean {
  return affected.some(({ ecosystem }) => splitEcosystem(ecosystem).ecosystem.filedUnder !== undefined);
}

export function advisorySearchDocument(advisory: Advisory): SearchDocument {
  const notice = isNotice(advisory);
  const ecosystems = new Set(
    advisory.affected.flatMap(({ ecosystem }) => [ecosystem, splitEcosystem(ecosystem).ecosystem.name]),
  );
  return {
    flags: (advisory.provider === GITHUB ? KINDS.forge : KINDS.osv) + (notice ? KINDS.notice : 0),
    // A report of malware keeps its own row, so that its warning is seen.
    group: reportsMalware(advisory) ? undefined : groupOf(cvesOfAdvisory(advisory)),
    severity: advisorySeverity(advisory),
    prior: notice ? 70 : 100,
    date: advisory.publishedAt ?? advisory.updatedAt,
    ids: [...new Set([advisory.id, ...advisory.aliases, ...cvesNamedBy(advisory)])],
    facets: [...ecosystems].map((ecosystem) => facetTerm("ecosystem", ecosystem)),
    titles: [advisory.title],
    names: advisory.affected.map(({ name }) => name),
    descriptions: [advisory.description],
    hints: "",
  };
}

export function issueSearchDocument(issue: TrackerIssue, body: string): SearchDocument {
  return {
    flags: KINDS.tracker,
    group: groupOf(issue.cves),
    onlyListedIds: true,
    severity: "unknown",
    prior: 60,
    date: issue.createdAt,
    ids: [String(issue.number), ...issue.cves],
    facets: [facetTerm("state", issue.state)],
    titles: [issue.title],
    names: issue.packages,
    descriptions: [body.replace(/https?:\/\/[^\s)]+/g, " ")],
    hints: "",
  };
}
