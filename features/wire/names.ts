// Translates the names of sources and channels. Each has one name in the code, which the API may spell differently.

const IN_RECORDS: Readonly<Record<string, string>> = {
  cvelist: "cve_list_v5",
  cna: "cve_list_v5",
  tracker: "pkgset_tracker",
  exploitdb: "exploitArchive",
  metasploit: "exploitFramework",
  nuclei: "templates",
  poc: "repoPoc",
};

/** Returns the spelling that the API uses in records, hashes and history. */
export function wireName(name: string): string {
  return IN_RECORDS[name] ?? name;
}

/** Returns the spelling that the API uses in lists and search. */
export function wireListName(name: string): string {
  return name === "forge" ? "forge-advisories" : wireName(name).replaceAll("_", "-");
}

/** Returns the API's name for a Nixpkgs channel: `nixos-unstable` is `distro-unstable`. */
export function wireChannelName(upstreamName: string): string {
  return upstreamName.replace(/^nixos-/, "distro-").replace(/^nixpkgs-/, "pkgset-");
}
