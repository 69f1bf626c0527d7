import { object, text } from "../../domain/common/json.js";
import { instant } from "../../domain/common/time.js";
import { BadDownload } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";

export const FILE = "known_exploited_vulnerabilities.json";

export interface Catalogue {
  releasedAt: string | null;
  version: string | null;
  entries: unknown[];
}

/** Parses the catalogue. Throws unless it is whole. */
export function parseCatalogue(bytes: Buffer): Catalogue {
  const { vulnerabilities, count, dateReleased, catalogVersion } = object(parseJsonFile(FILE, bytes));
  if (!Array.isArray(vulnerabilities)) throw new BadDownload(`${FILE} has no "vulnerabilities" list`);
  if (typeof count === "number" && count !== vulnerabilities.length) {
    throw new BadDownload(`${FILE} states a count of ${count} but holds ${vulnerabilities.length} entries`);
  }
  return { releasedAt: instant(dateReleased), version: text(catalogVersion), entries: vulnerabilities };
}
