import { defineTable } from "./definition.js";

/** One file a channel, labelled with its name. It is kept until the channel moves, and is never derived again. */
export const CHANNEL_PACKAGES = defineTable({
  name: "pkgset_packages",
  wholeFiles: "current",
  version: 1,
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

export const MAPPINGS = defineTable({
  name: "pkgset_mappings",
  version: 2,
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

export const CVE_KEYS = defineTable({
  name: "cve_keys",
  version: 2,
  about: "The names and addresses under which mapping looks for each CVE's packages",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    hashes: ["UINTEGER[]", "A hash of each key"],
    subject: ["VARCHAR", "What precedents are learned from, as JSON"],
  },
  orderBy: "cve_id",
});
