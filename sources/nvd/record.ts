import type { NvdClaim, Product, ProductVersion } from "../../domain/claims.js";
import { scoreOf, type Author } from "../../domain/cvss.js";
import { cveId, cweId } from "../../domain/ids.js";
import { object, objects, text, type JsonObject } from "../../domain/json.js";
import { groupBy, isPresent } from "../../domain/lists.js";
import { instant } from "../../domain/time.js";
import { CISA_ADP_ORG_ID } from "../cvelist/record.js";
import { english, referencesOf } from "../fields.js";
import type { Entry, Identified } from "../source.js";
import { badTimes, missing, notLists } from "../warnings.js";

// `metrics` has other members too, which hold no CVSS.
const METRIC_VERSIONS = [
  ["cvssMetricV40", "4.0"],
  ["cvssMetricV31", "3.1"],
  ["cvssMetricV30", "3.0"],
  ["cvssMetricV2", "2.0"],
] as const;

/** One item of `vulnerabilities`, in a feed or an API page. */
export function nvdEntry(item: Buffer, fallbackName: string): Entry {
  const name = /"id"\s*:\s*"(CVE-[\d-]+)"/.exec(item.toString("latin1"))?.[1] ?? fallbackName;
  return { name, bytes: () => item };
}

export function identifyNvdItem(item: unknown): Identified {
  const record = object(object(item).cve);
  const id = cveId(record.id);
  if (id === null) throw new Error("cve.id is not a CVE id");
  const warnings = [
    ...missing(record, "published", "lastModified", "descriptions", "references"),
    ...notLists(record, "descriptions", "references", "weaknesses"),
    ...badTimes(record, "published", "lastModified"),
  ];
  return { id, record, modifiedAt: instant(record.lastModified), warnings };
}

/** `type: "Primary"` does not tell: trusted CNAs have it too. */
function authorOf(source: unknown): Author {
  const name = text(source)?.toLowerCase();
  return name === "nvd@nist.gov" ? "nvd" : name === CISA_ADP_ORG_ID ? "adp" : "cna";
}

export function readNvdRecord(value: unknown): NvdClaim {
  const record = object(value);
  return {
    id: cveId(record.id) ?? "",
    status: text(record.vulnStatus),
    products: productsOf(record),
    title: null,
    description: english(record.descriptions),
    publishedAt: instant(record.published),
    updatedAt: instant(record.lastModified),
    scores: METRIC_VERSIONS.flatMap(([field, version]) =>
      objects(object(record.metrics)[field]).map(({ source, cvssData }) =>
        scoreOf(authorOf(source), version, text(object(cvssData).vectorString), object(cvssData).baseScore),
      ),
    ).filter(isPresent),
    weaknesses: objects(record.weaknesses).flatMap(({ source, description }) =>
      objects(description)
        .map((entry) => cweId(entry.value))
        .filter(isPresent)
        .map((id) => ({ id, name: null, author: authorOf(source) })),
    ),
    references: referencesOf(record.references),
  };
}

/** Only the first configuration: the later ones list what ships the flawed project. */
function productsOf({ configurations }: JsonObject): Product[] {
  const matches = objects(objects(configurations)[0]?.nodes)
    .flatMap(({ cpeMatch }) => objects(cpeMatch))
    .filter(({ vulnerable }) => vulnerable === true);
  const byProduct = groupBy(matches, ({ criteria }) => text(criteria)?.split(":", 5).join(":") ?? "");
  return [...byProduct].map(([cpe, some]) => {
    const [, , , vendor = null, product = null] = cpe.split(":");
    const versions = some.map((match): ProductVersion => {
      const [exact = "*", update = "*"] = text(match.criteria)?.split(":", 7).slice(5) ?? [];
      const [lessThan, lessThanOrEqual] = [
        text(match.versionEndExcluding) ?? undefined,
        text(match.versionEndIncluding) ?? undefined,
      ];
      const start = text(match.versionStartIncluding) ?? text(match.versionStartExcluding);
      if (start ?? lessThan ?? lessThanOrEqual)
        return {
          version: start,
          status: "affected",
          lessThan: lessThan ?? (lessThanOrEqual ? undefined : "*"),
          lessThanOrEqual,
        };
      return { version: /^[*-]$/.test(update) ? exact : `${exact}-${update}`, status: "affected" };
    });
    return { vendor, product, versions, cpes: [cpe] };
  });
}
