import { SECOND } from "../../domain/common/time.js";
import { Unreachable } from "../errors.js";
import { parseJsonFile } from "../formats/json.js";
import type { Paced } from "../http/paced.js";
import { readRepologyRows, type RepologyRow } from "../repology/record.js";

/** The time between look-ups. Each is a redirect and its target, so this makes one request a second. */
export const REPOLOGY_GAP = 2 * SECOND;

/** Fetches an attribute's versions in every repository. Returns null when Repology has no single project for it. */
export async function repologyRows(paced: Paced, base: string, attribute: string): Promise<RepologyRow[] | null> {
  const query = "repo=nix_unstable&name_type=srcname&target_page=api_v1_project&noautoresolve=on";
  const { status, body } = await paced.get(`${base}/tools/project-by?${query}&name=${encodeURIComponent(attribute)}`);
  if (status === 404 || status === 300) return null;
  const reply = status === 200 ? parseJsonFile("Repology's answer", body) : null;
  if (!Array.isArray(reply)) throw new Unreachable(`Repology answered HTTP ${status} without a list of packages`);
  return readRepologyRows(attribute, reply);
}
