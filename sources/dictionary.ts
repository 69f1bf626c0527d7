// Text that most stored records share. It only helps to compress them, and no code depends on what it says.

export const CVSS_TEXT =
  '"CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"';

export const PROSE =
  " vulnerability in the allows remote attackers to execute arbitrary code via a crafted denial of service " +
  "https://github.com/security/advisories/GHSA- https://nvd.nist.gov/vuln/detail/CVE-2 ";

export const RECORD_DICTIONARY = [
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
].join("");
