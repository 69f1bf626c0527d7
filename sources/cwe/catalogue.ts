import { SaxesParser } from "saxes";
import type { CweEntry } from "../../domain/claims/claims.js";
import { messageOf } from "../../domain/common/errors.js";
import { BadDownload } from "../errors.js";

export interface CweCatalogue {
  version: string | null;
  date: string | null;
  entries: CweEntry[];
}

/** Each kind of entry, and the child that holds its short definition. */
const KINDS = new Map<string, { kind: CweEntry["kind"]; definition: string }>([
  ["Weakness", { kind: "weakness", definition: "Description" }],
  ["Category", { kind: "category", definition: "Summary" }],
  ["View", { kind: "view", definition: "Objective" }],
]);
/** Entries are the root's grandchildren, as in `Weakness_Catalog/Weaknesses/Weakness`. */
const ENTRY_DEPTH = 3;

export function parseCatalogue(name: string, xml: string): CweCatalogue {
  const catalogue: CweCatalogue = { version: null, date: null, entries: [] };
  const parser = new SaxesParser({ xmlns: false, position: false });
  const path: string[] = [];
  parser.on("opentag", (tag) => {
    const { ID = "", Name = "", Status = null, Version = null, Date = null } = tag.attributes;
    path.push(tag.name);
    const kind = path.length === ENTRY_DEPTH ? KINDS.get(tag.name)?.kind : undefined;
    if (path.length === 1) Object.assign(catalogue, { version: Version, date: Date });
    if (kind) catalogue.entries.push({ id: `CWE-${ID}`, kind, name: Name, status: Status, description: "" });
  });
  parser.on("closetag", () => path.pop());
  parser.on("text", (text) => {
    const entry = catalogue.entries.at(-1);
    const definition = KINDS.get(path[ENTRY_DEPTH - 1] ?? "")?.definition;
    if (entry && definition !== undefined && path[ENTRY_DEPTH] === definition) entry.description += text;
  });
  try {
    parser.write(xml).close();
  } catch (error) {
    throw new BadDownload(`${name} is cut short or is not XML: ${messageOf(error)}`);
  }
  for (const entry of catalogue.entries) entry.description = entry.description.replace(/\s+/g, " ").trim();
  return catalogue;
}
