// The datasets that describe CVEs. `builders.ts` keeps the derived ones up to date.
import { definePack, defineTable } from "../../../warehouse/datasets/dataset.js";
import { LINKS } from "../../../warehouse/datasets/links.js";
import { LEDGER, RECORDED_WHEN } from "../../../warehouse/ledger/datasets.js";
import { CVSS_TEXT, PROSE } from "../../../sources/dictionary.js";

/** Writes a list of names as JSON keys, for a pack's compression dictionary. */
const jsonKeys = (names: string): string =>
  names
    .split(" ")
    .map((name) => `"${name}":`)
    .join('"');

export const AUDIT = defineTable({
  name: "cve_audit",
  version: 1,
  permanent: true,
  monthly: true,
  about: "Every snapshot of every CVE; each month is also a view cve_audit_YYYY_MM",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    ...RECORDED_WHEN,
    change_type: ["VARCHAR", "created, updated or severity_changed"],
    hash: ["VARCHAR", "SHA-256 of the tracked fields"],
    state: ["VARCHAR", "The record's state then"],
    availability: ["VARCHAR", "Its availability then"],
    severity: ["VARCHAR", "Its severity then"],
    cvss_score: ["DOUBLE", "Its score then"],
    cvss_version: ["VARCHAR", "That score's CVSS version"],
    cvss_source: ["VARCHAR", "That score's author"],
    kev_listed: ["BOOLEAN", "KEV was known to list it"],
    sources: ["VARCHAR[]", "The sources that had data"],
    changes: ["JSON", "The fields that differ from the snapshot before"],
  },
  orderBy: "cve_id, generation",
});

/** Each CVE's snapshots: the rows of `cve_audit` again, by CVE. */
export const HISTORY = definePack({
  name: "history",
  version: 1,
  inputs: [...LEDGER, LINKS, AUDIT],
  dictionary:
    '"severity_changed""updated"{"field":"","from":null,"to":null}"partial""UNKNOWN""critical""high""unknown""forge","osv"' +
    '[{"generation":1,"timestamp":"2","backfilled":false,"state":"PUBLISHED","availability":"published","severity":"medium",' +
    '"cvssScore":null,"cvssVersion":"3.1","cvssSource":"cna","kevListed":false,"sources":["cvelist","nvd"],"hash":"","changeType":"created","changes":[]}]',
});

/** The reconciled document of each CVE, ready to be spliced into a response. */
export const DOCUMENTS = definePack({
  name: "documents",
  version: 1,
  inputs: [...LEDGER, LINKS],
  dictionary: [
    PROSE,
    jsonKeys(
      "vendorProject vulnerabilityName dateAdded dueDate requiredAction knownRansomwareCampaignUse vulnStatus lastModified",
    ),
    jsonKeys("forge osv nvd summary withdrawn aliases packages ecosystem relation advisories field chosen stated"),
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
});

/** What each CVE's dossier needs beyond its document. */
export const FACTS = definePack({
  name: "facts",
  version: 3,
  inputs: [...LEDGER, LINKS, HISTORY],
  dictionary:
    '"poc":{"total":1,"proofs":1,"firstDate":"2","items":[{"name":"","stars":0,"url":"https://github.com/"}]}"inferred""confirmed""forge","GHSA-["osv",' +
    '{"generation":1,"assigner":{"orgId":"","shortName":""},"reservedAt":"2","capecs":[{"id":"CAPEC-","references":1,"packages":[{"ecosystem":null,"name":"",' +
    '"vendor":"","ranges":[">=, <"],"fixedVersions":[],"fixInferred":true,"statedBy":["cve_list_v5"]}],"totalPackages":1,"fix":{"grade":"single_source",' +
    '"authors":["cve_list_v5"]},"fix":null,"exploits":{},"issues":[],"records":[["cvelist","CVE-2024-"],["nvd","CVE-2","]],"hashes":{},"unreadable":[]}',
});

export const CVES = defineTable({
  name: "cves",
  version: 2,
  inputs: [...LEDGER, LINKS, HISTORY],
  about: "One reconciled row for each CVE that a source other than EPSS knows",
  owner: "id",
  columns: {
    id: ["VARCHAR", "The CVE"],
    state: ["VARCHAR", "PUBLISHED, REJECTED, or UNKNOWN without a CVE List record"],
    availability: ["VARCHAR", "published, rejected, partial, withdrawn, reserved or awaiting_ingest"],
    severity: ["VARCHAR", "critical, high, medium, low or unknown"],
    cvss_score: ["DOUBLE", "The score that takes precedence"],
    cvss_version: ["VARCHAR", "Its CVSS version"],
    cvss_vector: ["VARCHAR", "Its vector"],
    cvss_source: ["VARCHAR", "Its author: cna, nvd, forge, adp or osv"],
    title: ["VARCHAR", "A one-line title, where a source gives one"],
    description: ["VARCHAR", "The description, or the notice of rejection"],
    assigner: ["VARCHAR", "The CNA's short name"],
    published_at: ["TIMESTAMP", "Null where the record has no date"],
    updated_at: ["TIMESTAMP", "The record's own stamp"],
    reserved_at: ["TIMESTAMP", "When the id was reserved"],
    rejected_at: ["TIMESTAMP", "When it was rejected"],
    replaced_by: ["VARCHAR[]", "The successors that a rejection states"],
    tags: ["VARCHAR[]", "The CNA's tags, such as disputed"],
    cwes: ["VARCHAR[]", "Its weaknesses"],
    aliases: ["VARCHAR[]", "Other ids for the same flaw"],
    ssvc_exploitation: ["VARCHAR", "CISA's decision: none, poc or active"],
    nvd_status: ["VARCHAR", "NVD's analysis status; null without an NVD record"],
    sources: ["VARCHAR[]", "The sources that have data"],
    has_fix: ["BOOLEAN", "A record states a fixed version, or a range that ends before one"],
    conflicts: ["VARCHAR[]", "The fields on which authors disagree: severity, cwe"],
    missing_fields: ["VARCHAR[]", "What the dossier's quality score finds missing"],
    first_seen_at: ["TIMESTAMP", "Its first snapshot in this store"],
  },
  orderBy: "id",
});

export const CVE_SCORES = defineTable({
  name: "cve_scores",
  version: 2,
  inputs: [...LEDGER, LINKS, HISTORY],
  about: "Every author's CVSS scores for the CVEs that stand",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    author: ["VARCHAR", "cna, nvd, forge, adp or osv"],
    seen_in: ["VARCHAR", "The source that carried it; NVD relays other authors' scores"],
    version: ["VARCHAR", "The CVSS version"],
    score: ["DOUBLE", "The base score"],
    severity: ["VARCHAR", "Its band"],
    vector: ["VARCHAR", "As the author wrote it"],
    is_lead: ["BOOLEAN", "It is the one that counts among its author's scores"],
  },
  orderBy: "cve_id",
});

export const CVE_PRODUCTS = defineTable({
  name: "cve_products",
  version: 1,
  inputs: [...LEDGER, LINKS, HISTORY],
  about: "The vendors and products that each author names for the CVEs that stand",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    author: ["VARCHAR", "cna, adp or nvd"],
    vendor: ["VARCHAR", "As the author writes it; null where it gives none"],
    product: ["VARCHAR", "As the author writes it"],
    cpe: ["VARCHAR", "vendor:product of its CPE, where it has one"],
    ranges: ["VARCHAR[]", "The affected versions, as far as they can be read"],
    fixed_in: ["VARCHAR[]", "The versions that end those ranges"],
  },
  orderBy: "cve_id",
});

export const CWE = defineTable({
  name: "cwe",
  version: 1,
  inputs: LEDGER,
  about: "MITRE's catalogue of weaknesses",
  owner: "id",
  columns: {
    id: ["VARCHAR", "Such as CWE-79"],
    kind: ["VARCHAR", "weakness, category or view"],
    name: ["VARCHAR", "Its name"],
    status: ["VARCHAR", "Such as Stable or Deprecated"],
    description: ["VARCHAR", "Its short definition"],
  },
  orderBy: "id",
});
