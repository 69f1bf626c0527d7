// Writes the sample's flaws in each upstream's own format.
import { scoreOf } from "../../domain/claims/cvss.js";
import { cvePage } from "../../domain/claims/ids.js";
import { CISA_ADP_ORG_ID } from "../cvelist/record.js";
import { type Flaw, REJECTED, SAMPLE_PROJECTS } from "./flaws.js";

const METRICS = ["AV", "AC", "PR", "UI", "S", "C", "I", "A"];

const midnight = (date: string): string => `${date}T00:00:00.000Z`;
const inEnglish = (value: string): object[] => [{ lang: "en", value }];
const vectorOf = (values: string): string =>
  `CVSS:3.1/${METRICS.map((metric, index) => `${metric}:${values.charAt(index)}`).join("/")}`;

function cvss(values: string | undefined): object[] {
  const score = values === undefined ? null : scoreOf("cna", "3.1", vectorOf(values));
  return score
    ? [{ version: "3.1", vectorString: score.vector, baseScore: score.score, baseSeverity: score.range.toUpperCase() }]
    : [];
}

function cveEnvelope(metadata: object, containers: object): object {
  return { dataType: "CVE_RECORD", dataVersion: "5.1", cveMetadata: metadata, containers };
}

export function cveRecord(flaw: Flaw): object {
  const { id, published, cna } = flaw;
  return cveEnvelope(
    {
      cveId: id,
      state: "PUBLISHED",
      assignerShortName: cna,
      datePublished: midnight(published),
      dateUpdated: midnight(published),
    },
    { cna: cnaContainer(flaw), adp: adpContainers(flaw) },
  );
}

function cveMetrics(values: string | undefined): object[] {
  return cvss(values).map((cvssV3_1) => ({ cvssV3_1 }));
}

function cnaContainer({ id, cna, product: [vendor, product], title, description, cwe, scores }: Flaw): object {
  const project = Object.values(SAMPLE_PROJECTS).find(({ cve }) => cve === id);
  const versions = project?.versions.map((version) => ({ version, status: "affected" }));
  return {
    providerMetadata: { shortName: cna },
    title,
    descriptions: inEnglish(description),
    affected: [{ vendor, product, defaultStatus: project ? "unaffected" : "unknown", versions }],
    problemTypes: [{ descriptions: [{ lang: "en", type: "CWE", cweId: `CWE-${cwe}`, description: `CWE-${cwe}` }] }],
    metrics: cveMetrics(scores.cna),
    references: [{ url: project?.homepage ?? cvePage(id) }],
  };
}

/** Returns CISA's container, for a flaw that has an SSVC decision. */
function adpContainers({ id, scores, ssvc }: Flaw): object[] | undefined {
  if (!ssvc) return undefined;
  const options = [{ Exploitation: ssvc[0] }, { Automatable: ssvc[1] }, { "Technical Impact": ssvc[2] }];
  const metrics = [...cveMetrics(scores.adp), { other: { type: "ssvc", content: { id, options } } }];
  return [{ providerMetadata: { orgId: CISA_ADP_ORG_ID, shortName: "CISA-ADP" }, metrics }];
}

export function rejectedRecord(): object {
  const { id, cna, published, rejected, duplicateOf } = REJECTED;
  return cveEnvelope(
    {
      cveId: id,
      state: "REJECTED",
      assignerShortName: cna,
      datePublished: midnight(published),
      dateUpdated: midnight(rejected),
      dateRejected: midnight(rejected),
    },
    {
      cna: {
        providerMetadata: { shortName: cna },
        rejectedReasons: inEnglish(`Rejected as a duplicate of ${duplicateOf}.`),
      },
    },
  );
}

export function nvdItem({ id, published, description, cwe }: Flaw, score: string | undefined): object {
  const byNvd = { source: "nvd@nist.gov", type: "Primary" };
  const time = midnight(published).slice(0, -1);
  return {
    cve: {
      id,
      published: time,
      lastModified: time,
      vulnStatus: "Analyzed",
      descriptions: inEnglish(description),
      metrics: { cvssMetricV31: cvss(score).map((cvssData) => ({ ...byNvd, cvssData })) },
      weaknesses: [{ ...byNvd, description: inEnglish(`CWE-${cwe}`) }],
      references: [{ url: cvePage(id) }],
    },
  };
}

export function osvRecord(flaw: Flaw, [id, published, ecosystem, name, ...ranges]: NonNullable<Flaw["ghsa"]>): object {
  const type = ["npm", "Go", "crates.io"].includes(ecosystem) ? "SEMVER" : "ECOSYSTEM";
  return {
    schema_version: "1.6.0",
    id,
    published: midnight(published),
    modified: midnight(published),
    aliases: [flaw.id],
    summary: flaw.title,
    details: flaw.description,
    severity: flaw.scores.github && [{ type: "CVSS_V3", score: vectorOf(flaw.scores.github) }],
    affected: ranges.map(([introduced, fixed]) => ({
      package: { ecosystem, name },
      ranges: [{ type, events: [{ introduced }, { fixed }] }],
    })),
    references: [{ type: "ADVISORY", url: `https://github.com/advisories/${id}` }],
    database_specific: { cwe_ids: [`CWE-${flaw.cwe}`] },
  };
}

export function kevEntry(
  { id, product: [vendorProject, product], title, description }: Flaw,
  [dateAdded, dueDate, ransomware]: NonNullable<Flaw["kev"]>,
): object {
  return {
    cveID: id,
    vendorProject,
    product,
    vulnerabilityName: title,
    dateAdded,
    dueDate,
    shortDescription: description,
    requiredAction: "Install the vendor's fix.",
    knownRansomwareCampaignUse: ransomware ?? "Unknown",
  };
}
