// The datasets about Nixpkgs: its channels' packages, its security issues, and the CVEs that are mapped to it.
import { definePack, defineTable } from "../../warehouse/datasets/dataset.js";
import { LINKS } from "../../warehouse/datasets/links.js";
import { CHANGES, LEDGER } from "../../warehouse/ledger/datasets.js";
import { HISTORY } from "../cves/stored/datasets.js";

/**
 * Has one file for each channel, labelled with its name. A file is kept until its channel changes, and is never
 * rebuilt.
 */
export const CHANNEL_PACKAGES = defineTable({
  name: "pkgset_packages",
  wholeFiles: "current",
  version: 1,
  permanent: true,
  about: "The packages of each Nixpkgs channel, at its newest stored revision",
  columns: {
    channel: ["VARCHAR", "Such as nixos-24.05"],
    attr: ["VARCHAR", "The attribute path"],
    pname: ["VARCHAR", "The package's name, which is not unique"],
    version: ["VARCHAR", "It may be empty"],
    description: ["VARCHAR", "One line"],
    homepages: ["VARCHAR[]", "The project's pages"],
    links: ["VARCHAR[]", "Its changelog and download page"],
    cpe: ["VARCHAR", "vendor:product, where the package states it"],
    maintainers: ["VARCHAR[]", "GitHub logins, with the members of its teams"],
    known_vulnerabilities: ["VARCHAR[]", "The maintainers' warnings. None says nothing about safety"],
  },
  orderBy: "attr",
});

/** Each tracker issue and pull request, without its body. */
export const ISSUE_INDEX = definePack({ name: "issue_index", version: 1, inputs: LEDGER });

export const TRACKER_ISSUES = defineTable({
  name: "pkgset_issues",
  version: 1,
  inputs: LEDGER,
  about: "Nixpkgs issues and pull requests that have the security label",
  owner: "number",
  columns: {
    number: ["BIGINT", "Its number on GitHub"],
    is_pull: ["BOOLEAN", "It is a pull request"],
    title: ["VARCHAR", "Its title"],
    state: ["VARCHAR", "open, closed or unknown. Closed does not mean fixed"],
    layout: ["VARCHAR", "tracker, roundup or free"],
    url: ["VARCHAR", "Its page"],
    created_at: ["TIMESTAMP", "When it was filed"],
    closed_at: ["TIMESTAMP", "When it was closed, where that is known"],
    cves: ["VARCHAR[]", "The CVEs that it is about"],
    attributes: ["VARCHAR[]", "The attributes that it lists as affected"],
    packages: ["VARCHAR[]", "Those, else the names in its title"],
  },
  orderBy: "number",
});

export const CVE_KEYS = defineTable({
  name: "cve_keys",
  version: 2,
  inputs: [...LEDGER, LINKS],
  internal: true,
  about: "The names and addresses under which mapping looks for each CVE's packages",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    hashes: ["UINTEGER[]", "A hash of each key"],
    subject: ["VARCHAR", "What precedents are learned from, as JSON"],
  },
  orderBy: "cve_id",
});

/** Records when each CVE first had a candidate, where no event in the change log does. It survives a rebuild. */
export const FIRST_MAPPED = definePack({
  name: "first_mapped",
  version: 1,
  permanent: true,
});

/** The packages of all channels, by attribute and by what identifies their projects. */
export const ATTRIBUTES = definePack({ name: "attributes", version: 2, follower: "map", inputs: [CHANNEL_PACKAGES] });

/** The vendors' products and the repositories that some CVE has shown to be an attribute. */
export const PRECEDENTS = definePack({
  name: "precedents",
  version: 1,
  follower: "map",
  inputs: [ATTRIBUTES, CVE_KEYS],
});

/** Each CVE's Nixpkgs candidates. */
export const MAPPING_INDEX = definePack({
  name: "mapping_index",
  version: 2,
  follower: "map",
  inputs: [...LEDGER, LINKS, HISTORY, ATTRIBUTES, PRECEDENTS, FIRST_MAPPED, CHANGES],
});

export const MAPPINGS = defineTable({
  name: "pkgset_mappings",
  version: 2,
  follower: "map",
  inputs: [MAPPING_INDEX],
  about: "The Nixpkgs attributes that each CVE concerns, with a verdict for each channel. They are candidates",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    attr: ["VARCHAR", "The attribute"],
    channel: ["VARCHAR", "Such as nixos-24.05"],
    version: ["VARCHAR", "The channel's version"],
    identity: ["VARCHAR", "What shows it to be the project, such as cpe, repository or site"],
    verdict: ["VARCHAR", "in_affected_range, not_in_affected_range or unknown"],
    fixed_in: ["VARCHAR", "The end of the range that holds the version"],
    patched: ["VARCHAR", "The operator's reason for calling it patched"],
    mapped_at: ["TIMESTAMP", "When the CVE first had a candidate"],
  },
  orderBy: "cve_id",
});

export const NAME_MATCHES = defineTable({
  name: "pkgset_name_matches",
  version: 1,
  follower: "map",
  inputs: [MAPPING_INDEX],
  about:
    "The attributes that share only a name with a CVE's product. They are unconfirmed, and many are other projects",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    attr: ["VARCHAR", "The attribute"],
    channel: ["VARCHAR", "Such as nixos-24.05"],
    version: ["VARCHAR", "The channel's version"],
    verdict: ["VARCHAR", "The verdict that it would have if it were the product"],
    fixed_in: ["VARCHAR", "The end of the range that holds the version"],
    patched: ["VARCHAR", "The operator's reason for calling it patched"],
  },
  orderBy: "cve_id",
});
