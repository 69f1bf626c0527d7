// The packs of a generation. Raise a derived pack's version when the same observations would give other content.

export interface PackDataset {
  kind: "pack";
  name: string;
  version: number;
  permanent?: true;
  /** Text that most values share. Each file stores its own copy, so changing it needs no new version. */
  dictionary: string;
}

const members = (names: string): string =>
  names
    .split(" ")
    .map((name) => `"${name}":`)
    .join('"');

const CVSS_TEXT =
  '"CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"';
const PROSE =
  " vulnerability in the allows remote attackers to execute arbitrary code via a crafted denial of service " +
  "https://github.com/security/advisories/GHSA- https://nvd.nist.gov/vuln/detail/CVE-2 ";

/** Every version of every record, as RFC 8785 JSON, by its SHA-256. */
export const RECORDS: PackDataset = {
  kind: "pack",
  name: "records",
  version: 1,
  permanent: true,
  dictionary: [
    PROSE,
    '{"configurations":[{"nodes":[{"cpeMatch":[{"criteria":"cpe:2.3:a:*:*:*:*:*:*:*:*","matchCriteriaId":"","versionEndExcluding":"',
    '","vulnerable":true}],"negate":false,"operator":"OR"}]}],"cveTags":[],"lastModified":"","metrics":{"cvssMetricV31":[{"cvssData":',
    '"exploitabilityScore":"impactScore":"source":"nvd@nist.gov","type":"Primary"}]},"sourceIdentifier":"vulnStatus":"weaknesses":',
    '{"affected":[{"database_specific":{"source":"https://"},"ecosystem_specific":{},"package":{"ecosystem":"","name":"","purl":"pkg:',
    '"},"ranges":[{"events":[{"introduced":"0"},{"fixed":""}],"type":"ECOSYSTEM"}],"versions":["}],"aliases":["CVE-2',
    '"],"database_specific":{"cwe_ids":["CWE-"],"github_reviewed":true,"github_reviewed_at":"","nvd_published_at":"","severity":"',
    '"},"details":"","id":"","modified":"","published":"","references":[{"type":"ADVISORY","url":"https://"},{"type":"WEB","url":"',
    '"}],"related":["],"schema_version":"1.","severity":[{"score":"","type":"CVSS_V3"}],"summary":"',
    '{"containers":{"adp":[{"metrics":[{"other":{"content":{"id":"CVE-2","options":[{"Exploitation":"none"},{"Automatable":"no"},',
    '{"Technical Impact":"partial"}],"role":"CISA Coordinator","timestamp":"","version":"2.0.3"},"type":"ssvc"}}],',
    '"providerMetadata":{"dateUpdated":"","orgId":"134c704f-9b21-4f2e-91b3-4a467353bcc0","shortName":"CISA-ADP"},',
    '"title":"CISA ADP Vulnrichment"},"orgId":"af854a3a-2127-422b-91ae-364da2661108","shortName":"CVE"},"references":[{"tags":["x_transferred"],',
    '"url":"https://"}],"title":"CVE Program Container"}],"cna":{"affected":[{"defaultStatus":"unaffected","product":"","vendor":"",',
    '"versions":[{"lessThan":"","status":"affected","version":"","versionType":"custom"}]}],"descriptions":[{"lang":"en","value":"',
    '"metrics":[{"cvssV3_1":{"attackComplexity":"LOW","attackVector":"NETWORK","availabilityImpact":"HIGH","baseScore":,"baseSeverity":"MEDIUM",',
    '"confidentialityImpact":"HIGH","integrityImpact":"NONE","privilegesRequired":"NONE","scope":"UNCHANGED","userInteraction":"NONE","vectorString":',
    CVSS_TEXT,
    ',"version":"3.1"}}],"problemTypes":[{"descriptions":[{"cweId":"CWE-","description":"","lang":"en","type":"CWE"}]}],',
    '"cveMetadata":{"assignerOrgId":"","assignerShortName":"","cveId":"CVE-2","datePublished":"","dateReserved":"","dateUpdated":"",',
    '"state":"PUBLISHED"},"dataType":"CVE_RECORD","dataVersion":"5.1"}',
  ].join(""),
};

/** Each record's versions, by `collection/id`. */
export const TIMELINES: PackDataset = { kind: "pack", name: "timelines", version: 1, dictionary: "" };

/** For each key in `links.ts`, everything that ever named it. */
export const LINKS: PackDataset = { kind: "pack", name: "links", version: 2, dictionary: "" };

/** The reconciled document of each CVE, ready to be spliced into a response. */
export const DOCUMENTS: PackDataset = {
  kind: "pack",
  name: "documents",
  version: 1,
  dictionary: [
    PROSE,
    members(
      "vendorProject vulnerabilityName dateAdded dueDate requiredAction knownRansomwareCampaignUse vulnStatus lastModified",
    ),
    members("forge osv nvd summary withdrawn aliases packages ecosystem relation advisories field chosen stated"),
    '{"availability":"published","observedAt":"","records":{"cve_list_v5":""},"sources":["cvelist"],"quarantined":[]}\n',
    '{"id":"CVE-2","state":"PUBLISHED","title":null,"description":"","severity":"medium","severitySource":"cna","cvssScore":',
    '"cvss":{"score":,"version":"3.1","vector":',
    CVSS_TEXT,
    ',"severity":"high","range":"high","source":"cve_list_v5"},"published":"","modified":"","reserved":"","assigner":{"orgId":"","shortName":""},',
    '"references":[{"url":"https://","name":null,"tags":[]}],"affected":[{"vendor":"","product":"","defaultStatus":"unaffected","versions":',
    '[{"version":"","status":"affected","lessThan":"","versionType":"custom"}],"cpes":[]}],"problemTypes":[{"cweId":"CWE-","description":""}],',
    '"tags":[],"rejection":null,"adp":{"cwes":[],"cvss":null,"ssvc":{"exploitation":"none","automatable":"no","technicalImpact":"partial","timestamp":""}}}\n',
    '{"canonical":{"id":"","availability":"published","publishedAt":"","publishedAtSource":"cve_list_v5","updatedAt":"","cvssVersion":"3.1","cvssVector":',
    '"cvssSource":"cve_list_v5","scores":[{"seenIn":"cve_list_v5"}],"cwes":[{"id":"CWE-","name":"","sources":["cve_list_v5"]}],"conflicts":[],',
  ].join(""),
};

/** Each CVE's snapshots: the audit buckets, by key. */
export const HISTORY: PackDataset = {
  kind: "pack",
  name: "history",
  version: 1,
  dictionary:
    '"severity_changed""updated"{"field":"","from":null,"to":null}"partial""UNKNOWN""critical""high""unknown""forge","osv"' +
    '[{"generation":1,"timestamp":"2","backfilled":false,"state":"PUBLISHED","availability":"published","severity":"medium",' +
    '"cvssScore":null,"cvssVersion":"3.1","cvssSource":"cna","kevListed":false,"sources":["cvelist","nvd"],"hash":"","changeType":"created","changes":[]}]',
};

/** For each package, what every advisory says about it. */
export const PACKAGES: PackDataset = {
  kind: "pack",
  name: "packages",
  version: 2,
  dictionary:
    '"ECOSYSTEM","last_affected","critical","high",[{"id":"GHSA-","name":"","title":"","severity":"medium","cvssScore":null,"published":"2",' +
    '"modified":"2","withdrawn":null,"aliases":["CVE-2"],"cves":["CVE-2"],"malicious":false,"entries":[{"stream":null,"ranges":' +
    '[{"type":"SEMVER","events":[["introduced","0"],["fixed",""]]}],"versions":""}]}]',
};

/** The newest EPSS days in blocks of up to a hundred neighbouring ids. Each day is one file, labelled with the key of its table. */
export const EPSS_INDEX: PackDataset = { kind: "pack", name: "epss_index", version: 1, dictionary: "" };

/** What each CVE's dossier needs beyond its document. */
export const FACTS: PackDataset = {
  kind: "pack",
  name: "facts",
  version: 2,
  dictionary:
    '"poc":{"total":1,"proofs":1,"firstDate":"2","items":[{"name":"","stars":0,"url":"https://github.com/"}]}"inferred""confirmed""forge","GHSA-["osv",' +
    '{"generation":1,"assigner":{"orgId":"","shortName":""},"reservedAt":"2","capecs":[{"id":"CAPEC-","references":1,"packages":[{"ecosystem":null,"name":"",' +
    '"vendor":"","ranges":[">=, <"],"fixedVersions":[],"fixInferred":true,"statedBy":["cve_list_v5"]}],"totalPackages":1,"fix":{"grade":"single_source",' +
    '"authors":["cve_list_v5"]},"fix":null,"exploits":{},"issues":[],"records":[["cvelist","CVE-2024-"],["nvd","CVE-2","]],"hashes":{},"unreadable":[]}',
};

/** Each tracker issue and pull request, without its body. */
export const ISSUE_INDEX: PackDataset = { kind: "pack", name: "issue_index", version: 1, dictionary: "" };

/** The inverted index. Each file is a whole segment, as `search/segment.ts` describes. */
export const SEARCH: PackDataset = { kind: "pack", name: "search", version: 1, dictionary: "" };

/** The answers of the recompute workflow. Each run replaces them all. */
export const COMPUTED: PackDataset = { kind: "pack", name: "computed", version: 1, dictionary: "" };

/** The packages of all channels, by attribute and by what identifies their projects. */
export const ATTRIBUTES: PackDataset = { kind: "pack", name: "attributes", version: 2, dictionary: "" };

/** The vendors' products and the repositories that some CVE has shown to be an attribute. */
export const PRECEDENTS: PackDataset = { kind: "pack", name: "precedents", version: 1, dictionary: "" };

/** Each CVE's Nixpkgs candidates. */
export const MAPPING_INDEX: PackDataset = { kind: "pack", name: "mapping_index", version: 2, dictionary: "" };

/** When each CVE first had a candidate, where no event in the change log says so. It outlasts a rebuild. */
export const FIRST_MAPPED: PackDataset = {
  kind: "pack",
  name: "first_mapped",
  version: 1,
  permanent: true,
  dictionary: "",
};

export const PACKS = [
  RECORDS,
  TIMELINES,
  LINKS,
  DOCUMENTS,
  FACTS,
  HISTORY,
  PACKAGES,
  EPSS_INDEX,
  ISSUE_INDEX,
  SEARCH,
  COMPUTED,
  ATTRIBUTES,
  PRECEDENTS,
  MAPPING_INDEX,
  FIRST_MAPPED,
];
