import { decodeText, nonEmptyLines, shorten } from "../../domain/common/text.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload, rejectEmptyOrHtml } from "../errors.js";

export interface Modification {
  at: string;
  id: string;
}

/** Parses the rows of a `modified_id.csv` from `since` on. The file is newest first, and so is the result. */
export function modifiedSince(name: string, bytes: Buffer, since: string): Modification[] {
  rejectEmptyOrHtml(name, bytes);
  const rows: Modification[] = [];
  for (const line of nonEmptyLines(decodeText(bytes))) {
    const comma = line.indexOf(",");
    const at = instant(line.slice(0, comma));
    const id = line.slice(comma + 1);
    if (comma < 0 || at === null || id === "") {
      throw new BadDownload(`${name} has a line that is not "time,id": ${JSON.stringify(shorten(line, 80))}`);
    }
    if (at < since) break;
    rows.push({ at, id });
  }
  return rows;
}
