import { cveIdsIn } from "../../domain/claims/ids.js";
import { decodeText } from "../../domain/common/text.js";

/** Says which of some CVEs a web page names. */
export function checkMentions(url: string, page: Buffer, ids: string[]) {
  // An id in the page's own URL does not count, because a page of search results repeats that URL.
  const named = cveIdsIn(decodeText(page).replaceAll(url, " "));
  const mentioned = ids.filter((id) => named.includes(id));
  const missing = ids.filter((id) => !named.includes(id));
  const note = "A mention is no proof of a fix, and many fixes name no CVE.";
  return { url, allMentioned: missing.length === 0, mentioned, missing, note };
}
