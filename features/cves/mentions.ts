import { cveIdsIn } from "../../domain/claims/ids.js";
import { decodeText } from "../../domain/common/text.js";

/** Says which of some CVEs a web page names. */
export function checkMentions(url: string, page: Buffer, ids: string[]) {
  // A page that only repeats its own address, as a search does, names nothing.
  const named = cveIdsIn(decodeText(page).replaceAll(url, " "));
  const mentioned = ids.filter((id) => named.includes(id));
  const missing = ids.filter((id) => !named.includes(id));
  const note = "A mention is no proof of a fix, and many fixes name no CVE.";
  return { url, allMentioned: missing.length === 0, mentioned, missing, note };
}
