import type { CveListClaim, Product, ProductVersion, Ssvc, Weakness } from "../../domain/claims/claims.js";
import { type Author, type Score, scoreOf } from "../../domain/claims/cvss.js";
import { cveId, cveIdsIn, cweId } from "../../domain/claims/ids.js";
import { isObject, type JsonObject, object, objects, text, texts } from "../../domain/common/json.js";
import { isPresent, sortedSet } from "../../domain/common/lists.js";
import { instant } from "../../domain/common/time.js";
import { configurationsOf } from "../formats/cpe-configurations.js";
import { english, referencesOf } from "../formats/fields.js";
import { badReferences, badTimes, missing, notLists } from "../formats/warnings.js";
import type { IdentifiedRecord } from "../source.js";

export const CISA_ADP_ORG_ID = "134c704f-9b21-4f2e-91b3-4a467353bcc0";

const METRIC_VERSIONS = [
  ["cvssV4_0", "4.0"],
  ["cvssV3_1", "3.1"],
  ["cvssV3_0", "3.0"],
  ["cvssV2_0", "2.0"],
] as const;

/** Returns a record's path in the CVE List's repository and archives. */
export function cvePath(id: string): string {
  const [, year = "", number = ""] = id.split("-");
  return `cves/${year}/${BigInt(number) / 1000n}xxx/${id}.json`;
}

export function identifyCveRecord(record: unknown): IdentifiedRecord {
  const metadata = object(object(record).cveMetadata);
  const id = cveId(metadata.cveId);
  if (id === null) throw new Error("cveMetadata.cveId is not a CVE id");
  const state = text(metadata.state)?.toUpperCase();
  if (state === undefined) throw new Error("cveMetadata.state is missing");
  const containers = object(object(record).containers);
  const cna = object(containers.cna);
  const warnings = [
    ...(state === "PUBLISHED" ? missing(cna, "descriptions", "affected", "references") : []),
    ...(state === "REJECTED" ? missing(cna, "rejectedReasons") : []),
    ...notLists(containers, "adp"),
    ...notLists(cna, "descriptions", "affected", "references", "metrics", "problemTypes"),
    ...badTimes(metadata, "datePublished", "dateUpdated", "dateReserved", "dateRejected"),
    ...badReferences(cna.references),
  ];
  return { id, record, modifiedAt: instant(metadata.dateUpdated) ?? instant(metadata.datePublished), warnings };
}

export function readCveRecord(record: unknown): CveListClaim {
  const metadata = object(object(record).cveMetadata);
  const containers = object(object(record).containers);
  const cna = object(containers.cna);
  const adp = objects(containers.adp).find((container) => providedBy(container, "CISA-ADP", CISA_ADP_ORG_ID));
  const program = objects(containers.adp).find((container) => providedBy(container, "CVE"));
  const id = cveId(metadata.cveId) ?? "";
  const state = text(metadata.state)?.toUpperCase() ?? "UNKNOWN";
  const reason = english(cna.rejectedReasons);
  const replacedBy = texts(cna.replacedBy).map(cveId).filter(isPresent);
  // `replacedBy` is rare; the successor is usually named only in the prose.
  const consultIds = (replacedBy.length > 0 ? replacedBy : cveIdsIn(reason ?? "")).filter((other) => other !== id);
  const rejected = state === "REJECTED";
  return {
    id,
    state,
    title: text(cna.title),
    description: rejected ? (reason ?? "This CVE id was rejected.") : english(cna.descriptions),
    publishedAt: instant(metadata.datePublished),
    updatedAt: instant(metadata.dateUpdated),
    reservedAt: instant(metadata.dateReserved),
    assigner: { orgId: text(metadata.assignerOrgId), shortName: text(metadata.assignerShortName) },
    rejection: rejected ? { reason, date: instant(metadata.dateRejected), consultIds } : null,
    replacedBy,
    tags: sortedSet(texts(cna.tags).map((tag) => tag.toLowerCase())),
    scores: [...scoresOf(cna, "cna"), ...scoresOf(object(adp), "adp")],
    weaknesses: [...weaknessesOf(cna, "cna"), ...weaknessesOf(object(adp), "adp")],
    problemTypes: problemsOf(cna).map((problem) => ({
      cweId: problemId(problem),
      description: text(problem.description),
    })),
    references: referencesOf([...objects(cna.references), ...objects(program?.references)]),
    affected: objects(cna.affected).map(productOf),
    hasAdp: adp !== undefined,
    adpAffected: objects(adp?.affected).map(productOf).map(withPlatformsFromCpes),
    configurations: configurationsOf(cna.cpeApplicability),
    capecs: capecsOf(cna),
    solution: solutionOf(cna),
    publicAt: instant(cna.datePublic),
    ssvc: ssvcOf(object(adp)),
  };
}

function solutionOf(cna: JsonObject): string | null {
  const solutions = texts(objects(cna.solutions).map(({ value }) => value));
  return text(solutions.join("\n").trim());
}

function providedBy(container: JsonObject, shortName: string, orgId?: string): boolean {
  const provider = object(container.providerMetadata);
  return text(provider.shortName)?.toUpperCase() === shortName || (orgId !== undefined && provider.orgId === orgId);
}

function scoresOf(container: JsonObject, author: Author): Score[] {
  return objects(container.metrics).flatMap((metric) =>
    METRIC_VERSIONS.flatMap(([field, version]) => {
      const cvss = metric[field];
      return (isObject(cvss) ? scoreOf(author, version, text(cvss.vectorString), cvss.baseScore) : null) ?? [];
    }),
  );
}

function problemsOf(container: JsonObject): JsonObject[] {
  return objects(container.problemTypes).flatMap((type) => objects(type.descriptions));
}

/** Returns a problem's CWE id. Records converted from the older format have it only at the start of the text. */
function problemId(problem: JsonObject): string | null {
  return cweId(problem.cweId) ?? cweId(problem.description);
}

function weaknessesOf(container: JsonObject, author: Author): Weakness[] {
  return problemsOf(container).flatMap((problem) => {
    const id = problemId(problem);
    const description = text(problem.description) ?? "";
    const name = text(description.replace(/^\s*CWE-\d+\s*[:\-–]?\s*|\(CWE-\d+\)\s*$/gi, "").trim());
    return id === null ? [] : [{ id, name, author }];
  });
}

function capecsOf(cna: JsonObject): CveListClaim["capecs"] {
  const named = objects(cna.impacts).flatMap(({ capecId, descriptions }) => {
    const id = /^CAPEC-\d+/i.exec(text(capecId) ?? "")?.[0].toUpperCase();
    if (id === undefined) return [];
    const name = english(descriptions)?.replace(/^\s*CAPEC-\d+\s*[:\-–]?\s*/i, "");
    return [{ id, name: text(name) }];
  });
  return [...new Map(named.map((capec) => [capec.id, capec])).values()];
}

function ssvcOf(adp: JsonObject): Ssvc | null {
  const decision = objects(adp.metrics).find(({ other }) => text(object(other).type)?.toLowerCase() === "ssvc");
  if (!decision) return null;
  const content = object(object(decision.other).content);
  const options = objects(content.options).flatMap((option) => Object.entries(option));
  const option = (name: string): string | null =>
    text(options.find(([key]) => key.toLowerCase() === name)?.[1])?.toLowerCase() ?? null;
  return {
    exploitation: option("exploitation"),
    automatable: option("automatable"),
    technicalImpact: option("technical impact"),
    timestamp: instant(content.timestamp),
  };
}

function productOf(entry: JsonObject): Product {
  return {
    vendor: text(entry.vendor),
    product: text(entry.product),
    packageName: text(entry.packageName) ?? undefined,
    collectionURL: text(entry.collectionURL) ?? undefined,
    repo: text(entry.repo) ?? undefined,
    defaultStatus: text(entry.defaultStatus) ?? undefined,
    platforms: entry.platforms === undefined ? undefined : texts(entry.platforms),
    versions: objects(entry.versions).map(versionOf),
    cpes: texts(entry.cpes),
  };
}

function versionOf(entry: JsonObject): ProductVersion {
  const changes = objects(entry.changes).map(({ at, status }) => ({ at: text(at), status: text(status) }));
  return {
    version: text(entry.version),
    status: text(entry.status),
    lessThan: text(entry.lessThan) ?? undefined,
    lessThanOrEqual: text(entry.lessThanOrEqual) ?? undefined,
    versionType: text(entry.versionType) ?? undefined,
    changes: changes.length > 0 ? changes : undefined,
  };
}

/**
 * Fills in a product's platforms from its CPEs. CISA's container states a platform only there, as the target software
 * that the product runs on or extends.
 */
function withPlatformsFromCpes(product: Product): Product {
  const targets = product.cpes.map((cpe) => cpe.split(":")[10] ?? "*");
  const isLimited = targets.length > 0 && targets.every((target) => target !== "*" && target !== "-");
  return isLimited && !product.platforms ? { ...product, platforms: [...new Set(targets)] } : product;
}
