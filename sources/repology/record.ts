import { objects, text } from "../../domain/common/json.js";
import { compareText } from "../../domain/common/lists.js";

export interface RepologyRow {
  repo: string;
  version: string;
  origversion: string | null;
  status: string | null;
}

/** Reduces a project's packages, of which there can be hundreds, to one sorted row for each repository and version. */
export function readRepologyRows(name: string, reply: unknown): RepologyRow[] {
  if (!Array.isArray(reply)) throw new Error(`${name} is not a list of packages`);
  const rows = objects(reply).flatMap(({ repo, version, origversion, status }) =>
    typeof repo === "string" && typeof version === "string"
      ? [{ repo, version, origversion: text(origversion), status: text(status) }]
      : [],
  );
  return [...new Map(rows.map((row) => [`${row.repo} ${row.version}`, row]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, row]) => row);
}
