// Small records in the upstreams' formats, and the mirror files that hold them.
import { cvePath } from "../../sources/cvelist/record.js";
import { kevCatalogue, nvdFeed, zipOf } from "../../sources/sample/mirror-files.js";

export { cweCatalogue, epssDay, nvdFeed, zipOf } from "../../sources/sample/mirror-files.js";

export const ADP = "134c704f-9b21-4f2e-91b3-4a467353bcc0";
const VECTOR = {
  9.8: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H",
  7.5: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N",
  5.3: "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N",
  3.7: "CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:N/I:N/A:L",
};

export const ids = (count, year = 2024) => Array.from({ length: count }, (_, index) => `CVE-${year}-${1000 + index}`);

const cvss = (score) => ({ version: "3.1", baseScore: score, vectorString: VECTOR[score] });
const metrics = (score) => (score ? [{ cvssV3_1: cvss(score) }] : []);
const problems = (cwe) =>
  cwe ? [{ descriptions: [{ lang: "en", cweId: cwe, description: `${cwe} Some weakness` }] }] : [];

export function cve(
  id,
  { score, cwe, adp, description = `About ${id}`, updated = "2024-06-01T00:00:00Z", cna = {}, metadata = {} } = {},
) {
  const added = adp && {
    providerMetadata: { orgId: ADP, shortName: "CISA-ADP" },
    metrics: [...metrics(adp.score), ...(adp.metrics ?? [])],
    problemTypes: problems(adp.cwe),
  };
  return {
    dataType: "CVE_RECORD",
    dataVersion: "5.1",
    cveMetadata: {
      cveId: id,
      state: "PUBLISHED",
      assignerShortName: "example",
      datePublished: "2024-01-01T00:00:00",
      dateUpdated: updated,
      ...metadata,
    },
    containers: {
      cna: {
        descriptions: [{ lang: "en", value: description }],
        affected: [{ vendor: "Example", product: "Widget", versions: [{ version: "1.0", status: "affected" }] }],
        references: [{ url: "https://example.com/advisory" }],
        metrics: metrics(score),
        problemTypes: problems(cwe),
        ...cna,
      },
      ...(added && { adp: [{ providerMetadata: { shortName: "CVE" }, references: [] }, added] }),
    },
  };
}

export function rejected(id, reason = "Not a vulnerability.", cna = {}) {
  return {
    cveMetadata: {
      cveId: id,
      state: "REJECTED",
      dateUpdated: "2024-06-02T00:00:00Z",
      dateRejected: "2024-06-02T00:00:00Z",
    },
    containers: { cna: { rejectedReasons: [{ lang: "en", value: reason }], ...cna } },
  };
}

export function nvd(
  id,
  { score, by = "nvd@nist.gov", status = "Analyzed", cwe, modified = "2024-06-01T00:00:00.000" } = {},
) {
  return {
    id,
    published: "2024-01-02T00:00:00.000",
    lastModified: modified,
    vulnStatus: status,
    descriptions: [{ lang: "en", value: `NVD on ${id}` }],
    metrics: score ? { cvssMetricV31: [{ source: by, type: "Primary", cvssData: cvss(score) }] } : {},
    weaknesses: cwe ? [{ source: by, description: [{ lang: "en", value: cwe }] }] : [],
    references: [{ url: "https://example.com/nvd" }],
  };
}

export function advisory(id, { score, ecosystem = "npm", name = "widget", fixed = "2.0.0", ...fields } = {}) {
  return {
    id,
    modified: "2024-06-01T00:00:00Z",
    published: "2024-01-03T00:00:00Z",
    summary: `Summary of ${id}`,
    ...(score && { severity: [{ type: "CVSS_V3", score: VECTOR[score] }] }),
    affected: [
      { package: { ecosystem, name }, ranges: [{ type: "ECOSYSTEM", events: [{ introduced: "0" }, { fixed }] }] },
    ],
    ...fields,
  };
}

export function kev(cveID, fields = {}) {
  return {
    cveID,
    vendorProject: "Example",
    product: "Widget",
    vulnerabilityName: "Widget flaw",
    dateAdded: "2024-03-01",
    dueDate: "2024-03-22",
    shortDescription: "Exploited.",
    requiredAction: "Update.",
    ...fields,
  };
}

export const cveMembers = (records) =>
  Object.fromEntries(records.map((record) => [cvePath(record.cveMetadata.cveId), JSON.stringify(record)]));
export const osvZip = (records, extra = {}) =>
  zipOf({ ...Object.fromEntries(records.map((record) => [`${record.id}.json`, JSON.stringify(record)])), ...extra });

export const cveFiles = (records, extra = {}) => ({ "cvelist/cves.zip": zipOf({ ...cveMembers(records), ...extra }) });
export const nvdFiles = (records, feed = "2024", cutAt = "2024-06-01T03:00:00-04:00") =>
  nvdFeed(
    feed,
    records.map((record) => ({ cve: record })),
    cutAt,
  );
export const osvFiles = (records, ecosystem = "npm") => ({ [`osv/${ecosystem}/all.zip`]: osvZip(records) });
export const kevFiles = (entries, released = "2024-06-01T00:00:00.0000Z") => kevCatalogue(entries, released);

export function deltaRun(fetchTime, changed, dateUpdated = fetchTime) {
  return {
    fetchTime,
    numberOfChanges: changed.length,
    new: [],
    updated: changed.map((cveId) => ({ cveId, dateUpdated })),
    error: [],
  };
}

export const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

/** Enough sound records that one unreadable record leaves their feed usable. */
export const unrelatedAdvisories = (ecosystem = "npm") =>
  Array.from({ length: 12 }, (_, index) =>
    advisory(`OTHER-${ecosystem}-${index}`, { ecosystem, name: `other${index}` }),
  );
