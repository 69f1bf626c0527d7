import type { KevEntry } from "../../domain/claims/claims.js";
import { cveId, cweId } from "../../domain/claims/ids.js";
import { object, text, texts } from "../../domain/common/json.js";
import { isPresent } from "../../domain/common/lists.js";
import { dateOf } from "../../domain/common/time.js";
import { badTimes, missing } from "../formats/warnings.js";
import type { IdentifiedRecord } from "../source.js";

export function identifyKevEntry(value: unknown): IdentifiedRecord {
  const record = object(value);
  const id = cveId(record.cveID);
  if (id === null) throw new Error("cveID is not a CVE id");
  const warnings = [
    ...missing(record, "vendorProject", "product", "vulnerabilityName", "dateAdded", "requiredAction", "dueDate"),
    ...badTimes(record, "dateAdded", "dueDate"),
  ];
  return { id, record, modifiedAt: null, warnings };
}

export function readKevEntry(value: unknown): KevEntry {
  const record = object(value);
  const field = (name: string): string => text(record[name]) ?? "";
  const date = (name: string): string => dateOf(record[name]) ?? "";
  return {
    id: cveId(record.cveID) ?? "",
    vendorProject: field("vendorProject"),
    product: field("product"),
    vulnerabilityName: field("vulnerabilityName"),
    dateAdded: date("dateAdded"),
    dueDate: date("dueDate"),
    shortDescription: field("shortDescription"),
    requiredAction: field("requiredAction"),
    knownRansomwareCampaignUse: /^\s*known/i.test(field("knownRansomwareCampaignUse")) ? "Known" : "Unknown",
    notes: field("notes"),
    cwes: texts(record.cwes).map(cweId).filter(isPresent),
  };
}
