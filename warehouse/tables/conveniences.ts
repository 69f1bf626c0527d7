// Views and macros for analysts, over the stored tables.
import { literal } from "../sql/database.js";
import type { TableDataset } from "./definition.js";

export type Described = Pick<TableDataset, "name" | "about" | "columns">;

export const CONVENIENCES: (Described & { query: string })[] = [
  {
    name: "affected_ranges",
    about:
      "One interval of versions that a standing advisory gives for a package. Versions are text, and do not sort as text",
    query: "SELECT advisory_id, ecosystem, package, unnest(ranges, recursive := true) FROM advisory_packages",
    columns: {
      advisory_id: ["VARCHAR", "The advisory"],
      ecosystem: ["VARCHAR", "Without the release"],
      package: ["VARCHAR", "As the advisory spells it"],
      release: ["VARCHAR", "A distribution's release or stream"],
      range_type: ["VARCHAR", "ECOSYSTEM, SEMVER or GIT"],
      introduced: ["VARCHAR", "The first affected version; 0 is the start"],
      fixed: ["VARCHAR", "The first version that is not affected"],
      last_affected: ["VARCHAR", "The last affected version, where no fix is named"],
    },
  },
  {
    name: "aliases",
    about: "Each id that a standing advisory names, and its own",
    query: ["[id] self", "aliases alias", "upstream upstream", "related related"]
      .map((pair) => pair.split(" "))
      .map(
        ([ids = "", relation = ""]) =>
          `SELECT id AS advisory_id, unnest(${ids}) AS other_id, '${relation}' AS relation FROM advisories WHERE withdrawn_at IS NULL`,
      )
      .join(" UNION ALL "),
    columns: {
      advisory_id: ["VARCHAR", "The advisory"],
      other_id: ["VARCHAR", "A CVE or another id"],
      relation: ["VARCHAR", "self or alias for the same flaw; upstream or related for another"],
    },
  },
  {
    name: "quarantine",
    about: "The records whose newest version could not be read",
    query: `SELECT source, part, id, observed_at, note AS reason, hash FROM observations
      WHERE kind = 'quarantined' QUALIFY generation = max(generation) OVER (PARTITION BY source, id) AND hash IS NOT NULL`,
    columns: {
      source: ["VARCHAR", "The source's name"],
      part: ["VARCHAR", "The part that it came in"],
      id: ["VARCHAR", "Its id, or its place"],
      observed_at: ["TIMESTAMP", "When it was met"],
      reason: ["VARCHAR", "Why it could not be read"],
      hash: ["VARCHAR", "Of its stored bytes"],
    },
  },
];

export const AS_OF_MACRO = `CREATE MACRO cves_as_of(day) AS TABLE
  SELECT * EXCLUDE (changes, change_type, hash) FROM cve_audit WHERE observed_at::DATE <= day::DATE QUALIFY generation = max(generation) OVER (PARTITION BY cve_id)`;

export function commentStatements({ name, about, columns }: Described, kind: "VIEW" | "TABLE"): string[] {
  return [
    `COMMENT ON ${kind} ${name} IS ${literal(about)}`,
    ...Object.entries(columns).map(
      ([column, [, meaning]]) => `COMMENT ON COLUMN ${name}."${column}" IS ${literal(meaning)}`,
    ),
  ];
}
