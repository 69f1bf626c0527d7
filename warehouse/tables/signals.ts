import { defineTable } from "./definition.js";

export const EXPLOITS = defineTable({
  name: "exploits",
  version: 1,
  about: "Public exploits and detection templates, once for each CVE that they name",
  owner: "entry_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    source: ["VARCHAR", "exploitdb, metasploit, nuclei or poc"],
    name: ["VARCHAR", "Its title, or the repository"],
    url: ["VARCHAR", "Its page"],
    dated: ["DATE", "Published, disclosed or created; templates have no date"],
    proves_exploit: ["BOOLEAN", "False for Metasploit's auxiliary and post modules"],
    entry_id: ["VARCHAR", "The index entry that lists it"],
  },
  orderBy: "cve_id",
});

export const TRACKER_ISSUES = defineTable({
  name: "pkgset_issues",
  version: 1,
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
