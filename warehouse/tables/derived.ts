import { defineTable } from "./definition.js";

export const CVES = defineTable({
  name: "cves",
  version: 2,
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

export const ADVISORIES = defineTable({
  name: "advisories",
  version: 1,
  about: "One row for each OSV record, withdrawn ones too",
  owner: "id",
  columns: {
    id: ["VARCHAR", "The advisory"],
    source: ["VARCHAR", "forge for GHSA records, else osv"],
    summary: ["VARCHAR", "Its title"],
    severity: ["VARCHAR", "From its score, else from its publisher's rating"],
    cvss_score: ["DOUBLE", "Computed from its vector"],
    published_at: ["TIMESTAMP", "The record's own stamp"],
    modified_at: ["TIMESTAMP", "The record's own stamp"],
    withdrawn_at: ["TIMESTAMP", "Null while it stands"],
    aliases: ["VARCHAR[]", "Other ids for the same flaw"],
    upstream: ["VARCHAR[]", "The flaws that this notice takes in"],
    related: ["VARCHAR[]", "Ids connected in a looser way"],
    ecosystems: ["VARCHAR[]", "The ecosystems of its packages, with their releases"],
  },
  orderBy: "id",
});

export const ADVISORY_PACKAGES = defineTable({
  name: "advisory_packages",
  version: 1,
  about: "The packages that each advisory names, unless it is withdrawn",
  owner: "advisory_id",
  columns: {
    advisory_id: ["VARCHAR", "The advisory"],
    ecosystem: ["VARCHAR", "Without the release"],
    package: ["VARCHAR", "As the advisory spells it"],
    has_fix: ["BOOLEAN", "A range names a fixed version or commit"],
    malicious: ["BOOLEAN", "The package itself is malicious"],
    ranges: [
      "STRUCT(release VARCHAR, range_type VARCHAR, introduced VARCHAR, fixed VARCHAR, last_affected VARCHAR)[]",
      "Its ranges; affected_ranges has one a row",
    ],
  },
  orderBy: "ecosystem, package",
});

export const KEV = defineTable({
  name: "kev",
  version: 1,
  about: "CISA's catalogue of known exploited vulnerabilities",
  owner: "cve_id",
  columns: {
    cve_id: ["VARCHAR", "The CVE"],
    vendor_project: ["VARCHAR", "The vendor or project"],
    product: ["VARCHAR", "The product"],
    name: ["VARCHAR", "CISA's name for it"],
    date_added: ["DATE", "When it was listed"],
    due_date: ["DATE", "The deadline for US federal agencies"],
    ransomware: ["VARCHAR", "Known or Unknown"],
    required_action: ["VARCHAR", "What CISA requires"],
  },
  orderBy: "cve_id",
});

export const CWE = defineTable({
  name: "cwe",
  version: 1,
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
