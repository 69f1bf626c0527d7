const CVE_ID = /^CVE-\d{4}-\d{4,19}$/;
const TYPOGRAPHIC_DASHES = /[\u00ad\u2010-\u2015\u2212\ufe58\ufe63\uff0d]/g;

export function isCveId(value: string): boolean {
  return CVE_ID.test(value);
}

/** Normalises an id: trims it, puts it in upper case, and replaces typographic dashes, as pasted from a PDF. */
export function foldId(value: string): string {
  return value.trim().replace(TYPOGRAPHIC_DASHES, "-").toUpperCase();
}

export function cveId(value: unknown): string | null {
  if (typeof value !== "string") return null;
  if (isCveId(value)) return value;
  const id = foldId(value);
  return isCveId(id) ? id : null;
}

export function cveIdsIn(prose: string): string[] {
  return [...new Set(foldId(prose).match(/\bCVE-\d{4}-\d{4,19}\b/g))];
}

/** Spells an id as its publisher most likely does: in capitals, except for the random part of GHSA and CGA ids. */
export function usualSpelling(id: string): string {
  return foldId(id).replace(/^(GHSA|CGA)(-.*)/, (_, prefix: string, rest: string) => prefix + rest.toLowerCase());
}

/** Reads a CWE id. Returns null for anything else, including placeholders such as `NVD-CWE-noinfo`. */
export function cweId(value: unknown): string | null {
  const number = typeof value === "string" ? /^\s*CWE-0*(\d{1,6})\b/i.exec(value)?.[1] : undefined;
  return number === undefined ? null : `CWE-${number}`;
}

const PAGES: Record<string, string> = {
  cvelist: "https://www.cve.org/CVERecord?id=",
  nvd: "https://nvd.nist.gov/vuln/detail/",
  kev: "https://www.cisa.gov/known-exploited-vulnerabilities-catalog?field_cve=",
  forge: "https://github.com/advisories/",
  osv: "https://osv.dev/vulnerability/",
  redhat: "https://access.redhat.com/security/cve/",
};

/** Returns the URL of a record's page at its source. For a provider without a site, it is a path on this server. */
export function recordPage(source: string, id: string): string {
  return (PAGES[source] ?? "/advisory/") + encodeURIComponent(id.toWellFormed());
}

export const cvePage = (id: string): string => recordPage("cvelist", id);
