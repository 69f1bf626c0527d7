// Recognises what people paste into a search box or a list: an id, a link, a purl, a CPE or a package with its version.
import { cveId, cweId, foldId, usualSpelling } from "../claims/ids.js";

export type Pasted =
  | { kind: "cve" | "cwe" | "advisory"; id: string }
  | { kind: "purl" | "cpe" | "link" | "words"; text: string }
  | { kind: "package"; name: string; version: string };

const QUOTES_AND_PUNCTUATION = /^[\s"'`“”‘’<([]+|[\s"'`“”‘’>)\],;.:!?]+$/g;
const LOOSE_CVE = /^(?:CVE[\s_:#-]*)?((?:19|20)\d\d)[\s_-]+(\d{4,19})$/;
const LOOSE_GHSA = /^GHSA[\s_-]+(\w{4})[\s_-]+(\w{4})[\s_-]+(\w{4})$/;
const RANDOM_ID = /^(CGA|MINI|ECHO)(-\w{4}){3}$/;
const LOOSE_CWE = /^CWE[\s_:-]*(\d{1,6})$/;
/** A prefix and then numbers, as in PYSEC-2021-19, RHSA-2024:1234, DEBIAN-CVE-2024-3094 and DSA-5020-1. */
const ADVISORY_ID = /^[A-Z][A-Z\d]*(-[A-Z][A-Z\d]*)*-(\d{4,}([:-][A-Z\d]+)*|\d{2,3}([:-][A-Z\d]+)+)$/;
const WEB_ADDRESS = /^(https?:\/\/|www\.)\S+$/i;
/** A link without its scheme looks like the path of a Go module, so it counts as one only if it holds an id. */
const HOST_AND_PATH = /^[\w-]+(\.[\w-]+)+\/\S+$/;
const WITH_VERSION = [
  /^(\S+?)\s*(?:@|===?)\s*(v?\d\S*)$/i,
  // Maven writes group:artifact:version, or with the packaging before the version.
  /^([\w.-]+:[\w.-]+)(?::(?:jar|war|pom|aar))?:(\d[^\s:]*)(?::\w+)?$/,
  /^([\w.-]+?)-(\d[\w.-]*)\.jar$/i,
  // After a space it takes a dot to make a version, so that "windows 10" stays two words.
  /^(\S+)\s+(v?(?:\d+:)?\d+\.\d\S*)$/i,
];

function idIn(text: string): Pasted | null {
  const folded = foldId(text);
  const cve = LOOSE_CVE.test(folded) ? cveId(folded.replace(LOOSE_CVE, "CVE-$1-$2")) : null;
  if (cve !== null) return { kind: "cve", id: cve };
  const cwe = LOOSE_CWE.test(folded) ? cweId(folded.replace(LOOSE_CWE, "CWE-$1")) : null;
  if (cwe !== null) return { kind: "cwe", id: cwe };
  if (LOOSE_GHSA.test(folded))
    return { kind: "advisory", id: usualSpelling(folded.replace(LOOSE_GHSA, "GHSA-$1-$2-$3")) };
  if (RANDOM_ID.test(folded)) return { kind: "advisory", id: usualSpelling(folded) };
  return ADVISORY_ID.test(folded) && !folded.startsWith("CVE-") ? { kind: "advisory", id: folded } : null;
}

/** Returns the id in a link's path or query. The last one counts, since the earlier parts name a site or a project. */
function idInLink(link: string): Pasted | null {
  const parts = link.replace(/%3A/gi, ":").split(/[/?&=#]/);
  const named = parts
    .map((part) => part.replace(/\.(html?|json|ya?ml|md)$/i, ""))
    .filter((part) => /^[a-z]/i.test(part));
  const ids = named.flatMap((part) => idIn(part) ?? []);
  return ids.findLast(({ kind }) => kind === "cve") ?? ids.at(-1) ?? null;
}

export function readPasted(written: string): Pasted {
  const text = written.normalize("NFKC").replace(QUOTES_AND_PUNCTUATION, "");
  if (/^pkg:/i.test(text)) return { kind: "purl", text };
  if (/^cpe:/i.test(text)) return { kind: "cpe", text };
  if (WEB_ADDRESS.test(text)) return idInLink(text) ?? { kind: "link", text };
  const id = idIn(text) ?? (HOST_AND_PATH.test(text) && !text.includes("@") ? idInLink(text) : null);
  if (id) return id;
  const [, name, version] = WITH_VERSION.map((pattern) => pattern.exec(text)).find(Boolean) ?? [];
  return name && version ? { kind: "package", name, version } : { kind: "words", text: written.trim() };
}
