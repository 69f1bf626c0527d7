// Inside, a source or channel has one name. The API contract spells some of them differently.

const IN_RECORDS: Readonly<Record<string, string>> = {
  cvelist: "cve_list_v5",
  cna: "cve_list_v5",
  tracker: "pkgset_tracker",
  exploitdb: "exploitArchive",
  metasploit: "exploitFramework",
  nuclei: "templates",
  poc: "repoPoc",
};

/** The spelling used in records, hashes and history. */
export function wireName(name: string): string {
  return IN_RECORDS[name] ?? name;
}

/** The spelling used in lists and search. */
export function wireListName(name: string): string {
  return name === "forge" ? "forge-advisories" : wireName(name).replaceAll("_", "-");
}

export function wireChannelName(upstreamName: string): string {
  return upstreamName.replace(/^nixos-/, "distro-").replace(/^nixpkgs-/, "pkgset-");
}
