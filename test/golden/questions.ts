// The requests and commands whose answers are recorded, for any choice of CVEs, packages, advisories and SBOMs.
const words = (text) => text.trim().split(/\s+/);
const api = (path) => `/api/v1/${path}`;

const ABOUT_THE_STORE = words(`
  mitre/recent exploitability exploitability?scope=all kev/recent newly-actionable feed/rss feed/atom feed/osv/pkgset
  stats ecosystem-stats severity-breakdown fix-rate data-quality/stats trending ecosystem-severity/npm
  recent-advisories?hours=720 ghsa agent-manifest distro/channels distro/channels/history?channel=nixos-unstable
  distro/ahead distro/exposure?channel=nixos-unstable distro/stats distro/cves issues issues/1 rebuild-impact fix-etas
  package-health analytics analytics/time-to-fix freshness nvd/status changes?since=0&limit=200 packages/index
  cpe/cpe:2.3:a:apache:log4j:2.14.1 sbom/formats sources health ready version openapi.json`);

const OFFLINE_OR_REFUSED = words(`
  cve/nonsense cve/CVE-1999-99999 cve/CVE-1999-99999/dossier search?q= search?q=a&colour=red osv-details/GHSA-none
  distro/pr/1/backports distro/stable/24.05/containment/abcdef1 distro/build/xz package/xz/prs verify-fix graph/other
  access-request/someone notify/subscription/token no/such/route`);

const REFUSED_POSTS = words(`
  cve/batch cve/status remediation/plan sbom sbom/time-travel prefetch/url access-request pr/validate pr/fix
  pr/signature cve/CVE-2021-44228/ingest notify/subscribe notify/confirm/token notify/follows/token
  notify/unsubscribe/token notify/resubscribe/token notify/delete/token`);

const PAGES = words(`
  / /analytics /scan /nixpkgs /nixpkgs/cves?channel=nixos-unstable /digest /digest/manage/token /status /reference
  /.well-known/svc-agent.json`);

function aboutCve(id, pastDate) {
  const routes = words(
    `history at/${pastDate} diff?from=${pastDate} dossier lifecycle verify provenance osv exploit-signals ai-assessment`,
  );
  const paths = [`cve/${id}`, ...routes.map((route) => `cve/${id}/${route}`), `cve/${id}/distro/channels`];
  return [...[...paths, `aliases/${id}`, `relations/${id}`].map(api), `/cve/${id}`, `/explore/${id}`];
}

function aboutPackage({ name, ecosystem, version, purl }) {
  const query = `ecosystem=${ecosystem}&version=${version}`;
  const paths = words(`
    osv/${name}?${query} vulns/${name} vulns/${name}?${query} purl/${purl} search/package/${name} package/${name}/history
    graph/package/${name}/vulns?ecosystem=${ecosystem} search?q=${name} search?q=${name}&scope=indexed`);
  return [...paths.map(api), `/package/${name}?${query}`, `/search?q=${name}`];
}

const aboutAdvisory = (id) => [
  ...[`osv-details/${id}`, `aliases/${id}`, `relations/${id}`].map(api),
  ...[`/v1/vulns/${id}`, `/osv/v1/vulns/${id}`, `/advisory/${id}`],
];

const aboutAttribute = (name) =>
  ["distro/versions", "rebuild-impact", "package-health"].map((to) => api(`${to}/${name}`));

function posts({ cves, packages, sboms, pastDate }) {
  const queries = packages.map(({ name, ecosystem, version }) => ({ package: { name, ecosystem }, version }));
  const mcp = (method, params) => ({
    path: "/mcp",
    label: params?.name,
    body: { jsonrpc: "2.0", id: 1, method, params },
  });
  return [
    ...REFUSED_POSTS.map((path) => ({ path: api(path), label: "empty", body: {} })),
    { path: api("cve/batch"), body: { cves: [...cves.slice(0, 40), "nonsense"] } },
    { path: api("cve/status"), body: { cves: [...cves.slice(0, 40), "CVE-1999-99999"] } },
    { path: api("remediation/plan"), body: { packages: packages.map(({ purl: _, ...named }) => named) } },
    ...["/v1", "/osv/v1"].flatMap((prefix) => [
      { path: `${prefix}/query`, body: queries[0] },
      { path: `${prefix}/querybatch`, body: { queries } },
    ]),
    ...Object.entries(sboms).flatMap(([label, sbom]) => [
      { path: api("sbom/scan?plan=true"), label, body: sbom },
      { path: api("scan?format=table"), label, body: sbom },
      { path: api("sbom/time-travel"), label, body: { sbom, date: pastDate } },
    ]),
    mcp("tools/list"),
    mcp("tools/call", { name: "scan_sbom", arguments: { sbom: Object.values(sboms)[0] } }),
    mcp("tools/call", { name: "plan_upgrades", arguments: { colour: "red" } }),
  ];
}

export function requestsAbout(subjects) {
  const { cves, packages, advisories, attributes, pastDate } = subjects;
  const paths = [
    ...[...ABOUT_THE_STORE, ...OFFLINE_OR_REFUSED].map(api),
    ...PAGES,
    ...cves.flatMap((id) => aboutCve(id, pastDate)),
    ...packages.flatMap(aboutPackage),
    ...advisories.flatMap(aboutAdvisory),
    ...attributes.flatMap(aboutAttribute),
  ];
  return [...paths.map((path) => ({ path })), ...posts(subjects)];
}

/** The commands run in this order, in a folder that holds the SBOMs. */
export function commandsAbout({ cves: [cve], packages, advisories, sboms, pastDate }) {
  const [sbom] = Object.keys(sboms);
  const lines = `
    status
    status --format json
    show ${cve}
    show ${advisories[0]}
    show CVE-1999-99999
    search ${packages[0].name}
    cves --channel nixos-unstable
    scan ${sbom} --plan
    scan ${sbom} --format json --at ${pastDate}
    scan ${sbom} --format sarif
    scan ${sbom} --format cyclonedx
    scan ${sbom} --format markdown --details
    scan ${sbom} --format openvex
    scan missing.json
    sql
    watch add ${sbom} --name app
    watch list
    watch exposure ${cve}
    watch remove app
    webhook list
    digest --dry-run
    mirror copy kev
    import missing.tar
    restore missing`;
  return lines.trim().split("\n").map(words);
}
