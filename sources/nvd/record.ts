import type { NvdClaim } from "../../domain/claims/claims.js";
import { type Author, scoreOf } from "../../domain/claims/cvss.js";
import { cveId, cweId } from "../../domain/claims/ids.js";
import { object, objects, text } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { instant } from "../../domain/common/time.js";
import { CISA_ADP_ORG_ID } from "../cvelist/record.js";
import { configurationsOf } from "../formats/cpe-configurations.js";
import { english, referencesOf } from "../formats/fields.js";
import { badTimes, missing, notLists } from "../formats/warnings.js";
import type { IdentifiedRecord, RawRecord } from "../source.js";
import { productsOf } from "./configurations.js";

// `metrics` has other members too, which hold no CVSS.
const METRIC_VERSIONS = [
  ["cvssMetricV40", "4.0"],
  ["cvssMetricV31", "3.1"],
  ["cvssMetricV30", "3.0"],
  ["cvssMetricV2", "2.0"],
] as const;

/** Wraps one unparsed item of a feed's `vulnerabilities` as a record, named by the CVE id found in its bytes. */
export function nvdEntry(item: Buffer, fallbackName: string): RawRecord {
  const name = /"id"\s*:\s*"(CVE-[\d-]+)"/.exec(item.toString("latin1"))?.[1] ?? fallbackName;
  return { name, bytes: () => item };
}

export function identifyNvdItem(item: unknown): IdentifiedRecord {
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

/** Tells who made a score or weakness from its `source`. `type: "Primary"` is no guide: trusted CNAs have it too. */
function authorOf(source: unknown): Author {
  const name = text(source)?.toLowerCase();
  if (name === "nvd@nist.gov") return "nvd";
  return name === CISA_ADP_ORG_ID ? "adp" : "cna";
}

export function readNvdRecord(value: unknown): NvdClaim {
  const record = object(value);
  return {
    id: cveId(record.id) ?? "",
    status: text(record.vulnStatus),
    products: productsOf(record),
    configurations: configurationsOf(record.configurations),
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
