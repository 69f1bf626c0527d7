/** Every address that is ever asked for data. Each is also the setting `--<name>-url`. */
export const UPSTREAMS = {
  cvelist: { url: "https://raw.githubusercontent.com/CVEProject/cvelistV5/main", holds: "the CVE List's files" },
  "cvelist-releases": {
    url: "https://api.github.com/repos/CVEProject/cvelistV5/releases",
    holds: "the CVE List's releases",
  },
  "cve-services": { url: "https://cveawg.mitre.org/api", holds: "CVE Services" },
  "nvd-api": { url: "https://services.nvd.nist.gov/rest/json/cves/2.0", holds: "NVD's API" },
  "nvd-feeds": { url: "https://nvd.nist.gov/feeds/json/cve/2.0", holds: "NVD's yearly feeds" },
  osv: { url: "https://storage.googleapis.com/osv-vulnerabilities", holds: "the OSV bucket" },
  kev: {
    url: "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
    holds: "the KEV catalogue",
  },
  "kev-fallback": {
    url: "https://raw.githubusercontent.com/cisagov/kev-data/develop/known_exploited_vulnerabilities.json",
    holds: "CISA's second copy of the KEV catalogue",
  },
  epss: { url: "https://epss.empiricalsecurity.com", holds: "the daily EPSS files" },
  cwe: { url: "https://cwe.mitre.org/data/xml/cwec_latest.xml.zip", holds: "the CWE catalogue" },
  exploitdb: {
    url: "https://gitlab.com/exploit-database/exploitdb/-/raw/main/files_exploits.csv",
    holds: "Exploit-DB's index",
  },
  metasploit: {
    url: "https://raw.githubusercontent.com/rapid7/metasploit-framework/master/db/modules_metadata_base.json",
    holds: "Metasploit's index",
  },
  nuclei: {
    url: "https://raw.githubusercontent.com/projectdiscovery/nuclei-templates/main/cves.json",
    holds: "the index of Nuclei templates",
  },
  poc: {
    url: "https://github.com/nomi-sec/PoC-in-GitHub/archive/refs/heads/master.zip",
    holds: "the zip of PoC-in-GitHub",
  },
  redhat: { url: "https://security.access.redhat.com/data/csaf/v2", holds: "Red Hat's VEX feeds" },
  amazon: { url: "https://cdn.amazonlinux.com", holds: "Amazon Linux's repositories" },
  endoflife: { url: "https://endoflife.date/api/v1/products/full", holds: "the products of endoflife.date" },
  github: { url: "https://api.github.com", holds: "GitHub's API" },
  prometheus: { url: "https://prometheus.nixos.org", holds: "the NixOS channel set" },
  "nix-channels": { url: "https://channels.nixos.org", holds: "the channels' files" },
  "nix-releases": { url: "https://nix-releases.s3.amazonaws.com", holds: "the bucket of NixOS releases" },
  hydra: { url: "https://hydra.nixos.org", holds: "Hydra" },
  repology: { url: "https://repology.org", holds: "Repology" },
  "github-archives": { url: "https://github.com", holds: "GitHub's source archives" },
  crates: { url: "https://static.crates.io/crates", holds: "the tarballs of Rust crates" },
} as const;

export type Upstream = keyof typeof UPSTREAMS;

/** For each upstream that an ingest asks: its source, and a path that shows whether it answers. */
export const PROBES: { upstream: Upstream; source: string; path?: string }[] = [
  { upstream: "cvelist", source: "cvelist", path: "/cves/deltaLog.json" },
  { upstream: "cvelist-releases", source: "cvelist" },
  { upstream: "nvd-feeds", source: "nvd", path: "/nvdcve-2.0-2024.meta" },
  { upstream: "nvd-api", source: "nvd", path: "?resultsPerPage=1" },
  { upstream: "osv", source: "osv", path: "/ecosystems.txt" },
  { upstream: "kev", source: "kev" },
  { upstream: "epss", source: "epss", path: "/epss_scores-current.csv.gz" },
  { upstream: "cwe", source: "cwe" },
  ...(["exploitdb", "metasploit", "nuclei", "poc"] as const).map((upstream) => ({ upstream, source: "exploits" })),
  { upstream: "redhat", source: "redhat", path: "/vex-feed/archive_latest.txt" },
  { upstream: "amazon", source: "amazon", path: "/al2023/core/mirrors/latest/x86_64/mirror.list" },
  { upstream: "endoflife", source: "endoflife" },
  { upstream: "github", source: "tracker", path: "/rate_limit" },
  { upstream: "prometheus", source: "channels", path: "/api/v1/query?query=channel_revision" },
  { upstream: "nix-channels", source: "pkgset", path: "/nixos-unstable/git-revision" },
  { upstream: "nix-releases", source: "releases", path: "/?list-type=2&max-keys=1" },
];

/** Returns an upstream's configured or default URL, without a trailing slash. */
export function upstreamUrl(overrides: Readonly<Record<string, string>>, name: Upstream): string {
  return (overrides[name] ?? UPSTREAMS[name].url).replace(/\/+$/, "");
}

/** The settings that belong to the machine that fetches. They never enter a workflow's history. */
export interface Access {
  /** Forbids requests to the upstreams, whatever a workflow asks for. */
  offline: boolean;
  nvdApiKey: string | null;
  githubToken: string | null;
  /** An address at which Hydra's and Repology's operators can reach this one. */
  contact: string | null;
  /** Scales every pause between requests: retry back-off and NVD's rate limit. */
  pauseFactor: number;
}
