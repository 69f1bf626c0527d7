// The datasets that hold advisories. The rows of both tables are owned by their advisory's key, not by its id alone.
import { definePack, defineTable, HIDDEN_OWNER } from "../../../warehouse/datasets/dataset.js";
import type { SqlView } from "../../../warehouse/datasets/schema.js";
import { LEDGER } from "../../../warehouse/ledger/datasets.js";

/** For each package, what every advisory says about it. */
export const PACKAGES = definePack({
  name: "packages",
  version: 3,
  inputs: LEDGER,
  confidential: "same_keys",
  dictionary:
    '"ECOSYSTEM","last_affected","critical","high",[{"id":"GHSA-","name":"","title":"","severity":"medium","cvssScore":null,"published":"2",' +
    '"modified":"2","withdrawn":null,"aliases":["CVE-2"],"cves":["CVE-2"],"malicious":false,"entries":[{"stream":null,"ranges":' +
    '[{"type":"SEMVER","events":[["introduced","0"],["fixed",""]]}],"versions":""}]}]',
});

export const ADVISORIES = defineTable({
  name: "advisories",
  version: 2,
  inputs: LEDGER,
  confidential: "own_keys",
  about: "One row for each advisory, withdrawn ones too",
  owner: HIDDEN_OWNER,
  columns: {
    id: ["VARCHAR", "The advisory"],
    source: ["VARCHAR", "forge for GHSA records, and otherwise the source's name"],
    summary: ["VARCHAR", "Its title"],
    severity: ["VARCHAR", "From its score, else from its publisher's rating"],
    cvss_score: ["DOUBLE", "Computed from its vector"],
    published_at: ["TIMESTAMP", "The record's own stamp"],
    modified_at: ["TIMESTAMP", "The record's own stamp"],
    withdrawn_at: ["TIMESTAMP", "Null while it stands"],
    aliases: ["VARCHAR[]", "Other ids for the same flaw"],
    upstream: ["VARCHAR[]", "The flaws that this notice takes in"],
    related: ["VARCHAR[]", "Ids connected in a looser way"],
    ecosystems: ["VARCHAR[]", "The ecosystems of its packages, with their releases"],
  },
  orderBy: "id",
});

export const ADVISORY_PACKAGES = defineTable({
  name: "advisory_packages",
  version: 2,
  inputs: LEDGER,
  confidential: "own_keys",
  about: "The packages that each advisory names, unless it is withdrawn",
  owner: HIDDEN_OWNER,
  columns: {
    advisory_id: ["VARCHAR", "The advisory"],
    ecosystem: ["VARCHAR", "Without the release"],
    package: ["VARCHAR", "As the advisory spells it"],
    has_fix: ["BOOLEAN", "A range names a fixed version or commit"],
    malicious: ["BOOLEAN", "The package itself is malicious"],
    ranges: [
      "STRUCT(release VARCHAR, range_type VARCHAR, introduced VARCHAR, fixed VARCHAR, last_affected VARCHAR)[]",
      "Its ranges; affected_ranges has one a row",
    ],
  },
  orderBy: "ecosystem, package",
});

export const ADVISORY_VIEWS: SqlView[] = [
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
];
